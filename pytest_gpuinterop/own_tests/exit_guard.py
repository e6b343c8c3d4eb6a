"""Keeping a library that calls `exit(0)` in a test from ending the run green."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

_MESSAGE = (
    b"\nRUN FAILED: a test or a library ended pytest's process before the run had passed. "
    b"--gpu-isolate would say where.\n"
)


@contextmanager
def guarding_exit(has_passed: Callable[[], bool]) -> Iterator[None]:
    """Turn `os._exit(0)`, and C's `exit` where the C library allows it, into status 1."""
    our_pid, stderr, real_exit = os.getpid(), os.dup(2), os._exit
    armed = True

    def fail_if_too_soon(_: object = None) -> None:
        if armed and os.getpid() == our_pid and not has_passed():
            os.write(stderr, _MESSAGE)
            real_exit(1)

    def checked_exit(status: int) -> NoReturn:
        if not status:
            fail_if_too_soon()
        real_exit(status)

    with ExitStack() as undo:
        undo.callback(os.close, stderr)
        undo.callback(setattr, os, "_exit", real_exit)
        os._exit = checked_exit
        if os.name == "posix":
            # Unlike one of `atexit`, this handler can be removed before Python shuts down.
            libc, handler = (
                ctypes.CDLL(None),
                ctypes.CFUNCTYPE(None, ctypes.c_void_p)(fail_if_too_soon),
            )
            libc["__cxa_atexit"](handler, None, handler)
            undo.callback(libc["__cxa_finalize"], handler)
        try:
            yield
        finally:
            armed = False
