"""Storage that CUDA allocates itself, for work that involves no sharing."""

from contextlib import ExitStack
from typing import Any

from pytest_gpuinterop.apis.cuda import layout
from pytest_gpuinterop.apis.cuda.binding import CUDABinding, create_array
from pytest_gpuinterop.apis.cuda.calls import call, obtain
from pytest_gpuinterop.apis.cuda.storage import Storage, buffer_bytes, needs_surface
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import Unsupported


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
