"""The name of the last driver call, kept where it outlives a crash of this process."""

import mmap
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pytest_gpuinterop.base import trace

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


class SharedSlot:
    """Memory in which a child notes its calls. Give it `name`, and on POSIX `descriptors`."""

    def __init__(self) -> None:
        self.descriptors: list[int] = []
        if sys.platform == "win32":
            self.name = f"gpuinterop-{os.urandom(16).hex()}"
            self._memory = mmap.mmap(-1, SIZE, tagname=self.name)
        else:
            with tempfile.TemporaryFile(buffering=0) as file:
                file.write(bytes(SIZE))
                self._memory = mmap.mmap(file.fileno(), SIZE)
                self.descriptors.append(os.dup(file.fileno()))
            self.name = str(self.descriptors[0])

    def read(self) -> str:
        return self._memory[:].decode(errors="replace").strip("\0 ")

    def close(self) -> None:
        self._memory.close()
        while self.descriptors:
            os.close(self.descriptors.pop())


def keep_in(name: str) -> None:
    """Send later notes to a parent's `SharedSlot`, and let a crash end this process at once."""
    global slot
    if sys.platform == "win32":
        import ctypes

        slot = mmap.mmap(-1, SIZE, tagname=name)
        ctypes.windll.kernel32.SetErrorMode(0x8003)  # A crash must not wait in a dialog.
        sys.addaudithook(_end_on_crash)
    else:
        slot = mmap.mmap(int(name), SIZE)


def _end_on_crash(event: str, facts: tuple[Any, ...]) -> None:
    """On Windows, ctypes turns a driver's crash into an OSError, which would look like ours."""
    if event in ("ctypes.seh_exception", "ctypes.set_exception"):
        os._exit(facts[0] - 2**32 * (facts[0] >= 2**31))


def how_it_ended(exit_code: int | None) -> str:
    """Of a child, starting with a verb."""
    if exit_code is not None and exit_code < 0:
        names = {member.value: member.name for member in signal.Signals}
        return f"crashed with {names.get(-exit_code, f'signal {-exit_code}')}"
    if exit_code is not None and exit_code > 0xFF:
        return f"crashed with exception 0x{exit_code:08X}"  # Windows.
    return f"exited with status {exit_code}"
