"""The stand-in for CUDA's driver, as `gpuinterop emulate` gives it to any program."""

import sys

import pytest

from pytest_gpuinterop import emulator
from tests.emulator.test_command import emulate

WITH_CUDA_CORE = """
import numpy as np
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch
from cuda.core.texture import OpaqueArrayOptions, ResourceDescriptor, TextureObjectOptions
device = Device(0)
device.set_current()
stream = device.create_stream()
device.allocate(64, stream=stream).close()
array = device.create_opaque_array(OpaqueArrayOptions((4, 2), "float32", 1, True))
array.copy_from(np.arange(1, 9, dtype=np.float32).reshape(2, 4), stream=stream)
resource = ResourceDescriptor.from_opaque_array(array)
surface, row = device.create_surface_object(resource=resource), np.zeros((2, 4), np.float32)
source = '''extern "C" __global__ void f(cudaTextureObject_t t, cudaSurfaceObject_t s, int x) {
    float outside = surf2Dread<float>(s, -4, 0, cudaBoundaryModeZero);
    surf2Dwrite(outside + tex2D<float>(t, 1.25f, 0.25f), s, 4 * x, 99, cudaBoundaryModeClamp);
}'''
kernel = Program(source, "c++", ProgramOptions(arch="sm_75")).compile("cubin").get_kernel("f")
for x, mode in enumerate(("wrap", "clamp", "mirror", "border")):
    options = TextureObjectOptions(mode, "linear", normalized_coords=True)
    texture = device.create_texture_object(resource=resource, options=options)
    handles = np.uint64(texture.handle), np.uint64(surface.handle)
    launch(stream, LaunchConfig(grid=1, block=1), kernel, *handles, np.int32(x))
    stream.sync()
array.copy_to(row, stream=stream)
print(row[1].tolist())
"""
WITH_PTX = """
from cuda.bindings import driver
driver.cuInit(0)
driver.cuCtxCreate(None, 0, 0)
driver.cuModuleLoadData(b".version 8.0")
"""


def test_cuda_core_runs_a_kernel_with_each_boundary_mode():
    ran = emulate(sys.executable, "-c", WITH_CUDA_CORE)
    assert ran.stdout == "[1.5, 4.0, 3.5, 0.0]\n", ran.stderr


@pytest.mark.parametrize(
    ("script", "what"),
    [
        ("from cuda.bindings import runtime; runtime.cudaMalloc(4)", "the runtime API"),
        (WITH_PTX, "PTX"),
    ],
)
def test_it_says_what_it_cannot_run(script, what):
    assert emulate(sys.executable, "-c", script).stderr.count(f"cannot run {what}") == 1


def test_it_never_takes_a_real_drivers_place(tmp_path, monkeypatch):
    assert "LD_LIBRARY_PATH" in emulator.emulation_environment({})
    (tmp_path / "libcuda.so.1").touch()
    assert "LD_LIBRARY_PATH" not in emulator.emulation_environment(
        {"LD_LIBRARY_PATH": str(tmp_path)}
    )
    monkeypatch.setattr(emulator, "_SIGNS_OF_NVIDIA", [tmp_path])
    assert "LD_LIBRARY_PATH" not in emulator.emulation_environment({})
