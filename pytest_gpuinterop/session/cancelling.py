"""SIGTERM, with which CI cancels a job, ends a run as Ctrl-C does."""

import os
import signal
import threading
from types import FrameType

import pytest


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
