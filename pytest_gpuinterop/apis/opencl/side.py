"""OpenCL on one device."""

import ctypes
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.opencl.buffer import CLBuffer
from pytest_gpuinterop.apis.opencl.calls import checked, create, words
from pytest_gpuinterop.apis.opencl.image import CLImage, image_count, object_type
from pytest_gpuinterop.apis.opencl.kernels import Kernels
from pytest_gpuinterop.apis.opencl.layouts import ORDERS, TYPES, ClFormat, format_names
from pytest_gpuinterop.apis.opencl.view import CLView
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import Driver, Side
from pytest_gpuinterop.apis.stand_ins import is_software_name
from pytest_gpuinterop.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import Format, codecs

_DEVICE_UUID = 0x106A
_FLAGS = {
    Access.READ_WRITE: cl.mem_flags.READ_WRITE,
    Access.READ_ONLY: cl.mem_flags.READ_ONLY,
    Access.WRITE_ONLY: cl.mem_flags.WRITE_ONLY,
}


def devices() -> list[cl.Device]:
    """Every device of every platform. Raises `Unavailable` if there is none."""
    found: list[cl.Device] = []
    try:
        platforms = checked("clGetPlatformIDs", cl.get_platforms)
    except DriverError:
        platforms = []
    for platform in platforms:
        try:
            found += checked("clGetDeviceIDs", platform.get_devices)
        except DriverError:
            continue  # A platform whose hardware is absent.
    if not found:
        raise Unavailable(
            "there is no OpenCL device",
            "Install the GPU's OpenCL driver, or without a GPU: apt-get install pocl-opencl-icd",
        )
    return found


def driver_of(device: cl.Device) -> Driver:
    return Driver(
        api=OPENCL.name,
        vendor=device.platform.vendor.strip(),
        device=device.name.strip(),
        version=f"{device.version.strip()}, driver {device.driver_version.strip()}",
        software=bool(device.type & cl.device_type.CPU) or is_software_name(device.name),
        uuid=_uuid(device),
    )


def _uuid(device: cl.Device) -> str:
    if "cl_khr_device_uuid" not in device.extensions.split():
        return ""
    try:
        return bytes(checked("clGetDeviceInfo", device.get_info, _DEVICE_UUID)).hex()
    except DriverError:
        return ""


class CLSide(Side):
    def __init__(self, device: cl.Device, context: cl.Context | None = None) -> None:
        self.device = device
        self.driver = driver_of(device)
        self.extensions = set(device.extensions.split())
        self.context = context or checked("clCreateContext", cl.Context, [device])
        self.queue = checked("clCreateCommandQueue", cl.CommandQueue, self.context, device)
        self.kernels = Kernels(self.queue)
        self._lists: dict[tuple[int, int], set[ClFormat]] = {}

    def require(self, extension: str) -> None:
        if extension not in self.extensions:
            raise Unsupported(f"the OpenCL device lacks {extension}")

    def lists(self, described: ClFormat | None, flags: int, kind: int) -> bool:
        """Whether the device claims the format for ordinary images of this access and type."""
        if (flags, kind) not in self._lists:
            ask = (cl.get_supported_image_formats, self.context, flags, kind)
            claimed = (
                checked("clGetSupportedImageFormats", *ask) if self.device.image_support else []
            )
            names = {format_names(each.channel_order, each.channel_data_type) for each in claimed}
            self._lists[flags, kind] = names
        return described in self._lists[flags, kind]

    def flags(self, spec: Spec) -> int:
        """The access asked for, but read-only for a format that can only be read."""
        if spec.access is Access.READ_WRITE and not spec.target.is_buffer:
            described, kind = spec.format.cl, object_type(spec)
            writable = self.lists(described, cl.mem_flags.READ_WRITE, kind)
            only_readable = not writable and self.lists(described, cl.mem_flags.READ_ONLY, kind)
            if only_readable or spec.format.has_stencil or spec.target.samples > 1:
                return int(cl.mem_flags.READ_ONLY)
        return int(_FLAGS[spec.access])

    def check_claims(self, spec: Spec) -> None:
        """Raise `Unsupported` unless the device claims an ordinary image like this one."""
        if not self.lists(spec.format.cl, self.flags(spec), object_type(spec)):
            raise Unsupported("the OpenCL device lacks this format even for ordinary images")
        width, height, _ = spec.size
        if height > 1 and max(width, height) > self.device.image2d_max_width:
            raise Unsupported("the image is larger than the OpenCL device allows")

    def create(self, spec: Spec) -> CLView:
        fmt, box = spec.format, spec.box()
        if spec.target.is_buffer:
            return self.adopt(spec, fmt, [self._buffer(spec)])
        if fmt.cl is None or fmt.has_stencil or spec.target.samples > 1:
            raise Unsupported("OpenCL cannot make such an image by itself")
        self.check_claims(spec)
        storage = self._buffer(spec) if spec.target.is_texture_buffer else None
        described = (ctypes.c_uint * 2)(ORDERS[fmt.cl[0]], TYPES[fmt.cl[1]])
        # cl_image_desc: type, size, array size, pitches, levels with samples, and buffer.
        extent = (box.width, box.height, box.depth, box.depth)
        shape = words((object_type(spec), *extent, 0, 0, 0, storage.int_ptr if storage else 0))
        arguments = (self.context.int_ptr, self.flags(spec), described, shape, None)
        images = [self.wrap(create("clCreateImage", *arguments)) for _ in range(image_count(spec))]
        view = self.adopt(spec, fmt, images)
        view.storage = storage
        return view

    def _buffer(self, spec: Spec) -> Any:
        size = spec.size[0] * codecs.texel_bytes(spec.format)
        return checked("clCreateBuffer", cl.Buffer, self.context, _FLAGS[spec.access], size)

    @staticmethod
    def wrap(handle: int) -> Any:
        """A pyopencl `Image` or `Buffer` that takes over the handle."""
        return checked("clGetMemObjectInfo", cl.MemoryObject.from_int_ptr, handle, retain=False)

    def adopt(self, spec: Spec, fmt: Format, memories: list[Any]) -> CLView:
        """A view that owns `memories`, once they are seen to be what `spec` describes."""
        return (CLBuffer if spec.target.is_buffer else CLImage)(self, spec, fmt, memories)

    def finish(self) -> None:
        checked("clFinish", self.queue.finish)

    def close(self) -> None:
        """pyopencl releases an object with its last reference, which must go before GL does."""
        self.finish()
        del self.kernels, self.queue, self.context
