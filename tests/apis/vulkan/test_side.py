"""Vulkan alone, on whichever device comes first."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.vulkan import VULKAN, calls
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, codecs
from pytest_gpuinterop.oracle.patterns import flat, noise


@pytest.fixture(scope="module")
def side():
    with closing(VulkanSide()) as opened:
        yield opened


def spec_of(fmt, target="2d", **changes):
    return replace(Spec.default(FORMATS[fmt], TARGETS[target]), **changes)


def write(view, method, box, codes):
    view.write(method.name, box, codecs.to_values(view.format, codes) if method.typed else codes)


def inner(box):
    """The box without its first column, row and layer, where it has more than one."""
    x, y, z = (int(length > 1) for length in reversed(box.shape))
    return Box(box.level, x, y, z, box.width - x, box.height - y, box.depth - z)


@pytest.mark.parametrize("target", ["2d-mip1", "1d-array", "3d", "cube", "texture-buffer"])
@pytest.mark.parametrize("writer", [m for m in VULKAN.writers if m.partial], ids=lambda m: m.name)
def test_a_partial_write_changes_its_box_alone(side, writer, target):
    spec = spec_of("rg16i", target)
    part = inner(spec.box())
    expected, patch = noise(spec.format, spec.box().shape, 1), noise(spec.format, part.shape, 2)
    if writer.constant:
        patch[:] = patch[0, 0, 0]
    with closing(side.create(spec)) as view:
        view.write("copy", spec.box(), expected)
        if not writer.applies(spec.format, spec.target):
            with pytest.raises(Unsupported, match=f"no {writer.name}"):
                write(view, writer, part, patch)
            return
        write(view, writer, part, patch)
        expected[part.slices] = patch
        assert np.array_equal(view.read("copy", spec.box()), expected)
        assert np.array_equal(view.read("sample", part)[..., :2], patch)


def test_a_depth_clear_leaves_the_stencil(side):
    spec = spec_of("depth32f_stencil8")
    before, cleared = noise(spec.format, spec.box().shape, 1), flat(spec.format, (1, 1, 1), 2)
    with closing(side.create(spec)) as view:
        view.write("copy", spec.box(), before)
        view.write("clear", spec.box(), codecs.to_values(spec.format, cleared))
        after = view.read("copy", spec.box())
    assert (after[..., 0] == cleared[0, 0, 0, 0]).all()
    assert np.array_equal(after[..., 1], before[..., 1])


@pytest.mark.parametrize("reader", ["sample", "blit"])
def test_typed_reads_see_the_channel_order_that_copies_cannot(side, reader):
    bgra = replace(FORMATS["rgba8"], vk="B8G8R8A8_UNORM")
    spec = Spec.default(bgra, TARGETS["2d"])
    codes = noise(bgra, spec.box().shape, 1)
    with closing(side.create(spec)) as view:
        view.write("copy", spec.box(), codes)
        assert np.array_equal(view.read("copy", spec.box()), codes)
        values = view.read(reader, spec.box())
    assert np.array_equal(np.rint(values * 255), codes[..., [2, 1, 0, 3]])


def test_more_writes_than_command_buffers_all_arrive(side):
    spec = spec_of("r32ui", size=(5, 300, 1))
    codes = noise(spec.format, spec.box().shape, 1)
    with closing(side.create(spec)) as view:
        for row in range(300):
            box = Box(0, 0, row, 0, 5, 1, 1)
            write(view, VULKAN.writers[row % 2], box, codes[box.slices])
        assert np.array_equal(view.read("copy", spec.box()), codes)


def test_a_box_larger_than_the_staging_memory(side):
    spec = spec_of("rgba32ui", size=(601, 499, 1))
    codes = noise(spec.format, spec.box().shape, 1)
    with closing(side.create(spec)) as view:
        view.write("copy", spec.box(), codes)
        assert np.array_equal(view.read("sample", spec.box()), codes)


def test_a_size_past_the_limit_is_unsupported(side):
    with pytest.raises(Unsupported, match="Vulkan limits 2d images of R8_UNORM to"):
        side.create(spec_of("r8", size=(2**24, 1, 1)))


def test_a_closed_object_is_not_passed_to_the_driver(side):
    view = side.create(spec_of("r8"))
    view.close()
    view.close()
    with pytest.raises(ValueError, match="closed"):
        view.read("copy", view.spec.box())


def test_the_native_object_works_with_the_vulkan_package(side):
    import vulkan as vk

    spec = spec_of("r32ui", "buffer")
    with closing(side.create(spec)) as view:
        native = view.native
        pool_info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=native.queue_family)
        pool = vk.vkCreateCommandPool(native.device, pool_info, None)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(native.device, info)
        vk.vkBeginCommandBuffer(commands[0], vk.VkCommandBufferBeginInfo())
        vk.vkCmdFillBuffer(commands[0], native.handle, 0, 4 * spec.size[0], 7)
        vk.vkEndCommandBuffer(commands[0])
        vk.vkQueueSubmit(native.queue, 1, vk.VkSubmitInfo(pCommandBuffers=[commands[0]]), None)
        assert (view.read("copy", spec.box()) == 7).all()
        vk.vkDestroyCommandPool(native.device, pool, None)


@pytest.mark.parametrize(
    ("code", "name", "sticky"),
    [(-4, "VK_ERROR_DEVICE_LOST", True), (-2, "VK_ERROR_OUT_OF_DEVICE_MEMORY", False)],
)
def test_only_a_lost_device_is_sticky(code, name, sticky):
    failing = calls.vk.ffi.callback("VkResult(void)", lambda: code)
    with pytest.raises(DriverError, match=f"vkQueueSubmit failed with {name}") as caught:
        calls.checked("vkQueueSubmit", failing)()
    assert caught.value.sticky is sticky


def test_formats_can_be_queried_without_opengl():
    program = (
        "import sys\n"
        "from pytest_gpuinterop.apis.vulkan.instance import Instance, format_number\n"
        "device = Instance().devices[0]\n"
        "assert device.format_features(format_number('R8G8B8A8_UNORM')).optimal\n"
        "assert 'OpenGL' not in sys.modules\n"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
