"""The three ways in which a program gets a dma-buf that belongs to no API."""

import ctypes
import fcntl
import mmap
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ctypes import c_int, c_uint32, c_void_p
from glob import glob
from typing import Any

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import DriverError

Allocate = Callable[[int], int]  # From a size in whole pages to a new descriptor.
_CLOSE_ON_EXEC = 1  # UDMABUF_FLAGS_CLOEXEC.
_GBM_WIDTH, _ARGB8888, _RENDERING_AND_LINEAR = 2048, 0x34325241, 4 | 16


def _device(path: str, cleanup: ExitStack) -> int:
    descriptor: int = linux.checked(f"opening {path}", os.open, path, os.O_RDWR)
    cleanup.callback(os.close, descriptor)
    return descriptor


def _udmabuf(node: str, cleanup: ExitStack) -> Allocate:
    device = _device("/dev/udmabuf", cleanup)

    def allocate(size: int) -> int:
        with open(os.memfd_create("image", os.MFD_ALLOW_SEALING | os.MFD_CLOEXEC), "wb") as pages:
            pages.truncate(size)
            fcntl.fcntl(pages, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
            fields = (pages.fileno(), _CLOSE_ON_EXEC, 0, size)
            return linux.ioctl("UDMABUF_CREATE", device, "IIQQ", *fields)[0]

    return allocate


def _dma_heap(node: str, cleanup: ExitStack) -> Allocate:
    heap, flags = _device("/dev/dma_heap/system", cleanup), os.O_RDWR | os.O_CLOEXEC
    return lambda size: linux.ioctl("DMA_HEAP_IOCTL_ALLOC", heap, "QIIQ", size, 0, flags, 0)[1][1]


def _gbm_on(path: str, cleanup: ExitStack) -> Allocate:
    library = linux.checked("loading libgbm.so.1", ctypes.CDLL, "libgbm.so.1")

    def call(name: str, signature: tuple[Any, ...], *arguments: object) -> Any:
        function = ctypes.CFUNCTYPE(*signature)((name, library))
        result = last_call.make(name, function, *arguments)
        if signature[0] and result in (None, -1):
            raise DriverError(name, -1, "no result")
        return result

    device = call("gbm_create_device", (c_void_p, c_int), _device(path, cleanup))
    cleanup.callback(call, "gbm_device_destroy", (None, c_void_p), device)

    def allocate(size: int) -> int:
        """A linear image that has so many bytes. Its own shape is of no account."""
        shape = (_GBM_WIDTH, -(-size // (4 * _GBM_WIDTH)), _ARGB8888, _RENDERING_AND_LINEAR)
        image = call("gbm_bo_create", (c_void_p, c_void_p, *[c_uint32] * 4), device, *shape)
        try:
            return int(call("gbm_bo_get_fd", (c_int, c_void_p), image))
        finally:
            call("gbm_bo_destroy", (None, c_void_p), image)

    return allocate


def _gbm(node: str, cleanup: ExitStack) -> Allocate:
    """On the first node that allocates. A software driver can only do so on a card's."""
    nodes = [*sorted(glob("/dev/dri/renderD*")), *sorted(glob("/dev/dri/card*"))]
    *first, last = (
        [each for each in nodes if each.lower() == node.lower()] or nodes or ["/dev/dri/card0"]
    )
    for path in first:
        with suppress(DriverError):
            allocate = _gbm_on(path, cleanup)
            os.close(allocate(mmap.PAGESIZE))
            return allocate
    return _gbm_on(last, cleanup)


# Each takes the render node that was asked for, and raises `DriverError` if it cannot be used.
ALLOCATORS = {"udmabuf": _udmabuf, "dma-heap": _dma_heap, "gbm": _gbm}
