"""The calls that either Python binding can make, here through cuda-bindings."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda.calls import STREAM, call, driver, error_of, not_null, obtain
from pytest_gpuinterop.apis.cuda.devices import library
from pytest_gpuinterop.apis.cuda.layout import Descriptor
from pytest_gpuinterop.apis.resource import Access, Box
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.formats.codecs import Array

# CU_GRAPHICS_REGISTER_FLAGS_*. The map flags of the same names have the same values.
ACCESS_FLAGS = {Access.READ_WRITE: 0, Access.READ_ONLY: 1, Access.WRITE_ONLY: 2}
SURFACE_LDST = 4

_FORMAT_PREFIX = "CU_AD_FORMAT_"


class DeviceMemory(driver.CUdeviceptr):  # type: ignore[misc]
    """A device pointer that CuPy, Numba and PyTorch can view as an array."""

    __cuda_array_interface__: dict[str, Any]


class CUDABinding:
    """Graphics resources, arrays and copies. Objects that it returns are cuda-bindings' own."""

    stream: Any = STREAM  # Map and unmap order other work against one stream, so all goes there.

    def register_buffer(self, name: int, access: Access) -> Any:
        return obtain("cuGraphicsGLRegisterBuffer", name, ACCESS_FLAGS[access])

    def register_image(self, name: int, target: int, access: Access, surface: bool) -> Any:
        flags = SURFACE_LDST if surface else ACCESS_FLAGS[access]
        resource = obtain("cuGraphicsGLRegisterImage", name, target, flags)
        # The header does not say that register flags combine, so map flags carry the access.
        return self._with_map_flags(resource, access) if surface else resource

    def register_direct3d(self, pointer: ctypes.c_void_p, access: Access, surface: bool) -> Any:
        """cuda-bindings lacks this call, and its header has no flags for the access."""
        name, made = "cuGraphicsD3D11RegisterResource", ctypes.c_void_p()
        given = (ctypes.byref(made), pointer, SURFACE_LDST * surface)
        if code := last_call.make(name, getattr(library(), name), *given):
            raise error_of(name, code)
        resource = not_null(name, driver.CUgraphicsResource(made.value or 0))
        return self._with_map_flags(resource, access)

    def _with_map_flags(self, resource: Any, access: Access) -> Any:
        if access is not Access.READ_WRITE:
            try:
                call("cuGraphicsResourceSetMapFlags", resource, ACCESS_FLAGS[access])
            except BaseException:
                self.unregister(resource)
                raise
        return resource

    def unregister(self, resource: Any) -> None:
        call("cuGraphicsUnregisterResource", resource)

    def map(self, resources: Sequence[Any]) -> None:
        self._hand_over("cuGraphicsMapResources", resources)

    def unmap(self, resources: Sequence[Any]) -> None:
        self._hand_over("cuGraphicsUnmapResources", resources)

    def mapped_array(self, resource: Any, index: int, level: int) -> Any:
        return obtain("cuGraphicsSubResourceGetMappedArray", resource, index, level)

    def mapped_memory(self, resource: Any) -> tuple[int, int]:
        """The address, and the size in bytes."""
        address, size = call("cuGraphicsResourceGetMappedPointer", resource)
        return int(not_null("cuGraphicsResourceGetMappedPointer", address)), size

    def handle(self, array: Any) -> Any:
        """An array of this binding, as cuda-bindings takes it."""
        return array

    def as_array(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        memory = DeviceMemory(address)
        memory.__cuda_array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
            "strides": None,
            "stream": int(driver.CU_STREAM_LEGACY),
        }
        return memory

    def copy_bytes(self, address: int, host: Array, *, write: bool) -> None:
        if write:
            call("cuMemcpyHtoD", address, host.ctypes.data, host.nbytes)
        else:
            call("cuMemcpyDtoH", host.ctypes.data, address, host.nbytes)

    def copy_texels(self, array: Any, box: Box, host: Array, *, write: bool, flat: bool) -> None:
        """Copy between `box` of an array and all of `host`. A `flat` array has no third axis."""
        call("cuMemcpy2D" if flat else "cuMemcpy3D", texel_copy(array, box, host, write, flat))

    def _hand_over(self, name: str, resources: Sequence[Any]) -> None:
        # The binding takes one handle and passes its address, so give it the first of a row.
        row = (ctypes.c_void_p * len(resources))(*map(int, resources))
        call(name, len(row), driver.CUgraphicsResource(_ptr=ctypes.addressof(row)), self.stream)


def texel_copy(array: Any, box: Box, host: Array, write: bool, flat: bool, device: int = 0) -> Any:
    """The description of a copy. Memory at `device` that is laid out as `host` replaces it."""
    on_array, on_host = ("dst", "src") if write else ("src", "dst")
    place = "Device" if device else "Host"
    texel_bytes = host.itemsize * host.shape[-1]
    fields = {
        f"{on_array}MemoryType": driver.CUmemorytype.CU_MEMORYTYPE_ARRAY,
        f"{on_array}Array": array,
        f"{on_array}XInBytes": box.x * texel_bytes,
        f"{on_array}Y": box.y,
        f"{on_host}MemoryType": getattr(driver.CUmemorytype, f"CU_MEMORYTYPE_{place.upper()}"),
        f"{on_host}{place}": device or host.ctypes.data,
        f"{on_host}Pitch": box.width * texel_bytes,
        "WidthInBytes": box.width * texel_bytes,
        "Height": box.height,
    }
    if not flat:
        fields |= {f"{on_array}Z": box.z, f"{on_host}Height": box.height, "Depth": box.depth}
    copy = driver.CUDA_MEMCPY2D() if flat else driver.CUDA_MEMCPY3D()
    for field, value in fields.items():
        setattr(copy, field, value)
    return copy


def describe_array(handle: Any) -> Descriptor:
    found = call("cuArray3DGetDescriptor", handle)
    try:
        name = found.Format.name.removeprefix(_FORMAT_PREFIX)
    except ValueError:
        name = "a format that cuda-bindings cannot name"
    return Descriptor(name, found.NumChannels, found.Width, found.Height, found.Depth, found.Flags)


def array_descriptor(wanted: Descriptor) -> Any:
    descriptor = driver.CUDA_ARRAY3D_DESCRIPTOR()
    descriptor.Format = getattr(driver.CUarray_format, _FORMAT_PREFIX + wanted.format)
    descriptor.NumChannels = wanted.channels
    descriptor.Width, descriptor.Height = wanted.width, wanted.height
    descriptor.Depth, descriptor.Flags = wanted.depth, wanted.flags
    return descriptor


def create_array(wanted: Descriptor) -> Any:
    return obtain("cuArray3DCreate", array_descriptor(wanted))
