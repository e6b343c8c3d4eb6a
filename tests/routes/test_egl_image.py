"""`egl-image` on Mesa, where it is real."""

import re
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import DriverError
from pytest_gpuinterop.routes.gl.egl_image import EGLImageRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.routes.refusals import PLAINEST
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.sequences.cases import steps_of
from pytest_gpuinterop.suite.verdict import run_case
from tests.support import run_gpu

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
    return "nothing requires OpenGL ES" in (case.diagnosis or "")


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
    ("is_refused", "name", "status"),
    [
        (lambda spec: spec.format.name == "r8", "r8/2d", "unsupported"),
        (lambda spec: spec.format.name == "rgba8", "rgba8/2d", "refused"),
        (lambda spec: spec.target.is_renderbuffer, "r8/renderbuffer", "unsupported"),
        (lambda spec: spec.level, "r8/2d-mip1", "unsupported"),
        (lambda spec: not spec.mutable, "r8/2d", "refused"),
        (lambda spec: spec.levels > 1, "r8/2d-mip0", "refused"),
        (lambda spec: spec.level and spec.format.name == "r8", "r8/2d-mip1", "refused"),
    ],
)
@pytest.mark.parametrize("error", ["EGL_BAD_ACCESS", "EGL_BAD_ALLOC"])
def test_a_refusal_is_a_skip_only_if_the_plainest_object_meets_it(is_refused, name, status, error):
    route = open_route(EGLImageRoute, Opening("egl"))
    register = route.registrar.register

    def refusing(source, cleanup):
        if is_refused(source.spec):
            raise DriverError("eglCreateImageKHR", 1, error)
        return register(source, cleanup)

    with closing(route.home_side), closing(route):
        route.registrar.register = refusing
        case = find_case(EGLImageRoute, f"egl-image/{name}/gl.draw-to-gl2.download")
        assert run_case(route, case, 0).status == status


@pytest.mark.parametrize("sync", ["finish", "fence"])
def test_it_hands_back_when_the_block_raises(monkeypatch, sync):
    class Calls(list):
        def __setitem__(self, place, name):
            self.append(name.decode().strip())

    def calls_of_a_block(error):
        monkeypatch.setattr(last_call, "slot", calls := Calls())
        with suppress(KeyError), shared.acquired(sync):
            if error:
                raise error
        return calls

    route = open_route(EGLImageRoute, Opening("egl"))
    with closing(route.home_side), closing(route), closing(route.share(PLAINEST)) as shared:
        assert calls_of_a_block(KeyError()) == calls_of_a_block(None) != []
