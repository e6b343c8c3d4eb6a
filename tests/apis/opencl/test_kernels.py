"""A kernel that does not build is never the driver's fault."""

from pathlib import Path

import pytest

from pytest_gpuinterop.apis.opencl import device
from pytest_gpuinterop.apis.opencl.device import CLDevice, devices
from pytest_gpuinterop.base.child import ChildRaised, call_in_child
from pytest_gpuinterop.base.errors import Unsupported


def build(name, source=None):
    if source:
        device.files = lambda package: Path(source)
    try:
        CLDevice(devices()[0]).kernels._kernel(name)
    except Unsupported as reason:
        return str(reason)
    return "built"


def test_depth_kernels_build_or_the_language_is_said_to_lack_them():
    answer = call_in_child(build, "read_image2d_depth_f", timeout=120)
    assert answer == "built" or "no depth images" in answer


def test_any_other_failure_to_build_is_our_error(tmp_path):
    (tmp_path / "kernels.cl").write_text("not C")
    with pytest.raises(ChildRaised, match="our kernels did not build"):
        call_in_child(build, "read_bytes", str(tmp_path), timeout=120)
