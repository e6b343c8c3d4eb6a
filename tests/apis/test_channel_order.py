"""bgra8 in the two APIs that have it. Their own conversions say whether our order is right."""

from contextlib import closing

import numpy as np
import pytest

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.opencl.device import devices
from pytest_gpuinterop.apis.opencl.side import CLSide
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.formats import FORMATS, TARGETS, codecs
from pytest_gpuinterop.oracle.patterns import noise

BGRA8 = FORMATS["bgra8"]


@pytest.mark.parametrize(
    ("open_side", "typed_write", "typed_read"),
    [(lambda: CLSide(devices()[0]), "kernel", "kernel"), (VulkanSide, "blit", "sample")],
    ids=["opencl", "vulkan"],
)
def test_a_shader_and_a_copy_agree_on_which_is_red(open_side, typed_write, typed_read):
    spec = Spec.default(BGRA8, TARGETS["2d"])
    box = spec.box()
    first, second = noise(BGRA8, box.shape, 1), noise(BGRA8, box.shape, 2)
    with closing(open_side()) as side, closing(side.create(spec)) as view:
        view.write("copy", box, first)
        assert np.array_equal(np.rint(view.read(typed_read, box) * 255), first)
        view.write(typed_write, box, codecs.to_values(BGRA8, second))
        assert np.array_equal(view.read("copy", box), second)


def test_blue_comes_first_in_memory():
    assert codecs.pack(BGRA8, np.uint8([[1, 2, 3, 4]])).tobytes() == bytes([3, 2, 1, 4])


def test_opengl_has_no_such_object():
    assert GL.format_name(BGRA8) is None
    assert not any(GL.holds(BGRA8, target) for target in TARGETS.values())
