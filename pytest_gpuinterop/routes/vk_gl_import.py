"""GL's half of the vk-gl route: finding its Vulkan device, and importing memory."""

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.vulkan.calls import vk
from pytest_gpuinterop.apis.vulkan.instance import PhysicalDevice
from pytest_gpuinterop.apis.vulkan.memory import Allocation
from pytest_gpuinterop.apis.vulkan.side import Chooser, VulkanSide
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import (
    DriverError,
    Mismatch,
    Refused,
    Unavailable,
    Unsupported,
    is_sticky,
)
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, codecs

PLAINEST = Spec.default(FORMATS["rgba8"], TARGETS["2d"])


def _uuid(function: Callable[..., Any], *arguments: int) -> str:
    answer = ctypes.create_string_buffer(gl.GL_UUID_SIZE_EXT)
    function(*arguments, answer)
    return answer.raw.hex()


def device_chooser(side: GLSide) -> Chooser:
    """What picks the Vulkan device behind this context. Both raise `Unavailable`."""
    for extension in ("GL_EXT_memory_object", "GL_EXT_memory_object_fd"):
        if not side.has(extension):
            raise Unavailable(
                f"OpenGL on {side.driver.device} lacks {extension}",
                "Use a Linux driver that has it, and check that MESA_EXTENSION_OVERRIDE is unset",
            )
    try:
        count = query(gl.glGetIntegerv, gl.GL_NUM_DEVICE_UUIDS_EXT)
        uuids = [_uuid(gl.glGetUnsignedBytei_vEXT, gl.GL_DEVICE_UUID_EXT, n) for n in range(count)]
        driver_uuid = _uuid(gl.glGetUnsignedBytevEXT, gl.GL_DRIVER_UUID_EXT)
    except DriverError as error:
        raise Unavailable(
            f"OpenGL on {side.driver.device} does not give its UUIDs: {error}",
            "Report this to the driver's vendor, since GL_EXT_memory_object requires them",
            Cause.REFUSED,
        ) from None
    return partial(matching_device, side.driver.device, uuids, driver_uuid)


def matching_device(
    renderer: str, uuids: Sequence[str], driver_uuid: str, devices: Sequence[PhysicalDevice]
) -> PhysicalDevice:
    same_gpu = [device for device in devices if device.driver.uuid in uuids]
    same_driver = [device for device in same_gpu if device.driver_uuid == driver_uuid]
    if not same_gpu:
        found = ", ".join(f"{each.driver.device} (UUID {each.driver.uuid})" for each in devices)
        raise Unavailable(
            f"OpenGL runs on {renderer} (UUID {', '.join(uuids)}), but Vulkan has only {found}",
            "Install the Vulkan driver of the same GPU and release, or choose another GPU for "
            "OpenGL with --gpu-device",
            Cause.OTHER_DEVICE,
        )
    if not same_driver:
        found = ", ".join(f"{each.driver.version} (UUID {each.driver_uuid})" for each in same_gpu)
        raise Unavailable(
            f"On {renderer}, OpenGL's driver (UUID {driver_uuid}) cannot share memory with "
            f"Vulkan {found}",
            "Use OpenGL and Vulkan from one release of one driver",
            Cause.OTHER_DEVICE,
        )
    if "VK_KHR_external_memory_fd" not in same_driver[0].extensions:
        raise Unavailable(
            f"Vulkan on {same_driver[0].driver.device} lacks VK_KHR_external_memory_fd",
            "Use a Linux driver that has it",
        )
    return same_driver[0]


def import_descriptor(function: Callable[..., Any], *arguments: int, descriptor: int) -> None:
    """A successful import takes the descriptor over. After a failed one it is still ours."""
    try:
        function(*arguments, gl.GL_HANDLE_TYPE_OPAQUE_FD_EXT, descriptor)
    except DriverError:
        with suppress(OSError):
            os.close(descriptor)
        raise


def set_dedicated(memory: int, dedicated: bool) -> None:
    value = ctypes.byref(ctypes.c_int(dedicated))
    gl.glMemoryObjectParameterivEXT(memory, gl.GL_DEDICATED_MEMORY_OBJECT_EXT, value)


def import_memory(memory: int, allocation: Allocation) -> None:
    set_dedicated(memory, allocation.dedicated)
    descriptor = allocation.export()
    import_descriptor(gl.glImportMemoryFdEXT, memory, allocation.size, descriptor=descriptor)


def _tiling(spec: Spec) -> str:
    return "GL_LINEAR_TILING_EXT" if spec.variant == "linear" else "GL_OPTIMAL_TILING_EXT"


def claimed_tilings(spec: Spec) -> list[int]:
    asked = (constant(spec.target.gl), internal_format(spec.format))
    count = query(gl.glGetInternalformativ, *asked, gl.GL_NUM_TILING_TYPES_EXT, 1)
    tilings = np.zeros(max(count, 1), np.int32)
    gl.glGetInternalformativ(*asked, gl.GL_TILING_TYPES_EXT, count, tilings)
    return [int(tiling) for tiling in tilings[:count]]


def _check_tiling_is_claimed(spec: Spec) -> None:
    """A broken query fails one scenario. Other cases then try the tiling that GL starts with."""
    try:
        claimed = claimed_tilings(spec)
        broken = not (claimed or claimed_tilings(PLAINEST))
    except DriverError as error:
        if error.sticky:
            raise
        broken = True
    if constant(_tiling(spec)) not in ([gl.GL_OPTIMAL_TILING_EXT] if broken else claimed):
        raise Unsupported(f"OpenGL does not claim {_tiling(spec)} for {spec.format} {spec.target}")


def usage_for_gl_methods(fmt: Format) -> dict[str, str]:
    """The usage flag that Vulkan's image must have for GL to use it in each of these ways."""
    attachment = "DEPTH_STENCIL_ATTACHMENT" if fmt.is_depth else "COLOR_ATTACHMENT"
    uses = dict.fromkeys(("draw", "clear", "readpixels"), attachment)
    uses |= {"sample": "SAMPLED", "image": "STORAGE"}
    return {method: f"VK_IMAGE_USAGE_{use}_BIT" for method, use in uses.items()}


def attach_memory(spec: Spec, memory: int, offset: int) -> None:
    """Give the bound texture or buffer its storage."""
    target = constant(spec.target.gl)
    if not spec.target.is_image:
        size = spec.size[0] * codecs.texel_bytes(spec.format)
        gl.glBufferStorageMemEXT(target, size, memory, offset)
        return
    gl.glTexParameteri(target, gl.GL_TEXTURE_TILING_EXT, constant(_tiling(spec)))
    extent = [spec.size[axis] for axis in spec.target.axes]
    fmt, samples = internal_format(spec.format), spec.target.samples
    if samples > 1:
        gl.glTexStorageMem2DMultisampleEXT(target, samples, fmt, *extent, True, memory, offset)
    else:
        allocate = getattr(gl, f"glTexStorageMem{len(extent)}DEXT")
        allocate(target, spec.levels, fmt, *extent, memory, offset)


def _check_width(spec: Spec, target: int) -> None:
    """Catch an import that failed without an error, and so left the bound object empty."""
    expected = spec.size[0]
    if spec.target.is_image:
        face = gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X if target == gl.GL_TEXTURE_CUBE_MAP else target
        width = query(gl.glGetTexLevelParameteriv, face, 0, gl.GL_TEXTURE_WIDTH)
    else:
        width = query(gl.glGetBufferParameteriv, target, gl.GL_BUFFER_SIZE)
        expected *= codecs.texel_bytes(spec.format)
    if width == 0:
        raise Refused("OpenGL made no storage from the imported memory, and gave no error")
    if width != expected:
        raise Mismatch(
            Cause.WRONG_DESCRIPTOR, f"OpenGL reports a length of {width} for one of {expected}"
        )


class Import:
    """A GL memory object over a Vulkan object's memory, and the texture or buffer in it."""

    def __init__(self, side: GLSide, source: VulkanView, spec: Spec) -> None:
        if spec.target.is_image:
            _check_tiling_is_claimed(spec)
        self.memory = generate(gl.glCreateMemoryObjectsEXT)
        self._offset = source.allocation.offset
        self._spec = spec
        try:
            import_memory(self.memory, source.allocation)
            self.view = side.create(spec, self._attach)
        except BaseException:
            delete(gl.glDeleteMemoryObjectsEXT, self.memory)
            raise
        if self.view.format != spec.format:
            self.close()
            raise Unsupported(
                f"OpenGL stores {spec.format} in {self.view.format.bits} bits, "
                f"so it has no layout in common with {spec.format.vk}"
            )
        if spec.target.is_image:
            self.view.ruled_out = {
                method: f"Vulkan does not claim {flag} for such an image of {spec.format.vk}"
                for method, flag in usage_for_gl_methods(spec.format).items()
                if not source.usage & getattr(vk, flag)
            }

    def _attach(self, target: int, name: int) -> None:
        self.storage_name = name  # For a buffer texture, this is the buffer.
        attach_memory(self._spec, self.memory, self._offset)
        _check_width(self._spec, target)

    def close(self) -> None:
        if self.memory:
            memory, self.memory = self.memory, 0
            gl.glFinish()  # Mesa 22.3 crashes if imported memory is freed under a pending draw.
            self.view.close()
            delete(gl.glDeleteMemoryObjectsEXT, memory)


def gl_pads(side: GLSide, vulkan: VulkanSide, fmt: Format) -> bool:
    """Whether GL keeps an RGB format in four channels. No query tells, but what it imports does."""
    spec = Spec(fmt, TARGETS["2d"], (256, 128, 1))
    padded = FORMATS["srgb8_alpha8" if fmt.name == "srgb8" else fmt.name.replace("rgb", "rgba")]

    def fits_in(held: Format) -> bool:
        with closing(vulkan.create(replace(spec, format=held), exported=True)) as source:
            try:
                Import(side, source, spec).close()
            except Refused as error:
                if is_sticky(error):
                    raise
                return False
        return True

    try:
        return not fits_in(fmt) and fits_in(padded)
    except Unsupported:
        return False
