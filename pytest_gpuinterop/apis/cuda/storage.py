"""Where a view's arrays or memory come from."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import codecs

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.cuda.binding import CUDABinding


def needs_surface(spec: Spec) -> bool:
    """The flag may change how a driver lays an image out, so other methods go without it."""
    return spec.peer_method in ("", "surface")


def buffer_bytes(spec: Spec) -> int:
    return spec.size[0] * codecs.texel_bytes(spec.format)


class Storage(ABC):
    """The arrays or the memory of one object."""

    binding: "CUDABinding"

    @abstractmethod
    def array(self, index: int, level: int) -> Any:
        """One layer or face of a level."""

    @abstractmethod
    def memory(self) -> tuple[int, int]:
        """A buffer's address, and its size in bytes."""

    @abstractmethod
    def close(self) -> None: ...


class Registration(Storage):
    """A graphics resource. Its handles are valid only until it is unmapped."""

    def __init__(self, binding: "CUDABinding", resource: Any) -> None:
        self.binding = binding
        self.resource = resource

    def array(self, index: int, level: int) -> Any:
        return self.binding.mapped_array(self.resource, index, level)

    def memory(self) -> tuple[int, int]:
        return self.binding.mapped_memory(self.resource)

    def close(self) -> None:
        self.binding.unregister(self.resource)
