"""What this process holds. A gauge that cannot be read here gives nothing."""

import ctypes
import gc
import mmap
import os
from pathlib import Path

from pytest_gpuinterop.apis import windows
from pytest_gpuinterop.routes.base import BaseRoute


class _MallocInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (
        ("_arena", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("_small", ctypes.c_size_t * 2),
        ("in_use", ctypes.c_size_t),
        ("_free", ctypes.c_size_t * 2),
    )


def _processes(route: BaseRoute) -> dict[str, str]:
    """By their ids, as /proc has them, with what to add to a gauge's name."""
    return {route.side().process: " in the other process", "self": ""}


def _on_windows(route: BaseRoute, what: str, name: str) -> dict[str, int]:
    found = {
        name + where: getattr(windows.holdings(int(process) if where else os.getpid()), what)
        for process, where in _processes(route).items()
    }
    return {name: reading for name, reading in found.items() if reading}


def memory(route: BaseRoute) -> dict[str, int]:
    gc.collect(1)
    on_devices = route.home_side.memory_in_use() | route.side().memory_in_use()
    if windows.IS_WINDOWS:
        return _on_windows(route, "resident_bytes", "resident memory") | on_devices
    readings = {}
    for process, where in _processes(route).items():
        if (statistics := Path("/proc", process, "statm")).exists():
            pages = int(statistics.read_text().split()[1])
            readings[f"resident memory{where}"] = pages * mmap.PAGESIZE
    # Freed heap stays resident and can absorb a leak for a long time, so ask malloc as well.
    if readings and (ask_malloc := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        ask_malloc.restype = _MallocInfo
        heap = ask_malloc()
        readings["the heap"] = heap.in_use + heap.mapped
    return readings | on_devices


def _entries(folder: str, name: str) -> dict[str, int]:
    return {name: len(os.listdir(folder))} if os.path.isdir(folder) else {}


def descriptors(route: BaseRoute) -> dict[str, int]:
    if windows.IS_WINDOWS:
        return _on_windows(route, "handles", "the count of handles")
    readings: dict[str, int] = {}
    for process, where in _processes(route).items():
        folder = f"/proc/{process}/fd" if where else "/dev/fd"
        readings |= _entries(folder, f"the count of open files{where}")
    return readings


def threads(route: BaseRoute) -> dict[str, int]:
    if windows.IS_WINDOWS:
        return _on_windows(route, "threads", "the count of threads")
    return _entries("/proc/self/task", "the count of threads")
