"""Asking drivers in child processes, several at a time."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from pytest_gpuinterop.capabilities import child_main
from pytest_gpuinterop.runner.process import Child, ChildDied

_T = TypeVar("_T")

_AT_ONCE = 6
_IMPORT_SECONDS = 120


class Asker:
    """A child process that answers calls. It starts when needed, and again after it has died."""

    def __init__(self, timeout: float, environment: Mapping[str, str]) -> None:
        self._timeout, self._environment = timeout, environment
        self._child: Child | None = None

    def ask(self, function: Callable[..., object], *arguments: object) -> Any:
        """Raises `ChildDied` or `ChildRaised`."""
        try:
            if self._child is None:
                self._child = Child(self._environment)
                self._child.call(child_main.load, timeout=_IMPORT_SECONDS)
            return self._child.call(function, *arguments, timeout=self._timeout)
        except ChildDied:
            self.close()
            raise

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None


def side_by_side(jobs: Sequence[Callable[[], _T]]) -> list[_T]:
    """Run the jobs in threads, and give their results in order.

    An executor's threads would be joined at exit, so Ctrl-C would wait for a hung driver.
    """
    futures: list[Future[_T]] = [Future() for _ in jobs]
    waiting = list(zip(jobs, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):
            while True:
                job, future = waiting.pop(0)
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)

    for _ in range(_AT_ONCE):
        threading.Thread(target=work, daemon=True).start()
    return [future.result() for future in futures]
