"""What OpenCL images and buffers have in common."""

from typing import Any

from pytest_gpuinterop.apis.opencl.calls import checked
from pytest_gpuinterop.apis.opencl.device import CLDevice
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import Format


class CLView(View):
    """A view that owns `memories`: one object, or the six faces of a cube map."""

    storage: Any = None  # The buffer under an unshared buffer image.

    def __init__(self, side: CLDevice, spec: Spec, fmt: Format, memories: list[Any]) -> None:
        self.side, self.spec, self.format, self.memories = side, spec, fmt, memories

    @property
    def native(self) -> Any:
        return self.memories[0] if len(self.memories) == 1 else tuple(self.memories)

    def close(self) -> None:
        if self.memories:
            self.side.finish()
        while self.memories:
            checked("clReleaseMemObject", self.memories.pop().release)
