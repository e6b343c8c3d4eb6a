"""What a reproducer holds: any kind of case, in a short file, with the run's facts."""

import re

import pytest

from tests.repro.conftest import assert_ends

MOST_LINES = 400


def header_of(source):
    return " ".join(source.read_text().partition("*/")[0].replace("\n *", "").split())


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("cl-gl/rgba8/2d/gl.upload-to-cl.copy", ""),
        ("cl-gl/r16ui/cube/gl.upload-to-cl.copy", "cl-refuses-cube"),
        ("cuda-gl/rgba8/2d/cuda.copy-to-gl.download", ""),
        ("vk-gl/rgba8/2d/gl.upload-to-vk.copy", ""),
        ("vk-gl/rgba32f/3d/vk.copy-to-gl.download", ""),
        ("vk-gl/scenario/misuse.small-memory", ""),
        ("egl-image/rgba8/2d/gl.upload-to-gl2.download", ""),
    ],
)
def test_a_plain_copy_a_refusal_and_a_misuse_are_short(recorded, case, fault):
    assert len(recorded.write(case, fault).read_text().splitlines()) <= MOST_LINES


def test_the_header_has_the_driver_the_promise_what_was_seen_and_a_licence(recorded):
    header = header_of(recorded.write("cl-gl/rgba16/2d/gl.upload-to-cl.copy", "cl-swap-red-blue"))
    assert re.search("OpenGL: llvmpipe.*Mesa.*OpenCL: .*The sharing was emulated", header)
    assert "Expected: OpenCL (copy) reads what OpenGL (upload) wrote." in header
    assert "Seen: mismatch: red and blue are swapped" in header
    assert re.search("Clause: By .*cl_khr_gl_sharing", header)
    assert "SPDX-License-Identifier: MIT" in header


def test_a_refusal_ends_at_the_refused_call(recorded):
    text = recorded.write("cl-gl/r16ui/cube/gl.upload-to-cl.copy", "cl-refuses-cube").read_text()
    assert "clCreateFromGLTexture" in text
    assert "clEnqueue" not in text


@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        ("cl-context-leak", "cl-gl/scenario/leak.peer-contexts", "grew by"),
        ("cl-buffer-size-rounded", "cl-gl/scenario/buffer-size", "the driver says"),
        ("cl-function-missing", "cl-gl/scenario/functions", "the driver says"),
        ("cl-fence-ignored", "cl-gl/scenario/rounds.gl-event.buffer.gl-to-cl", "are wrong"),
        ("egl-fast-clear", "egl-image/rgba8/2d/gl2.clear-to-gl.download/clears", "are wrong"),
    ],
)
def test_one_that_was_recorded_on_a_faulty_driver_passes_on_a_sound_one(
    recorded, fault, case, words
):
    program = recorded.build(case, fault=fault)
    assert_ends(recorded.run(program, fault=fault), 1, words)
    assert_ends(recorded.run(program), 0, "PASS")


def test_several_cases_run_in_turn(recorded):
    """With commas too, as a run lists those that lead to a crash. The second is unsupported."""
    cases = (f"cl-gl/{name}/2d/gl.upload-to-cl.copy" for name in ("r8", "rgb9_e5", "rgba16"))
    program = recorded.build("{} {},{}".format(*cases))
    assert program.with_suffix(".c").read_text().count("clCreateFromGLTexture(") == 2
    assert_ends(recorded.run(program, fault="cl-swap-red-blue"), 1, "are wrong")
    assert_ends(recorded.run(program, REPEAT="3"), 0, "PASS")


@pytest.mark.parametrize(
    "case",
    [
        "vk-gl/bc5/2d/vk.copy-to-gl.download",
        "vk-gl/scenario/sequence.walk.1",  # It has second contexts of both APIs, and closes them.
        "cl-gl/scenario/leak.home-contexts",
        "cl-gl/scenario/devices-query",
        "cuda-cuda/scenario/sequence.open-peer.share",
    ],
)
def test_a_case_with_calls_of_its_own_passes(recorded, case):
    assert_ends(recorded.run(case), 0, "PASS")
