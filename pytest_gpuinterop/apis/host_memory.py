"""Passing numpy's memory to a driver, and moving it to and from memory that a driver has mapped."""

import ctypes
from typing import Any

import numpy as np

from pytest_gpuinterop.base import recording
from pytest_gpuinterop.formats.codecs import Array


class Pointer:
    """A pointer argument: a contiguous numpy array, an address, or anything ctypes passes."""

    @staticmethod
    def from_param(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return ctypes.c_void_p.from_param(value)
        flags = value.flags
        if not flags.c_contiguous:
            raise ValueError("a driver needs a contiguous array")
        if flags.writeable and value.size:  # Several times quicker than `.ctypes`.
            return ctypes.byref(ctypes.c_char.from_buffer(value))  # type: ignore[arg-type]
        return ctypes.c_void_p(value.ctypes.data)


def move_bytes(mapped: int, host: Array, write: bool) -> None:
    recording.note("moving_bytes", mapped, host, write)
    _move(mapped, host, write)


def move_rows(mapped: int, pitches: tuple[Any, Any], host: Array, write: bool) -> None:
    """`host` is (layer, row, bytes). The pitches of rows and layers are as the driver set them."""
    recording.note("moving_rows", mapped, pitches, host, write)
    row, layer = (pitch.value for pitch in pitches)
    for z, y in np.ndindex(*host.shape[:2]):
        _move(mapped + z * layer + y * row, host[z, y], write)


def _move(mapped: int, host: Array, write: bool) -> None:
    to, source = (mapped, host.ctypes.data) if write else (host.ctypes.data, mapped)
    ctypes.memmove(to, source, host.nbytes)
