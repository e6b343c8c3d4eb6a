"""The cuda-gl route on the stand-in libcuda, with real bindings, NVRTC and GL."""

import os
import subprocess
import sys
from importlib.util import find_spec
from unittest import mock

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.resource import Access
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.emulator.build import WRAPPED
from pytest_gpuinterop.formats import ALL_FORMATS, format_named
from pytest_gpuinterop.routes.gl.cuda_gl import CUDAGLRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import cases
from tests.drivers.stand_in import stand_in_environment
from tests.drivers.worker import on_stand_in, route, shared, verdict
from tests.published import published
from tests.support import run_gpu

DOCUMENTED = [name for name, fmt in ALL_FORMATS.items() if fmt.cuda_required]
COPIES = ("gl.upload-to-cuda.copy", "cuda.copy-to-gl.download")
EXCHANGES = (
    *COPIES,
    "gl.upload-to-cuda.surface",
    "gl.upload-to-cuda.texture",
    "cuda.surface-to-gl.download",
)
BINDINGS = ["", pytest.param("pycuda", marks=pytest.mark.slow_setup("bindings"))]


def assert_all_pass(case_ids):
    verdicts = {case_id: verdict(case_id) for case_id in case_ids}
    wrong = {key: (v.status, v.diagnosis) for key, v in verdicts.items() if v.status != "pass"}
    assert verdicts
    assert not wrong, wrong


def ids_at(level):
    return [case.id.removeprefix("cuda-gl/") for case in cases(CUDAGLRoute, level)]


def test_describing_the_route_loads_no_binding():
    code = "import sys, pytest_gpuinterop.routes.gl.cuda_gl; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cuda", "pycuda", "OpenGL"} & set(loaded)


def test_every_row_of_the_2010_survey_has_a_case():
    covered = {(case.format, case.target) for case in cases(CUDAGLRoute, "full")}
    rows = published("cuda3_gl_observed_2010.csv")
    asked = {
        (format_named(row["gl_internal_format"]).name, row["object"].removeprefix("texture_"))
        for row in rows
    }
    assert len(asked) == 34
    assert asked <= covered


@pytest.mark.parametrize("exchange", EXCHANGES)
@on_stand_in
def test_every_documented_format_passes(exchange):
    assert len(DOCUMENTED) == 77
    assert_all_pass(f"{name}/2d/{exchange}" for name in DOCUMENTED)


@pytest.mark.slow_setup("bindings")
@pytest.mark.parametrize("exchange", COPIES)
@on_stand_in
def test_every_documented_format_passes_through_pycuda(exchange):
    assert_all_pass(f"{name}/2d/{exchange}/pycuda" for name in DOCUMENTED)


@pytest.mark.parametrize("variant", BINDINGS)
@on_stand_in
def test_every_target_method_and_variant_passes(variant):
    chosen = (key for key in ids_at("default") if key.startswith(("rgba8/", "rgba32ui/")))
    assert_all_pass(key for key in chosen if key.endswith("/pycuda") == bool(variant))


@on_stand_in
def test_every_scenario_passes():
    assert_all_pass(key for key in ids_at("default") if key.startswith("scenario/"))


@pytest.mark.parametrize("name", ["rgb8", "rgb32i", "rg16_snorm", "srgb8_alpha8", "rgb10_a2"])
@on_stand_in
def test_an_undocumented_format_that_the_driver_takes_is_tested(name):
    assert_all_pass(f"{name}/2d/{exchange}" for exchange in EXCHANGES)


@on_stand_in(fault="step=descriptor effect=as-layers value=0 target=2d-array,cube")
def test_a_driver_that_maps_all_layers_as_one_array_is_followed():
    with shared(target="cube") as cube, cube.acquired() as view:
        assert not isinstance(view.native, tuple)
    assert_all_pass(
        f"rgba8/{target}/{exchange}{variant}"
        for target in ("2d-array", "cube")
        for exchange in EXCHANGES
        for variant in ("", "/partial")
    )


@pytest.mark.parametrize("variant", BINDINGS)
@on_stand_in
def test_views_give_the_bindings_own_objects(variant):
    package = "pycuda." if variant else "cuda.bindings."
    with shared(target="cube", variant=variant) as cube, cube.acquired() as view:
        assert [type(face).__module__.startswith(package) for face in view.native] == [True] * 6
        assert int(view.surface(5))
    with shared("rgb16f", "buffer", variant=variant) as buffer, buffer.acquired() as view:
        assert any(base.__module__.startswith(package) for base in type(view.native).__mro__)
        interface = view.native.__cuda_array_interface__
        assert (interface["shape"], interface["typestr"]) == ((1031, 3), "<f2")


@pytest.mark.slow_setup("bindings")
@on_stand_in
def test_a_gpuarray_is_the_gl_buffer():
    with shared("rg32i", "buffer", variant="pycuda") as buffer, shared() as other_binding:
        with route().acquired([buffer, other_binding]) as (view, _):
            data = view.native.get()
            data[:] = (3, -4)
            view.native.set(data)
        assert (buffer.home.read("download", buffer.home.spec.box()) == (3, -4)).all()


@on_stand_in
def test_using_a_view_out_of_turn_is_the_callers_mistake():
    with shared() as texture:
        with texture.acquired() as view, pytest.raises(RuntimeError, match="already"):
            texture.acquired().__enter__()
        for use in (lambda: view.native, view.surface, lambda: view.read("copy", view.spec.box())):
            with pytest.raises(RuntimeError, match="only while it is acquired"):
                use()


@on_stand_in
def test_what_cuda_cannot_promise_is_unsupported():
    with pytest.raises(Unsupported, match="cannot register a 1d"):
        shared(target="1d")
    with pytest.raises(Unsupported, match="other levels"):
        shared(target="2d-mip1", access=Access.WRITE_ONLY)


@pytest.mark.parametrize("route_name", ["cuda-gl", "vk-cuda"])
def test_another_thread_gets_the_context_before_it_waits(tmp_path, route_name):
    steps = "make_a_2d.share_a.make_b_2d.share_b.acquire_b.switch-thread.acquire_a"
    chosen = f"--gpu-case={route_name}/scenario/sequence.steps.{steps}"
    ran = run_gpu(tmp_path, "--gpu-emulate", chosen, env=stand_in_environment())
    assert [*ran.statuses.values()] == ["pass"]


@pytest.mark.skipif(bool(find_spec("pycuda")), reason="pycuda is installed")
def test_without_pycuda_its_cases_are_one_line(tmp_path):
    ran = run_gpu(tmp_path, "--gpu-case=cuda-gl/r8/2d/*", env=stand_in_environment())
    lacking = sum(case_id.endswith("/pycuda") for case_id in ran.statuses)
    assert f"did not run its {lacking} cases with /pycuda" in ran.output
    assert (lacking > 1, ran.code, "skipped" in ran.last_line) == (True, 0, False)


@on_stand_in(alone=True)
def test_a_wrapped_egl_makes_it_emulated_on_a_real_cuda_too():
    from pytest_gpuinterop.apis.cuda import devices

    with mock.patch.object(devices, "is_stand_in", return_value=False):
        assert not open_route(CUDAGLRoute, Opening("egl")).emulated
        with mock.patch.dict(os.environ, {WRAPPED: "libEGL_mesa.so.0"}):
            assert open_route(CUDAGLRoute, Opening("egl")).emulated
