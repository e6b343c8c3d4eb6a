"""The name of the last driver call, kept where it outlives a crash of this process."""

import mmap
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pytest_gpuinterop import trace

SIZE = 96

# Where calls are most frequent, `slot[:] = padded(call)` saves the cost of `make`.
slot: bytearray | mmap.mmap = bytearray(SIZE)


@lru_cache(maxsize=1024)
def padded(call: str) -> bytes:
    return call.encode()[:SIZE].ljust(SIZE)


def note(call: str) -> None:
    """Record `call` just before making it."""
    slot[:] = padded(call)


def make(name: str, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Make a driver call, noted here and in the trace."""
    slot[:] = padded(name)
    return (trace.logged(name, function) if trace.is_on else function)(*arguments, **keywords)


def keep_in(shared_memory: mmap.mmap) -> None:
    """Send later notes to memory that another process can read."""
    global slot
    slot = shared_memory
