"""A second Python process that holds objects and calls their methods, with handles passed."""

import atexit
import copyreg
import math
import os
import sys
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.child import Child, ChildDied, ChildRaised
from pytest_gpuinterop.base.child_main import Passed
from pytest_gpuinterop.base.errors import Crashed, DriverError
from pytest_gpuinterop.formats import ALL_FORMATS, Format, format_named

__all__ = ["Held", "Passed", "RemoteProcess"]

_EXIT_SECONDS = 8  # Less than a route's process has for its own exit.

# In the other process:
_held: dict[int, object] = {}
_numbers = count()


class Held(NamedTuple):
    """An object that the other process holds. As an argument it arrives as that object."""

    number: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _held_object, (self.number,)


def _held_object(number: int) -> object:
    return _held[number]


def _by_name(fmt: Format) -> Any:
    """A row of the table arrives as that row, which is quicker to send and to look up."""
    return (format_named, (fmt.name,)) if ALL_FORMATS.get(fmt.name) is fmt else fmt.__reduce_ex__(4)


copyreg.pickle(Format, _by_name)


def _run(
    function: Callable[..., Any], arguments: tuple[object, ...], keep: bool, dropped: list[int]
) -> object:
    for number in dropped:
        del _held[number]
    result = function(*arguments)
    if keep:
        _held[number := next(_numbers)] = result
    return number if keep else result


class RemoteProcess:
    """A second process that runs calls for this one, and ends with it."""

    def __init__(self) -> None:
        # Whoever limits the time of this process ends both.
        self._child = Child({}, capture=False, timed=False)
        self._dropped: list[int] = []
        self._death = "", ""
        atexit.register(self._finish)
        self.pid: int = self.call(os.getpid)  # On Windows, a launcher may stand between.

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Give what a top-level function returns there, or raise what it raises."""
        return self._ask(function, arguments, keep=False)

    def hold(self, function: Callable[..., Any], *arguments: object) -> Held:
        """The same, but its result stays there until it is dropped."""
        return Held(self._ask(function, arguments, keep=True))

    def drop(self, held: Held) -> None:
        """It goes with the next call."""
        self._dropped.append(held.number)

    def _ask(self, function: Callable[..., Any], arguments: tuple[object, ...], keep: bool) -> Any:
        last_call.note("one in the other process")
        if self._child.is_closed:
            raise Crashed(*self._death)
        try:
            self._child.send(_run, [(function, arguments, keep, self._dropped)])
        except OSError as error:
            raise DriverError("the export", error.errno or 0, "a handle that is not open") from None
        self._dropped = []
        try:
            return self._child.receive(math.inf)
        except ChildDied as death:
            self._death = death.last_call or "unknown", death.ending
            raise Crashed(*self._death) from None
        except ChildRaised as raised:
            raise (raised.error or raised) from None

    def _finish(self) -> None:
        """If its exit goes wrong, so does this process's, as with both drivers in one."""
        try:
            if not self._child.is_closed:
                self._child.finish(_EXIT_SECONDS)
        except ChildDied as death:
            sys.stdout.flush()
            print(f"the other process {death}", file=sys.stderr, flush=True)
            os._exit(1)
