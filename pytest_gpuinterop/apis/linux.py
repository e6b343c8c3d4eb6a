"""The kernel's calls on dma-bufs and sync files. A reproducer has a helper for each step here."""

import errno
import mmap
import os
import select
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.dma_buf import NO_FENCE
from pytest_gpuinterop.base import last_call, recording
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats.codecs import Array

_REQUESTS = {
    "DMA_BUF_IOCTL_SYNC": 0x40086200,
    "DMA_BUF_IOCTL_EXPORT_SYNC_FILE": 0xC0086202,
    "DMA_BUF_IOCTL_IMPORT_SYNC_FILE": 0x40086203,
    "DMA_HEAP_IOCTL_ALLOC": 0xC0184800,
    "UDMABUF_CREATE": 0x40187542,
}
_READ, _WRITE, _END = 1, 2, 4


def checked(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return last_call.make(name, function, *arguments)
    except OSError as error:
        code = error.errno or 0
        raise DriverError(name, code, errno.errorcode.get(code, str(error))) from None


def ioctl(name: str, descriptor: int, layout: str, *fields: int) -> tuple[int, tuple[int, ...]]:
    """What the call returns, and the fields of its structure afterwards."""
    import fcntl  # Windows has none.

    argument = bytearray(struct.pack(layout, *fields))
    while True:
        try:
            result = checked(name, fcntl.ioctl, descriptor, _REQUESTS[name], argument)
        except DriverError as error:
            if error.code not in (errno.EINTR, errno.EAGAIN):
                raise
        else:
            return result, struct.unpack(layout, argument)


@recording.step("linux.duplicate")
def duplicate(descriptor: int) -> int:
    return os.dup(descriptor)


@recording.step("linux.close")
def close(descriptor: int) -> None:
    if descriptor != NO_FENCE:
        os.close(descriptor)


def size_of(descriptor: int) -> int:
    return os.lseek(descriptor, 0, os.SEEK_END)


@recording.step("linux.mapping")
def mapping(descriptor: int) -> Array:
    """All bytes of a dma-buf. They are unmapped with the array."""
    return np.frombuffer(checked("mmap", mmap.mmap, descriptor, size_of(descriptor)), np.uint8)


@recording.step("linux.sync")
def sync(descriptor: int, write: bool, end: bool) -> None:
    """Begin or end the CPU's access. Beginning waits for the dma-buf's own fences."""
    ioctl("DMA_BUF_IOCTL_SYNC", descriptor, "Q", _READ | _WRITE * write | _END * end)


def _fence_ioctl(name: str, descriptor: int, fence: int) -> int:
    try:
        return ioctl(name, descriptor, "Ii", _READ | _WRITE, fence)[1][1]
    except DriverError as error:
        if error.code != errno.ENOTTY:
            raise
        raise Unsupported(f"the kernel lacks {name}, which came with Linux 6.0") from None


@recording.step("linux.fence_of")
def fence_of(descriptor: int) -> int:
    """A sync file for all of a dma-buf's own fences."""
    return _fence_ioctl("DMA_BUF_IOCTL_EXPORT_SYNC_FILE", descriptor, NO_FENCE)


@recording.step("linux.add_fence")
def add_fence(descriptor: int, fence: int) -> None:
    if fence != NO_FENCE:
        _fence_ioctl("DMA_BUF_IOCTL_IMPORT_SYNC_FILE", descriptor, fence)


def _is_readable(descriptor: int, milliseconds: int | None) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(last_call.make("poll", poller.poll, milliseconds))


@recording.step("linux.wait_for")
def wait_for(fence: int) -> None:
    if fence != NO_FENCE:
        _is_readable(fence, None)


def is_being_written(descriptor: int) -> bool:
    """Whether a dma-buf has a fence of a write that has not ended."""
    return not _is_readable(descriptor, 0)
