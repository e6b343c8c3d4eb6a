"""The name of the last driver call, kept where it outlives a crash of this process."""

import mmap
from functools import lru_cache

SIZE = 96

# Where calls are most frequent, `slot[:] = padded(call)` saves the cost of `note`.
slot: bytearray | mmap.mmap = bytearray(SIZE)


@lru_cache(maxsize=1024)
def padded(call: str) -> bytes:
    return call.encode()[:SIZE].ljust(SIZE)


def note(call: str) -> None:
    """Record `call` just before making it."""
    slot[:] = padded(call)


def keep_in(shared_memory: mmap.mmap) -> None:
    """Send later notes to memory that another process can read."""
    global slot
    slot = shared_memory
