"""The CPU, which lays images out in dma-bufs and reaches them through a mapping."""

import math
import mmap
import platform
import sys
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.cpu import CPU
from pytest_gpuinterop.apis.dma_buf import LINEAR, DmaBuf, MemoryPlane
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import Driver, Opening, Side, View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Unavailable, Unsupported
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array

# What V4L2's devices give at most, and desktop GPUs ask for at most.
_PITCH_ALIGNMENT, _ROW_ALIGNMENT = 256, 64
_OFFSET = 3 * 4096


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
        if self.source.modifier != LINEAR:
            raise Unsupported("the CPU reaches only a linear dma-buf")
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


def _rounded(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _pitch(plane: Spec) -> int:
    unit = math.lcm(_PITCH_ALIGNMENT, codecs.texel_bytes(plane.format))
    aligned = _rounded(row_bytes(plane), unit)
    return {"tight": row_bytes(plane), "padded": aligned + 2 * unit}.get(plane.pitch, aligned)


def lay_out(spec: Spec) -> tuple[list[MemoryPlane], list[int]]:
    """The planes, with a dma-buf's number in place of its descriptor, and each dma-buf's size."""
    planes: list[MemoryPlane] = []
    sizes: list[int] = []
    for plane in planes_of(spec):
        if spec.disjoint or not sizes:
            sizes.append(0)
        offset, pitch = sizes[-1] + _OFFSET * spec.offset, _pitch(plane)
        planes.append(MemoryPlane(len(sizes) - 1, offset, pitch))
        sizes[-1] = _rounded(
            offset + pitch * _rounded(plane.size[1], _ROW_ALIGNMENT), mmap.PAGESIZE
        )
    return planes, sizes


class CPUSide(Side):
    """The CPU's side. Without `open`, it can map others' dma-bufs and make none."""

    def __init__(self) -> None:
        self.driver = Driver(CPU.name, "Linux", "the CPU", platform.release(), software=False)
        self._cleanup = ExitStack()

    def open(self, setup: str, node: str) -> None:
        """Raises `DriverError` unless that allocator gives memory that can be mapped."""
        from pytest_gpuinterop.apis.cpu.allocators import ALLOCATORS

        with ExitStack() as cleanup:
            self._allocate = ALLOCATORS[setup](node, cleanup)
            with open(self._allocate(mmap.PAGESIZE), "rb") as trial:
                linux.checked("mmap", mmap.mmap, trial.fileno(), mmap.PAGESIZE).close()
            self.setup, self._cleanup = setup, cleanup.pop_all()

    @recording.step("linux.allocate")
    def _new_dma_buf(self, size: int) -> int:
        return self._allocate(size)

    def create(self, spec: Spec) -> MappedView:
        if not self.setup:
            raise Unsupported("here the CPU only maps what others export")
        planes, sizes = lay_out(spec)
        with ExitStack() as on_failure:
            descriptors: list[int] = []
            for size in sizes:
                descriptors.append(self._new_dma_buf(size))
                on_failure.callback(linux.close, descriptors[-1])
            planes = [plane._replace(descriptor=descriptors[plane.descriptor]) for plane in planes]
            view = MappedView.of(spec, DmaBuf(spec.format, LINEAR, planes), descriptors)
            on_failure.pop_all()
        return view

    def close(self) -> None:
        self._cleanup.close()


def open_side(opening: Opening) -> CPUSide:
    """On the allocator that is asked for, or else on the first that works."""
    if sys.platform != "linux":
        raise Unavailable("only Linux has dma-bufs", "Run this route on Linux")
    side, failures = CPUSide(), []
    side.locator = opening.device
    for setup in [opening.setup] if opening.setup else CPU.setups:
        try:
            side.open(setup, opening.device)
        except DriverError as error:
            failures.append(f"{error.call}: {error.name}")
        else:
            return side
    raise Unavailable(
        f"nothing here gives the CPU a dma-buf ({'; '.join(failures)})",
        "Run `modprobe udmabuf`, and give this user access to /dev/udmabuf, "
        "/dev/dma_heap/system or a node in /dev/dri",
    )
