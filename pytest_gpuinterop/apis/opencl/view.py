"""What OpenCL images and buffers have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.opencl.calls import call, checked, create
from pytest_gpuinterop.apis.opencl.device import CLDevice
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import Format


class CLView(View):
    """A view that owns `memories`: one object, or one for each face or layer."""

    storage: Any = None  # The buffer under an unshared buffer image.

    def __init__(self, side: CLDevice, spec: Spec, fmt: Format, memories: list[Any]) -> None:
        self.side, self.spec, self.format, self.memories = side, spec, fmt, memories

    @property
    def native(self) -> Any:
        return self.memories[0] if len(self.memories) == 1 else tuple(self.memories)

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
        while self.memories:
            checked("clReleaseMemObject", self.memories.pop().release)
