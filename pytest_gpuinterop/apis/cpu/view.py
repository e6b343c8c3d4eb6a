"""A linear image in mapped dma-bufs."""

from collections.abc import Sequence

import numpy as np

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.dma_buf import DmaBuf, MemoryPlane
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array


def planes_of(spec: Spec) -> list[Spec]:
    return [spec.plane(n) for n in range(len(spec.format.planes))] or [spec]


def row_bytes(plane: Spec) -> int:
    return plane.size[0] * codecs.texel_bytes(plane.format)


class MappedView(View):
    """An image in mapped dma-bufs. It closes the descriptors in `owned` with itself."""

    def __init__(
        self, spec: Spec, source: DmaBuf, mappings: dict[int, Array], owned: Sequence[int] = ()
    ) -> None:
        self.spec, self.format, self.source = spec, spec.format, source
        self._mappings, self._owned = mappings, owned

    @classmethod
    def of(cls, spec: Spec, source: DmaBuf, owned: Sequence[int] = ()) -> "MappedView":
        descriptors = dict.fromkeys(plane.descriptor for plane in source.planes)
        mappings = {descriptor: linux.mapping(descriptor) for descriptor in descriptors}
        for plane, (descriptor, offset, pitch) in zip(planes_of(spec), source.planes, strict=True):
            row, size = row_bytes(plane), mappings[descriptor].size
            if pitch < row or offset + pitch * (plane.size[1] - 1) + row > size:
                said = f"an offset of {offset} and a pitch of {pitch}, in {size} bytes"
                raise Mismatch(
                    Cause.WRONG_DESCRIPTOR, f"{plane.size[1]} rows of {row} bytes have {said}"
                )
        return cls(spec, source, mappings, owned)

    @property
    def native(self) -> DmaBuf:
        return self.source

    def plane(self, index: int) -> "MappedView":
        spec, memory = self.spec.plane(index), self.source.planes[index : index + 1]
        return MappedView(spec, DmaBuf(spec.format, self.source.modifier, memory), self._mappings)

    def write(self, method: str, box: Box, data: Array) -> None:
        self._move(self.source.planes[0], box, codecs.pack(self.format, data), write=True)

    def read(self, method: str, box: Box) -> Array:
        memory = codecs.empty_memory(self.format, box.shape)
        self._move(self.source.planes[0], box, memory, write=False)
        return codecs.unpack(self.format, memory)

    def _move(self, plane: MemoryPlane, box: Box, memory: Array, write: bool) -> None:
        host = memory.view(np.uint8).reshape(1, box.height, -1)
        start = plane.offset + box.y * plane.pitch + box.x * codecs.texel_bytes(self.format)
        mapped = self._mappings[plane.descriptor]
        rows: Array = np.ndarray(host.shape, np.uint8, mapped, start, (0, plane.pitch, 1))
        linux.sync(plane.descriptor, write, False)
        recording.note("moving_rows", rows.ctypes.data, (plane.pitch, 0), host, write)
        np.copyto(*((rows, host) if write else (host, rows)))
        linux.sync(plane.descriptor, write, True)

    def close(self) -> None:
        owned, self._owned, self._mappings = self._owned, (), {}
        for descriptor in owned:
            linux.close(descriptor)
