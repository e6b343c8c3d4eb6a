"""A second Python process that holds objects and calls their methods, with handles passed."""

import io
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from multiprocessing import connection, reduction
from typing import Any, NamedTuple

from pytest_gpuinterop import formats
from pytest_gpuinterop.apis import windows
from pytest_gpuinterop.base import last_call, trace
from pytest_gpuinterop.base.errors import Crashed
from pytest_gpuinterop.formats import ALL_FORMATS, Format, Target

_BOOTSTRAP = (
    f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve;"
    "serve(int(sys.argv[1]), sys.argv[2])"
)


class Held(NamedTuple):
    """An object that the other process holds. As an argument it arrives as that object."""

    number: int


class Passed(NamedTuple):
    """A handle of the system. As an argument it arrives as a new one, which the callee owns."""

    number: int


# In the other process:
_held: dict[int, object] = {}
_served: list[Any] = []


def _held_object(number: int) -> object:
    return _held[number]


def _next_descriptor() -> int:
    return reduction.recv_handle(_served[0])


def _table_row(table: str, name: str) -> object:
    return getattr(formats, table)[name]


class _Pickler(pickle.Pickler):
    """It leaves out what must not be copied, and gathers the descriptors to send afterwards."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.descriptors: list[int] = []

    def reducer_override(self, value: object) -> Any:
        match value:
            case Held(number):
                return _held_object, (number,)
            case Passed(number) if windows.IS_WINDOWS:
                return windows.duplicate, (number, os.getpid())
            case Passed(number):
                self.descriptors.append(number)
                return _next_descriptor, ()
            case Target(name=name):  # Targets are told apart by identity.
                return _table_row, ("TARGETS", name)
            case Format(name=name) if ALL_FORMATS.get(name) is value:
                return _table_row, ("ALL_FORMATS", name)
        return NotImplemented


class RemoteProcess:
    """It ends when this process does, since its connection then closes."""

    def __init__(self) -> None:
        self._connection, theirs = connection.Pipe()
        self._last_call, pipe = last_call.SharedSlot(), theirs.fileno()
        passed: dict[str, Any]
        if sys.platform == "win32":
            os.set_handle_inheritable(pipe, True)
            passed = {
                "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [pipe]})
            }
        else:
            passed = {"pass_fds": [pipe, *self._last_call.descriptors]}
        words = map(str, [pipe, self._last_call.name, *sys.path])
        with theirs:
            command = [sys.executable, "-c", _BOOTSTRAP, *words]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **passed)
        self._dropped: list[int] = []
        self.pid: int = self.call(os.getpid)  # On Windows, a launcher may stand between.

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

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
        pickler = _Pickler(message := io.BytesIO())
        pickler.dump((function, arguments, keep, self._dropped))
        self._dropped = []
        last_call.note("one in the other process")
        try:
            self._connection.send_bytes(message.getbuffer())
            for descriptor in pickler.descriptors:
                reduction.send_handle(self._connection, descriptor, self.pid)
            result, error = self._connection.recv()
        except (EOFError, OSError):
            ending = last_call.how_it_ended(self._process.wait())
            raise Crashed(self._last_call.read(), ending) from None
        if error:
            raise error
        return result


def serve(pipe: int, slot_name: str) -> None:
    """The other process's main loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It would look like a crash.
    parent, numbers = getattr(connection, "PipeConnection", connection.Connection)(pipe), count()
    last_call.keep_in(slot_name)
    trace.start()
    _served.append(parent)
    while True:
        try:
            message = parent.recv_bytes()
        except (EOFError, OSError):
            os._exit(0)  # Drivers' exit handlers can crash or hang, and nobody is left to tell.
        try:
            function, arguments, keep, dropped = pickle.loads(message)
            for number in dropped:
                del _held[number]
            result = function(*arguments)
            if keep:
                _held[number := next(numbers)] = result
            parent.send((number if keep else result, None))
        except Exception as error:
            parent.send((None, error))
