"""OpenCL on one device."""

import ctypes
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.opencl.calls import checked, create, words
from pytest_gpuinterop.apis.opencl.device import CLDevice
from pytest_gpuinterop.apis.opencl.image import CLImage, image_count, object_type, shape_of
from pytest_gpuinterop.apis.opencl.layouts import ORDERS, TYPES
from pytest_gpuinterop.apis.opencl.view import CLBuffer, CLView
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import PlanarView, Side, View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Format, codecs

_FLAGS = {
    Access.READ_WRITE: cl.mem_flags.READ_WRITE,
    Access.READ_ONLY: cl.mem_flags.READ_ONLY,
    Access.WRITE_ONLY: cl.mem_flags.WRITE_ONLY,
}


def image_description(
    spec: Spec, pitches: tuple[int, int] = (0, 0), buffer: int = 0
) -> tuple[Any, Any]:
    """A cl_image_format and a cl_image_desc, each as an array."""
    box, (order, data_type) = spec.box(), spec.format.cl or ("", "")
    extent = (box.width, box.height, box.depth, box.depth)
    # Type, size, array size, pitches, levels with samples, and buffer.
    shape = words((object_type(spec), *extent, *pitches, 0, buffer))
    return (ctypes.c_uint * 2)(ORDERS[order], TYPES[data_type]), shape


class CLSide(CLDevice, Side):
    """OpenCL on one device and context."""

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
        asked = (spec.format.cl, self.flags(spec), object_type(spec))
        if not self.lists(*asked):
            raise Unsupported("the OpenCL device lacks this format even for ordinary images")
        recording.note("cl.need_format", self.context, *asked)
        width, height, _ = spec.size
        if height > 1 and max(width, height) > self.device.image2d_max_width:
            raise Unsupported("the image is larger than the OpenCL device allows")

    def create(self, spec: Spec) -> View:
        fmt = spec.format
        if fmt.planes:
            return PlanarView(spec, [self.create(spec.plane(n)) for n in range(len(fmt.planes))])
        if spec.target.is_buffer:
            return self.adopt(spec, fmt, [self._buffer(spec)])
        if fmt.cl is None or fmt.has_stencil or spec.target.samples > 1:
            raise Unsupported("OpenCL cannot make such an image by itself")
        self.check_claims(spec)
        storage = self._buffer(spec) if spec.target.is_texture_buffer else None
        described = image_description(spec, buffer=storage.int_ptr if storage else 0)
        arguments = (self.context.int_ptr, self.flags(spec), *described, None)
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

    def adopt_layers(self, spec: Spec, images: list[Any]) -> CLImage:
        """The same, where each layer of an array is an image of its own."""
        return CLImage(
            self, spec, spec.format, images, shape_of(spec.target).removesuffix("_array")
        )
