"""What a route's processes hold, and its devices: memory, file descriptors and threads."""

import ctypes
import gc
import mmap
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pytest_gpuinterop.apis import windows
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.routes.base import BaseRoute

_PROCESSES = Path("/proc")
_SHARED_MAPPING = re.compile(rb"\n(\w+)-(\w+) ...s")
# "total" is the kernel's name. amdgpu had "memory" before that.
_OF_A_CLIENT = re.compile(r"^drm-(total|memory)-(?!cycles)\S+:\s*(\d+) ?(KiB|MiB|)$", re.MULTILINE)
_UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20}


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


@lru_cache(maxsize=2)
def _shared_mappings(process: Path, whole_size: int) -> int:
    """The list is slow to read, so it is read only when the size of all mappings has changed."""
    ranges = _SHARED_MAPPING.findall(b"\n" + (process / "maps").read_bytes())
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def _drm_memory(process: Path) -> int:
    """What the kernel's drivers hold for it. Several descriptors may be of one client."""
    clients = {}
    for link in os.scandir(process / "fd") if os.path.isdir(_PROCESSES.parent / "dev/dri") else ():
        with suppress(OSError):
            if os.readlink(link).startswith("/dev/dri/"):
                text = (process / "fdinfo" / link.name).read_text()
                found = _OF_A_CLIENT.findall(text)
                found = [it for it in found if it[0] == "total"] or found
                client = tuple(re.findall(r"drm-(?:pdev|client-id):\s*(\S+)", text))
                clients[client] = sum(int(count) * _UNITS[unit] for _, count, unit in found)
    return sum(clients.values())


def on_devices(route: BaseRoute) -> dict[str, int]:
    """As the drivers tell it. Some count every job's memory."""
    return route.home_side.memory_in_use() | route.side().memory_in_use()


def memory(route: BaseRoute) -> dict[str, int]:
    gc.collect(1)
    if windows.IS_WINDOWS:
        return _on_windows(route, "resident_bytes", "resident memory")
    readings = {}
    for number, where in _processes(route).items():
        if (process := _PROCESSES / number).exists():
            size, pages = map(int, (process / "statm").read_text().split()[:2])
            readings[f"resident memory{where}"] = pages * mmap.PAGESIZE
            readings[f"the size of shared mappings{where}"] = _shared_mappings(process, size)
            readings[f"video memory by DRM's fdinfo{where}"] = _drm_memory(process)
    # Freed heap stays resident and can absorb a leak for a long time, so ask malloc as well.
    if readings and (ask_malloc := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        ask_malloc.restype = _MallocInfo
        heap = ask_malloc()
        readings["the heap"] = heap.in_use + heap.mapped
    return readings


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


class Gauge(NamedTuple):
    """Something that a process holds, and how much growth in it is a leak."""

    read: Callable[[BaseRoute], dict[str, int]]
    least_a_cycle: float  # Slower growth is noise.
    most_in_all: int  # No cache or batch is taken to be larger.
    unit: str
    cause: Cause
    is_ours: bool = True  # Or else another job on the GPU may move it.


_MEMORY = Gauge(memory, 2048, 64 << 20, " bytes", Cause.MEMORY_LEAK)
GAUGES = {
    "memory": (_MEMORY, _MEMORY._replace(read=on_devices, is_ours=False)),
    "descriptors": (Gauge(descriptors, 1 / 16, 256, "", Cause.DESCRIPTOR_LEAK),),
}
_THREADS = Gauge(threads, 1 / 16, 256, "", Cause.THREAD_LEAK)
EVERY_GAUGE = (*GAUGES["memory"], *GAUGES["descriptors"], _THREADS)
