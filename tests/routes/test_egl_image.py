"""`egl-image` on Mesa, where it is real."""

import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.errors import DriverError
from pytest_gpuinterop.routes.gl.egl_image import EGLImageRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.sequences.cases import steps_of
from pytest_gpuinterop.suite.verdict import run_case
from tests.support import raising, run_gpu

FORMATS = (
    "rgba8,r16f,rgb10_a2,rgba8_snorm,srgb8_alpha8,depth_component24,depth_component32,scenario"
)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    globs = ",".join(f"egl-image/{name}/*" for name in FORMATS.split(","))
    return run_gpu(tmp_path_factory.mktemp("egl-image"), f"--gpu-case={globs}").cases


@pytest.fixture(scope="module")
def byte_seen_from_c(tmp_path_factory):
    program = tmp_path_factory.mktemp("evidence") / "levels"
    source = Path(__file__).with_name("egl_image_levels.c")
    subprocess.run(["cc", "-Wall", "-Werror", source, "-o", program, "-lEGL", "-lGL"], check=True)
    return lambda *arguments: int(subprocess.check_output([program, *arguments]))


def test_nothing_but_mipmapped_sources_fails(cases):
    failed = [case for case in cases.values() if case.status not in ("pass", "unsupported")]
    for case in failed:
        assert (case.status, case.blame) == ("mismatch", "sharing")
        level_0 = case.target == "2d-mip0" and case.id.endswith("/mutable")
        steps = steps_of(EGLImageRoute, case.target) or []
        level_1 = "2d-mip1" in (case.target, *(step.how for step in steps))
        assert level_0 or level_1 or case.id.endswith("/mip2"), case.id


def lacks_es(case):
    """Some builds of Mesa leave it out."""
    return "there is no OpenGL ES" in (case.diagnosis or "")


@pytest.mark.parametrize("peer", ["gl2", "gles"])
def test_gl_and_gles_both_share(cases, peer):
    sampled = cases[f"egl-image/rgba8_snorm/2d/gl.upload-to-{peer}.sample"]
    if lacks_es(sampled):
        pytest.skip(sampled.diagnosis)
    assert sampled.status == "pass"
    assert cases[f"egl-image/rgba8/renderbuffer/{peer}.upload-to-gl.readpixels"].status == "pass"
    scenarios = [case for case in cases.values() if case.format == "scenario"]
    flat = [case for case in scenarios if not re.search(r"\.(tour|walk)\.", case.id)]
    assert {case.status for case in flat if not lacks_es(case)} == {"pass"}


@pytest.mark.parametrize(
    ("name", "storage", "level"),
    [
        ("2d-mip0/gl.upload-to-gl2.download", "immutable", 0),
        ("2d-mip1/gl.upload-to-gl2.download", "immutable", 1),
        ("2d-mip0/gl.upload-to-gl2.download/mutable", "mutable", 0),
        ("2d-mip1/gl.upload-to-gl2.download/mutable", "mutable", 1),
    ],
)
def test_a_c_program_agrees_on_levels(cases, byte_seen_from_c, name, storage, level):
    right_in_c = byte_seen_from_c(storage, str(level)) == 10 + level
    assert cases[f"egl-image/rgba8/{name}"].status == ("pass" if right_in_c else "mismatch")


def test_the_storage_extension_will_do(tmp_path):
    hidden = {"MESA_EXTENSION_OVERRIDE": "-GL_OES_EGL_image"}
    run = run_gpu(tmp_path, "--gpu-route=egl-image", "--gpu-level=smoke", env=hidden)
    statuses = {case.status for case in run.results.cases if not lacks_es(case)}
    assert (run.code, statuses) == (0, {"pass"})


@pytest.mark.parametrize(
    ("call", "error", "fmt", "status"),
    [
        ("glEGLImageTargetTexture2DOES", "GL_INVALID_OPERATION", "r8", "unsupported"),
        ("glEGLImageTargetTexture2DOES", "GL_INVALID_OPERATION", "rgba8", "refused"),
        ("glEGLImageTargetTexture2DOES", "GL_INVALID_VALUE", "r8", "refused"),
        ("glEGLImageTargetTexture2DOES", "GL_OUT_OF_MEMORY", "r8", "refused"),
        ("eglCreateImageKHR", "EGL_BAD_ACCESS", "r8", "unsupported"),
        ("eglCreateImageKHR", "EGL_BAD_ALLOC", "r8", "refused"),
        ("eglCreateImageKHR", "EGL_BAD_PARAMETER", "r8", "refused"),
    ],
)
def test_only_the_errors_that_mean_cannot_are_skips(monkeypatch, call, error, fmt, status):
    route = open_route(EGLImageRoute, Opening("egl"))
    with closing(route.gl), closing(route):
        patched = (gl, call) if call.startswith("gl") else (route, "_export")
        monkeypatch.setattr(*patched, raising(DriverError(call, 1, error)))
        case = find_case(EGLImageRoute, f"egl-image/{fmt}/2d/gl.upload-to-gl2.download")
        assert run_case(route, case, 0).status == status
