"""A view of an OpenCL image."""

import ctypes
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pyopencl as cl

from pytest_gpuinterop.apis.host_memory import move_rows
from pytest_gpuinterop.apis.opencl.calls import call, checked, words
from pytest_gpuinterop.apis.opencl.device import CLDevice
from pytest_gpuinterop.apis.opencl.layouts import format_names, layout_of
from pytest_gpuinterop.apis.opencl.view import CLView
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import Format, Kind, Shape, Target, codecs
from pytest_gpuinterop.formats.codecs import Array

_SHAPES = {Shape.LINE: "image1d", Shape.VOLUME: "image3d", Shape.TEXEL_BUFFER: "image1d_buffer"}
_OBJECT_TYPES = {
    shape: int(getattr(cl.mem_object_type, shape.upper()))
    for shape in ("image2d", "image1d_array", "image2d_array", *_SHAPES.values())
}


@cache
def shape_of(target: Target) -> str:
    """The image's type in OpenCL C, without `_t`."""
    return _SHAPES.get(target.shape, "image2d") + ("_array" if target.arrayed else "")


def object_type(spec: Spec) -> int:
    return _OBJECT_TYPES[shape_of(spec.target)]


@lru_cache(maxsize=64)
def _lengths(shape: str, box: Box) -> dict[int, int]:
    """The right answer to each question about an image's size."""
    info = cl.image_info
    wanted = {info.WIDTH: box.width}
    if "1d" not in shape:
        wanted[info.HEIGHT] = box.height
    if shape == "image3d" or "array" in shape:
        wanted[info.DEPTH if shape == "image3d" else info.ARRAY_SIZE] = box.depth
    return {int(question): length for question, length in wanted.items()}


def image_count(spec: Spec) -> int:
    return 6 if spec.target.is_cube else 1


class CLImage(CLView):
    """An image, or one for each face or layer, followed as the driver describes it."""

    def __init__(
        self, side: CLDevice, spec: Spec, fmt: Format, memories: list[Any], shape: str = ""
    ) -> None:
        super().__init__(side, spec, fmt, memories)
        self._shape = shape or shape_of(spec.target)
        for image in memories:
            self._check_size(image)
        described = {self._format_of(image) for image in memories}
        if len(described) > 1:
            raise Mismatch(Cause.WRONG_DESCRIPTOR, f"the faces differ in format: {described}")
        self.described = described.pop()
        self._layout = layout_of(fmt, self.described)
        self.flaw = self.flaw or self._layout.flaw

    @staticmethod
    def _format_of(image: Any) -> tuple[str, str]:
        made = checked("clGetImageInfo", image.get_image_info, cl.image_info.FORMAT)
        return format_names(made.channel_order, made.channel_data_type)

    def _check_size(self, image: Any) -> None:
        kind = checked("clGetMemObjectInfo", image.get_info, cl.mem_info.TYPE)
        if kind != _OBJECT_TYPES[self._shape]:
            raise Mismatch(Cause.WRONG_DESCRIPTOR, f"the object did not arrive as an {self._shape}")
        wanted = _lengths(self._shape, self.spec.box())
        got = [checked("clGetImageInfo", image.get_image_info, what) for what in wanted]
        recording.note("answers", *wanted.values())
        if got != list(wanted.values()):
            sizes = ("x".join(map(str, size)) for size in (wanted.values(), got))
            self.flaw = "an image of {} arrived as {}".format(*sizes)
            if any(length < least for length, least in zip(got, wanted.values(), strict=True)):
                raise Mismatch(Cause.WRONG_DESCRIPTOR, self.flaw)

    def _pieces(self, box: Box, data: Array) -> Iterator[tuple[Any, Box, Array]]:
        if len(self.memories) == 1:
            yield self.memories[0], box, data
            return
        for n in range(box.depth):
            yield self.memories[box.z + n], box._replace(z=0, depth=1), data[n]

    def _place(self, box: Box) -> tuple[Any, Any]:
        """The origin and the region, as OpenCL's calls take them."""
        if self._shape == "image1d_array":  # Its layers are counted by y.
            return words((box.x, box.z, 0)), words((box.width, box.depth, 1))
        return words((box.x, box.y, box.z)), words((box.width, box.height, box.depth))

    def _enqueue(self, function: str, *arguments: Any) -> None:
        call(function, self.side.queue.int_ptr, *arguments, 0, None, None)

    def _copy(self, image: Any, box: Box, host: Array, write: bool) -> None:
        function = "clEnqueueWriteImage" if write else "clEnqueueReadImage"
        self._enqueue(function, image.int_ptr, True, *self._place(box), 0, 0, host)

    def _device_copy(self, image: Any, box: Box, host: Array, write: bool) -> None:
        place, kernels = self._place(box), self.side.kernels
        if write:
            staging = kernels.staged(host)
            self._enqueue("clEnqueueCopyBufferToImage", staging.int_ptr, image.int_ptr, 0, *place)
            return
        with kernels.collected(host) as staging:
            self._enqueue("clEnqueueCopyImageToBuffer", image.int_ptr, staging.int_ptr, *place, 0)

    def _map(self, image: Any, box: Box, host: Array, write: bool) -> None:
        row, layer = ctypes.c_size_t(), ctypes.c_size_t()
        place = (*self._place(box), ctypes.byref(row), ctypes.byref(layer))
        rows = host.reshape(box.depth, box.height, -1)
        with self._mapped("clEnqueueMapImage", image, write, *place) as address:
            move_rows(address, (row, layer), rows, write)

    def _move(self, method: str, box: Box, memory: Array, write: bool) -> None:
        move = {"copy": self._copy, "device-copy": self._device_copy, "map": self._map}[method]
        for piece in self._pieces(box, memory):
            move(*piece, write)

    def _kernel(self, verb: str, access: int) -> str:
        fmt, side = self.format, self.side
        multisample = self.spec.target.samples > 1
        listed = side.lists(self.described, access, _OBJECT_TYPES[self._shape])
        if not (listed or multisample or fmt.has_stencil):  # Only sharing can make those two.
            raise Unsupported(f"the OpenCL device's kernels cannot {verb} this format")
        if verb == "write":
            if self._shape == "image3d":
                side.require("cl_khr_3d_image_writes")
            if fmt.kind is Kind.SRGB:
                side.require("cl_khr_srgb_image_writes")
        if fmt.is_depth and not self._shape.startswith("image2d"):
            raise Unsupported("OpenCL C has depth images in 2D only")
        shape = self._shape + ("_msaa" if multisample else "") + ("_depth" if fmt.is_depth else "")
        return f"{verb}_{shape}_{codecs.value_dtype(fmt).kind}"

    def write(self, method: str, box: Box, data: Array) -> None:
        if method.endswith("kernel"):
            kernel = self._kernel("write", cl.mem_flags.WRITE_ONLY)
            for piece in self._pieces(box, np.ascontiguousarray(data)):
                self.side.kernels.write(kernel, *piece, self._kept.get(method))
            return
        self.side.kernels.start_work()
        if method != "fill":
            self._move(method, box, self._layout.pack(data), write=True)
            return
        for image, part, values in self._pieces(box, np.ascontiguousarray(data)):
            first_texel = values.reshape(-1, 4)[0]
            self._enqueue("clEnqueueFillImage", image.int_ptr, first_texel, *self._place(part))

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        return [data if typed else self._layout.pack(data)]

    def read(self, method: str, box: Box) -> Array:
        if method.endswith("kernel"):
            return self._start_kernel(method, box)()
        memory = self._layout.empty(box.shape)
        self._move(method, box, memory, write=False)
        return self._layout.unpack(memory)

    def _start_kernel(self, method: str, box: Box) -> Callable[[], Array]:
        kernel, kept = self._kernel("read", cl.mem_flags.READ_ONLY), self._kept.get(method)
        values = np.zeros((*box.shape, 4), codecs.value_dtype(self.format))
        start = partial(self.side.kernels.start_read, kernel)
        fills = [start(*piece, kept) for piece in self._pieces(box, values)]
        return lambda: ([fill() for fill in fills], values)[1]
