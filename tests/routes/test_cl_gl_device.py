"""Which OpenCL device is taken to be behind GL, on machines that we do not have."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from pytest_gpuinterop.apis.opencl.registering import CLGLRegistrar
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes.gl import cl_gl_device
from pytest_gpuinterop.routes.gl.cl_gl_device import Claim, ranked, why_not


def gpu(vendor, name="GPU", uuid=""):
    return Driver("opencl", vendor, name, "1", software=False, uuid=uuid)


INTEL, NVIDIA, AMD = gpu("Intel(R) Corporation"), gpu("NVIDIA Corporation"), gpu("AMD")
ARC, IRIS = gpu("Intel", "Arc", "aa"), gpu("Intel", "Iris", "bb")


@pytest.mark.parametrize(
    ("claims", "gl", "order"),
    [
        pytest.param([Claim(INTEL, False), Claim(NVIDIA, True, True)], NVIDIA, [1], id="says-no"),
        pytest.param([Claim(gpu("X"), None), Claim(AMD, True, True)], AMD, [1], id="yes-wins"),
        pytest.param([Claim(INTEL, None), Claim(NVIDIA, None)], NVIDIA, [1], id="neither-says"),
        pytest.param([Claim(INTEL, None)], NVIDIA, [], id="only-another-vendor"),
        pytest.param([Claim(ARC, True, True), Claim(IRIS, False, True)], IRIS, [1, 0], id="uuid"),
        pytest.param([Claim(INTEL, True, True), Claim(AMD, True, True)], AMD, [1, 0], id="maker"),
    ],
)
def test_devices_are_ranked_by_evidence(claims, gl, order):
    assert ranked(claims, gl) == order


@pytest.mark.parametrize(
    ("installed", "words"),
    [(False, "apt-get install libgl1 libegl-dev"), (True, "other --gpu-window")],
)
def test_rocm_on_gls_own_gpu_is_not_said_to_be_on_another(monkeypatch, installed, words):
    monkeypatch.setattr(cl_gl_device, "_loads", lambda library: installed)
    rocm = gpu("Advanced Micro Devices, Inc.", "gfx1030")
    problem = why_not([rocm], gpu("AMD", "Radeon RX 6800"), "egl", [])
    assert (problem.cause.kind, words in problem.remedy) == ("context", True)
    assert why_not([rocm], NVIDIA, "egl", []).cause.kind == "device"


def test_mesas_interop_functions_are_global_once_cl_gl_has_opened():
    program = """
import ctypes, os
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.routes import CLGLRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop import Opening
os.environ.update(emulation_environment(os.environ))
route = open_route(CLGLRoute, Opening("glfw"))
ctypes.CDLL(None).MesaGLInteropGLXExportObject
"""
    subprocess.run(["xvfb-run", "-a", sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("target", "optional"), [("renderbuffer", True), ("2d", False)])
def test_depth_stencil_is_required_of_textures_only(target, optional):
    side = SimpleNamespace(require=lambda extension: None)  # PoCL has no depth images.
    spec = Spec.default(FORMATS["depth24_stencil8"], TARGETS[target])
    try:
        CLGLRegistrar(None, side)._excuse(
            spec, DriverError("clCreate", -39, "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR")
        )
    except Unsupported:
        assert optional
    else:
        assert not optional


def test_a_gpu_whose_opencl_cannot_share_is_not_told_to_install_it(monkeypatch):
    monkeypatch.setattr(cl_gl_device, "devices", lambda: [SimpleNamespace(name="H", extensions="")])
    monkeypatch.setattr(cl_gl_device, "driver_of", lambda device: NVIDIA)
    for gl, remedy in ((NVIDIA, "use another route"), (AMD, "Install the GPU's OpenCL driver")):
        with pytest.raises(Unavailable) as problem:
            cl_gl_device.open_beside_gl(None, gl)
        assert remedy in problem.value.remedy
