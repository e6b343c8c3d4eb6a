"""What the APIs and the gauges need of Windows itself."""

import ctypes
import struct
import sys
from functools import cache
from importlib import import_module
from typing import NamedTuple

from pytest_gpuinterop.base import recording

IS_WINDOWS = sys.platform == "win32"

_PROCESSES, _TOO_SMALL = 5, 0xC0000004 - 2**32  # Of NtQuerySystemInformation.
# Of a 64-bit SYSTEM_PROCESS_INFORMATION: the next's offset, threads, id, handles and working set.
_PROCESS = struct.Struct("<II72xQ8xI44xQ")


def system_library(name: str) -> str:
    """A DLL for MinGW in a POSIX shell, as MSYS2 has. It links straight to one, with no SDK."""
    return f'"$SYSTEMROOT/system32/{name}.dll"'


class Holdings(NamedTuple):
    """What one process holds."""

    threads: int
    handles: int
    resident_bytes: int


@cache
def is_wine() -> bool:
    return IS_WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


@recording.step("windows.duplicate")
def duplicate(handle: int) -> int:
    calls = import_module("_winapi")
    here = calls.GetCurrentProcess()
    return int(calls.DuplicateHandle(here, handle, here, 0, 0, calls.DUPLICATE_SAME_ACCESS))


@recording.step("windows.close")
def close(handle: int) -> None:
    import_module("_winapi").CloseHandle(handle)


def holdings(process: int) -> Holdings:
    ask, size = ctypes.CDLL("ntdll").NtQuerySystemInformation, 1 << 16
    while ask(_PROCESSES, table := ctypes.create_string_buffer(size), size, None) == _TOO_SMALL:
        size *= 4
    start = 0
    while True:
        step, threads, number, handles, resident = _PROCESS.unpack_from(table, start)
        if number == process:
            return Holdings(threads, handles, resident)
        if not step:
            raise ProcessLookupError(process)
        start += step
