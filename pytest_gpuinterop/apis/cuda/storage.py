"""Where a view's arrays or memory come from: CUDA itself, or a graphics resource."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.cuda import layout
from pytest_gpuinterop.apis.cuda.binding import CUDABinding, create_array
from pytest_gpuinterop.apis.cuda.calls import call, obtain
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import Unsupported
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
    is_steady = True  # Its handles stay valid, and so do surfaces and textures that are on them.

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

    is_steady = False

    def __init__(self, binding: "CUDABinding", resource: Any, as_chain: bool = False) -> None:
        self.binding, self.resource, self._as_chain = binding, resource, as_chain

    def array(self, index: int, level: int) -> Any:
        if self._as_chain:
            chain = obtain("cuGraphicsResourceGetMappedMipmappedArray", self.resource)
            return obtain("cuMipmappedArrayGetLevel", chain, level)
        return self.binding.mapped_array(self.resource, index, level)

    def memory(self) -> tuple[int, int]:
        return self.binding.mapped_memory(self.resource)

    def close(self) -> None:
        self.binding.unregister(self.resource)


class OwnStorage(Storage):
    """Ordinary memory, or an array for each layer and level, as a graphics resource has."""

    def __init__(self, binding: CUDABinding, spec: Spec) -> None:
        self.binding = binding
        self._spec = spec
        self._arrays: dict[tuple[int, int], Any] = {}
        self._address = 0
        self._release = ExitStack()

    def array(self, index: int, level: int) -> Any:
        if (index, level) not in self._arrays:
            spec, box = self._spec, self._spec.box(level)
            texel = layout.array_format(spec.format)
            if texel is None:
                raise Unsupported(f"CUDA has no array format for {spec.format}")
            depth = box.depth if spec.target.is_volume else 0
            flags = layout.SURFACE_LDST if needs_surface(spec) else 0
            array = create_array(layout.Descriptor(*texel, box.width, box.height, depth, flags))
            self._release.callback(call, "cuArrayDestroy", array)
            self._arrays[index, level] = array
        return self._arrays[index, level]

    def memory(self) -> tuple[int, int]:
        size = buffer_bytes(self._spec)
        if not self._address:
            self._address = int(obtain("cuMemAlloc", size))
            self._release.callback(call, "cuMemFree", self._address)
        return self._address, size

    def close(self) -> None:
        self._release.close()
