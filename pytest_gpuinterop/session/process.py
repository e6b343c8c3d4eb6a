"""What a run does to its own process: signals, garbage collection, and early exits."""

import atexit
import ctypes
import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import NoReturn

import pytest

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


def treat_sigterm_as_ctrl_c(config: pytest.Config) -> None:
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        return
    our_pid = os.getpid()

    def interrupt(number: int, frame: FrameType | None) -> None:
        if os.getpid() != our_pid:  # A user's test has forked, and now ends that process.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        # `timeout` sends it twice, and the second must not cut the reports short.
        signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt("cancelled by SIGTERM")

    def restore() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    signal.signal(signal.SIGTERM, interrupt)
    config.add_cleanup(restore)


_ALLOCATIONS_BETWEEN_SEARCHES = 500_000


class RareCollections:
    """The plugin that makes garbage collections rare, until `undo` closes.

    It is not for runs with the user's own tests, whose lost objects it would hide.
    """

    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_ALLOCATIONS_BETWEEN_SEARCHES)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """pytest searches everything several times as it ends, and Python once more."""
        gc.freeze()
        self._undo.callback(gc.unfreeze)
        atexit.unregister(gc.freeze)
        atexit.register(gc.freeze)
