"""What OpenCL images and buffers have in common, and buffers, which add little to that."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.host_memory import move_bytes
from pytest_gpuinterop.apis.opencl import KEPT_KERNEL
from pytest_gpuinterop.apis.opencl.calls import call, checked, create
from pytest_gpuinterop.apis.opencl.device import CLDevice, Kept
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array


class CLView(View):
    """A view that owns `memories`: one object, or one for each face or layer."""

    storage: Any = None  # The buffer under an unshared buffer image.

    def __init__(self, side: CLDevice, spec: Spec, fmt: Format, memories: list[Any]) -> None:
        self.side, self.spec, self.format, self.memories = side, spec, fmt, memories
        self._kept: dict[str, Kept] = {KEPT_KERNEL: {}}  # By the method.

    @property
    def native(self) -> Any:
        return self.memories[0] if len(self.memories) == 1 else tuple(self.memories)

    def start_read(self, method: str, box: Box) -> Callable[[], Array]:
        collect = self._start_kernel(method, box)
        checked("clFlush", self.side.queue.flush)
        return collect

    @abstractmethod
    def _start_kernel(self, method: str, box: Box) -> Callable[[], Array]: ...

    @contextmanager
    def _mapped(self, function: str, memory: Any, write: bool, *place: Any) -> Iterator[int]:
        handles = (self.side.queue.int_ptr, memory.int_ptr)
        flags = cl.map_flags.WRITE_INVALIDATE_REGION if write else cl.map_flags.READ
        address = create(function, *handles, True, flags, *place, 0, None, None)
        try:
            yield address
        finally:
            call("clEnqueueUnmapMemObject", *handles, address, 0, None, None)

    def close(self) -> None:
        if self.memories:
            self.side.finish()
        self._kept = {}
        while self.memories:
            checked("clReleaseMemObject", self.memories.pop().release)


class CLBuffer(CLView):
    """A buffer, whose bytes are moved by copies or by a kernel."""

    def __init__(self, side: CLDevice, spec: Spec, fmt: Format, memories: list[Any]) -> None:
        super().__init__(side, spec, fmt, memories)
        self._stride = codecs.texel_bytes(fmt)
        size, wanted = self.size(), spec.size[0] * self._stride
        if size < wanted:  # Too large a size harms no data, and a scenario judges it.
            raise Mismatch(
                Cause.WRONG_DESCRIPTOR, f"a buffer of {wanted} bytes arrived with {size}"
            )

    def size(self) -> int:
        """In bytes, as the driver tells it."""
        return int(checked("clGetMemObjectInfo", self.memories[0].get_info, cl.mem_info.SIZE))

    def _in_bytes(self, box: Box) -> Box:
        return box._replace(x=box.x * self._stride, width=box.width * self._stride)

    def write(self, method: str, box: Box, data: Array) -> None:
        buffer, memory, span = self.memories[0], codecs.pack(self.format, data), self._in_bytes(box)
        if method.endswith("kernel"):
            self.side.kernels.write("write_bytes", buffer, span, memory, self._kept.get(method))
            return
        self.side.kernels.start_work()
        if method == "map":
            with self._mapped("clEnqueueMapBuffer", buffer, True, span.x, span.width) as address:
                move_bytes(address, memory, write=True)
        elif method == "device-copy":
            copy = (self.side.queue, buffer, self.side.kernels.staged(memory))
            place = {"dst_offset": span.x, "byte_count": span.width}
            checked("clEnqueueCopyBuffer", cl.enqueue_copy, *copy, **place)
        elif method == "fill":
            fill = (self.side.queue, buffer, memory[0, 0, 0], span.x, span.width)
            checked("clEnqueueFillBuffer", cl.enqueue_fill_buffer, *fill)
        else:
            copy = (self.side.queue, buffer, memory)
            checked("clEnqueueWriteBuffer", cl.enqueue_copy, *copy, dst_offset=span.x)

    def _start_kernel(self, method: str, box: Box) -> Callable[[], Array]:
        memory = codecs.empty_memory(self.format, box.shape)
        given = (self.memories[0], self._in_bytes(box), memory, self._kept.get(method))
        fill = self.side.kernels.start_read("read_bytes", *given)
        return lambda: (fill(), memory)[1]

    def read(self, method: str, box: Box) -> Array:
        if method.endswith("kernel"):
            return self._start_kernel(method, box)()
        buffer, span = self.memories[0], self._in_bytes(box)
        memory = codecs.empty_memory(self.format, box.shape)
        if method == "map":
            with self._mapped("clEnqueueMapBuffer", buffer, False, span.x, span.width) as address:
                move_bytes(address, memory, write=False)
        elif method == "device-copy":
            with self.side.kernels.collected(memory) as staging:
                copy = (self.side.queue, staging, buffer)
                place = {"src_offset": span.x, "byte_count": span.width}
                checked("clEnqueueCopyBuffer", cl.enqueue_copy, *copy, **place)
        else:
            copy = (self.side.queue, memory, buffer)
            checked("clEnqueueReadBuffer", cl.enqueue_copy, *copy, src_offset=span.x)
        return memory
