"""What the cuda-gl route says of a driver that misbehaves, or of a machine that lacks something."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from unittest import mock

import pytest

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.routes.gl.cuda_gl import CUDAGLRoute
from tests.drivers.stand_in import stand_in_environment
from tests.drivers.worker import on_stand_in, route, verdict
from tests.support import run_gpu

READ = "rgba16/2d/gl.upload-to-cuda.copy"
FETCH = "rgba16/2d/gl.upload-to-cuda.texture"
WRITE = "rgba16/2d/cuda.surface-to-gl.download"
SPARED = "rg8/2d/gl.upload-to-cuda.texture"


def fault(step, effect, value=0, when="format=rgba16"):
    return f"step={step} effect={effect} value={value} {when}".strip()


def through_pycuda(*row):
    return pytest.param(*row, marks=pytest.mark.slow_setup("bindings"))


@pytest.mark.parametrize(
    ("fault", "case", "cause", "blame"),
    [
        (fault("map", "permute", 0x2103), FETCH, "channels-permuted", "sharing"),
        (fault("unmap", "align-rows", 256), WRITE, "wrong-pitch", "sharing"),
        (fault("map", "skip", when="use=2.."), f"{READ}/reused", "stale", "sharing"),
        (fault("descriptor", "widen", 1), READ, "wrong-descriptor", "sharing"),
        (fault("register", "null-handle"), READ, "bad-binding", "sharing"),
        (fault("fetch", "unnormalised"), FETCH, "normalisation-misread", "sharing"),
        (
            fault("array-to-host", "permute", 0x2103, "format=rgba16ui"),
            READ,
            "channels-permuted",
            "cuda",
        ),
        through_pycuda(
            fault("map", "permute", 0x2103), f"{READ}/pycuda", "channels-permuted", "sharing"
        ),
    ],
)
@on_stand_in
def test_a_fault_is_named_and_spares_other_cases(fault, case, cause, blame):
    found = verdict(case)
    assert (found.cause, found.blame, found.sticky) == (cause, blame, False), found.diagnosis
    assert verdict(SPARED).status == "pass"


@pytest.mark.parametrize(
    ("fault", "suffix"),
    [
        (fault("register", "error", 801, ""), ""),
        (fault("map", "error", 205, ""), ""),
        through_pycuda(fault("map", "error", 205, ""), "/pycuda"),
    ],
)
@on_stand_in
def test_only_an_undocumented_format_may_be_declined(fault, suffix):
    required, optional = (
        verdict(f"{name}/2d/gl.upload-to-cuda.copy{suffix}") for name in ("rgba8", "rgb8")
    )
    assert (required.status, optional.status) == ("refused", "unsupported")
    assert required.diagnosis in optional.diagnosis
    assert f"({fault.rpartition('=')[2]})" in required.diagnosis


@on_stand_in(fault=fault("descriptor", "retype", 0x7777, "format=rgb8"))
def test_an_unknown_layout_is_not_guessed():
    found = verdict("rgb8/2d/gl.upload-to-cuda.copy")
    assert found.status == "unsupported"
    assert "unknown" in found.diagnosis


@on_stand_in(fault=fault("register", "error", 1, "surface=1"))
def test_only_surface_cases_ask_for_the_surface_flag():
    assert [verdict(case).status for case in (READ, FETCH, WRITE)] == ["pass", "pass", "refused"]


@on_stand_in(fault=fault("misuse", "error", 999, ""))
def test_each_misuse_scenario_notices_a_wrong_error_code():
    causes = {verdict(f"scenario/{name}").cause for name in CUDAGLRoute.scenarios}
    assert causes == {"wrong-error-code"}


@pytest.mark.parametrize(
    ("fault", "case", "call"),
    [
        (fault("launch", "error", 700, ""), FETCH, "cuMemcpyDtoH"),
        (fault("map", "error", 719, ""), "rgb8/2d/gl.upload-to-cuda.copy", "cuGraphicsMap"),
        through_pycuda(fault("map", "error", 719), f"{READ}/pycuda", "cuGraphicsMap"),
    ],
)
@on_stand_in
def test_a_sticky_error_asks_for_a_new_process_and_names_the_first_call(fault, case, call):
    found = verdict(case)
    assert (found.status, found.sticky) == ("refused", True)
    assert found.diagnosis.startswith(call), found.diagnosis
    route().close()


def test_a_run_goes_on_after_a_sticky_error_and_is_marked_emulated(tmp_path):
    injected = f"route=cuda-gl {fault('fetch', 'error', 700, 'format=r8')}"
    run = run_gpu(
        tmp_path,
        "--gpu-route=cuda-gl",
        "--gpu-level=smoke",
        "--gpu-target=2d",
        env={**stand_in_environment(), "GPUINTEROP_FAULT": injected},
    )
    failed = {key: case.blame for key, case in run.cases.items() if case.status != "pass"}
    assert failed == {"cuda-gl/r8/2d/gl.upload-to-cuda.texture": "sharing"}, run.output
    assert len(run.cases) > 10
    assert run.results.run.emulated


def assert_unavailable(cause, reason, remedy):
    with pytest.raises(Unavailable, match=reason) as caught:
        route()
    assert caught.value.cause is cause
    assert remedy in caught.value.remedy


@on_stand_in(fault=fault("get-devices", "error", 304, ""))
def test_gl_on_another_device_is_one_message():
    assert_unavailable(Cause.OTHER_DEVICE, "OpenGL runs on .* not a CUDA device", "--gpu-device")


@on_stand_in(fault=fault("init", "error", 100, ""))
def test_a_driver_without_a_gpu_is_one_message():
    assert_unavailable(Cause.NO_CONTEXT, "CUDA_ERROR_NO_DEVICE", "nvidia-smi")


@on_stand_in(alone=True)
def test_a_missing_binding_or_compiler_is_one_message():
    sys.modules["cuda.bindings"] = None
    assert_unavailable(Cause.BAD_BINDING, "cuda-bindings", "nvidia-cuda-nvrtc")
    del sys.modules["cuda.bindings"]
    with mock.patch("cuda.bindings.nvrtc.nvrtcVersion", side_effect=RuntimeError):
        assert_unavailable(Cause.BAD_BINDING, "NVRTC", "nvidia-cuda-nvrtc")


def test_a_library_that_does_not_load_is_one_message(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library, and found before any real one")
    options = ("--gpu-route=cuda-gl", "--gpu-level=smoke", "--gpu-window=egl")
    run = run_gpu(tmp_path, *options, env={"LD_LIBRARY_PATH": tmp_path})
    assert run.code != 0
    assert "Install NVIDIA's driver" in run.results.run.routes["cuda-gl"].remedy
    assert "Traceback" not in run.output


@pytest.mark.parametrize("problem", ["is not installed", "was built without GL"])
@on_stand_in(alone=True)
def test_an_unusable_pycuda_says_how_to_build_it(problem):
    without_gl = module_from_spec(ModuleSpec("pycuda.driver", None))
    without_gl.have_gl_ext = lambda: False
    sys.modules.update({"pycuda.driver": without_gl} if "GL" in problem else {"pycuda": None})
    found = verdict(f"{READ}/pycuda")
    assert found.status == "unsupported"
    assert f"pycuda {problem}" in found.diagnosis, found.diagnosis
    assert "--cuda-enable-gl" in found.diagnosis
