"""What a real GPU's failures read as. How they group was judged by a model, from the probes."""

import lzma
import re
from functools import cache
from pathlib import Path

import pytest

from pytest_gpuinterop.reports.faults import count_of, faults_of
from pytest_gpuinterop.results.file import parse_results
from tests.triage.truth import assert_true_of

NAMES = ("h100-vk-cuda", "h100-egl-image-es", "h200")


@cache
def cases(name):
    path = Path(__file__).parent / "results" / f"{name}.jsonl.xz"
    with lzma.open(path) as file:
        found = parse_results(path, file).cases
    # A walk is grouped by its steps, and today's are not those that ran.
    return [case for case in found if "/sequence.walk." not in case.id]


@cache
def faults(name):
    return faults_of(cases(name))


def test_vk_cuda_has_one_fault():
    (fault,) = faults("h100-vk-cuda")
    assert (fault.name, len(fault.cases)) == ("vk-cuda-tiled", 10)
    assert fault.affected == "2d-array, cube; mipmapped; seen only in rgba8"


def test_egl_image_es_has_eight():
    found = [(it.example.id.partition("/")[2], len(it.cases)) for it in faults("h100-egl-image-es")]
    assert found == [
        ("r8/3d/gles.upload-to-gles2.sample", 25),
        ("rgba8/2d-mip1/gles2.draw-to-gles.sample", 14),
        ("srgb8/2d/gles.upload-to-gles2.sample", 4),
        ("r8_snorm/2d/gles.upload-to-gles2.sample", 186),
        ("r8/cube/gles.upload-to-gles2.sample", 58),
        ("r16/2d/gles2.upload-to-gles.sample", 6),
        ("r8/3d/gles.upload-to-gles2.sample/large", 3),
        ("scenario/misuse.no-such-level", 1),
    ]


def test_a_refusal_by_another_call_is_another_fault():
    refusals = (it for it in faults("h100-egl-image-es") if it.causes == ["refused"])
    assert [{re.search(r"(\w+) failed", c.diagnosis)[1] for c in it.cases} for it in refusals] == [
        {"eglCreateImageKHR"},
        {"eglCreateImageKHR"},
        {"glTexSubImage2D"},
        {"glGetTexLevelParameteriv"},
    ]


def test_a_fault_is_told_once_with_its_routes():
    on_twins = [it.routes for it in faults("h200") if "egl-image-es" in it.routes]
    assert [sorted(routes) for routes in on_twins] == [["egl-image", "egl-image-es"]] * 8
    assert len(faults("h200")) <= 23


def test_lost_data_comes_first_and_what_needs_no_sharing_last():
    causes = [it.causes[0] for it in faults("h200") if it.example.blame == "sharing"]
    assert (causes[0], causes[-3:]) == ("lost-write", ["wrong-error-code"] * 3)
    assert max(causes.index(it) for it in ("stale", "tiled")) < causes.index("refused")
    assert {it.example.blame for it in faults("h200")[-3:]} == {"both", "opengl-es", "opencl"}
    assert count_of(faults("h200")).endswith(", 3 of them with no sharing")


@pytest.mark.parametrize("name", NAMES)
def test_what_is_said_is_true_and_short(name):
    for fault in faults(name):
        assert_true_of(fault, cases(name))
        assert len(fault.affected) < 150
