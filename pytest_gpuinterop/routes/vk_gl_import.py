"""GL's half of the vk-gl route: finding its Vulkan device, and importing memory and semaphores."""

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.vulkan.instance import PhysicalDevice
from pytest_gpuinterop.apis.vulkan.memory import Allocation
from pytest_gpuinterop.apis.vulkan.side import Chooser, VulkanSide
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.formats import codecs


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


def _import_descriptor(function: Callable[..., Any], *arguments: int, descriptor: int) -> None:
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
    _import_descriptor(gl.glImportMemoryFdEXT, memory, allocation.size, descriptor=descriptor)


def _tiling(spec: Spec) -> str:
    return "GL_LINEAR_TILING_EXT" if spec.variant == "linear" else "GL_OPTIMAL_TILING_EXT"


def _check_tiling_is_claimed(spec: Spec) -> None:
    asked = (constant(spec.target.gl), internal_format(spec.format))
    count = query(gl.glGetInternalformativ, *asked, gl.GL_NUM_TILING_TYPES_EXT, 1)
    tilings = np.zeros(max(count, 1), np.int32)
    gl.glGetInternalformativ(*asked, gl.GL_TILING_TYPES_EXT, count, tilings)
    if constant(_tiling(spec)) not in tilings:
        raise Unsupported(f"OpenGL does not claim {_tiling(spec)} for {spec.format} {spec.target}")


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

    def __init__(self, side: GLSide, source: VulkanView) -> None:
        spec = source.spec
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


class Semaphores:
    """One semaphore for each direction. Every signal is followed at once by its wait."""

    def __init__(self, vulkan: VulkanSide) -> None:
        self.to_vulkan, self._signalled_by_gl = self._share(vulkan)
        self.to_gl, self._awaited_by_gl = self._share(vulkan)

    @classmethod
    def where_advertised(cls, side: GLSide, vulkan: VulkanSide) -> "Semaphores | None":
        in_gl = side.has("GL_EXT_semaphore") and side.has("GL_EXT_semaphore_fd")
        if not (in_gl and vulkan.device.physical.exports_semaphores()):
            return None
        try:
            return cls(vulkan)
        except DriverError as error:
            vulkan.close()
            raise Unavailable(
                f"Both APIs advertise semaphores, but {error}",
                "Report this to the driver's vendor",
                Cause.REFUSED,
            ) from None

    @staticmethod
    def _share(vulkan: VulkanSide) -> tuple[Any, int]:
        name = generate(gl.glGenSemaphoresEXT)
        semaphore, descriptor = vulkan.export_semaphore()
        _import_descriptor(gl.glImportSemaphoreFdEXT, name, descriptor=descriptor)
        return semaphore, name

    @staticmethod
    def _barriers(imports: Sequence[Import]) -> tuple[Any, ...]:
        alive = [each for each in imports if each.view.name]
        buffers, textures = (
            np.array([i.storage_name for i in alive if i.view.spec.target.is_image == image], "u4")
            for image in (False, True)
        )
        layouts = np.full_like(textures, gl.GL_LAYOUT_GENERAL_EXT)
        return buffers.size, buffers, textures.size, textures, layouts

    def signal_from_gl(self, imports: Sequence[Import]) -> None:
        gl.glSignalSemaphoreEXT(self._signalled_by_gl, *self._barriers(imports))
        gl.glFlush()  # Vulkan may wait only for a signal that has been submitted.

    def wait_in_gl(self, imports: Sequence[Import]) -> None:
        gl.glWaitSemaphoreEXT(self._awaited_by_gl, *self._barriers(imports))

    def close(self) -> None:
        gl.glFinish()
        for name in (self._signalled_by_gl, self._awaited_by_gl):
            delete(gl.glDeleteSemaphoresEXT, name)
