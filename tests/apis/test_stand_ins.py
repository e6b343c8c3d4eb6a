"""A result says what in it is software, or stood in for."""

from types import SimpleNamespace

import pyopencl as cl
import pytest

from pytest_gpuinterop.apis.opencl.device import driver_of
from tests.support import run_gpu


@pytest.mark.parametrize(
    ("name", "software"),
    [("zink Vulkan 1.4(llvmpipe (LLVM 19))", True), ("zink Vulkan 1.4(AMD Radeon 780M)", False)],
)
def test_an_opencl_gpu_that_is_layered_on_a_cpu_is_software(name, software):
    facts = {"version": "3.0", "driver_version": "1", "extensions": "", "type": cl.device_type.GPU}
    device = SimpleNamespace(name=name, platform=SimpleNamespace(vendor="Mesa"), **facts)
    assert driver_of(device).software == software


def test_a_declared_stand_in_shows_in_every_output(tmp_path):
    clause = "a shim plays the kernel"
    options = (
        "--gpu-case=vk-gl/r8/2d/gl.upload-to-vk.copy",
        "--gpu-html=r.html",
        "--junitxml=j.xml",
    )
    run = run_gpu(tmp_path, *options, env={"GPUINTEROP_STAND_IN": clause})
    assert run.results.run.routes["vk-gl"].stand_ins == [clause]
    for text in (run.output, *((tmp_path / name).read_text() for name in ("r.html", "j.xml"))):
        assert clause in text
