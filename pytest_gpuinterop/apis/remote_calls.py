"""A second Python process that holds objects and calls their methods, with descriptors passed."""

import io
import mmap
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from pytest_gpuinterop import formats, last_call, trace
from pytest_gpuinterop.errors import Crashed
from pytest_gpuinterop.formats import ALL_FORMATS, Format, Target

_BOOTSTRAP = (
    f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve;"
    "serve(int(sys.argv[1]), int(sys.argv[2]))"
)


class Held(NamedTuple):
    """An object that the other process holds. As an argument it arrives as that object."""

    number: int


class Descriptor(NamedTuple):
    """A file descriptor. As an argument it arrives as a new one, which the callee owns."""

    number: int


# In the other process:
_held: dict[int, object] = {}
_served: list[Connection] = []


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
            case Descriptor(number):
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
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile(buffering=0) as slot:
            slot.write(bytes(last_call.SIZE))
            self._last_call = mmap.mmap(slot.fileno(), last_call.SIZE)
            passed = [theirs.fileno(), slot.fileno()]
            command = [sys.executable, "-c", _BOOTSTRAP, *map(str, [*passed, *sys.path])]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=passed)
        self._connection = Connection(ours.detach())
        self.pid = self._process.pid
        self._dropped: list[int] = []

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
            code = self._process.wait()
            ending = (
                f"crashed with {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
            )
            raise Crashed(self._last_call[:].decode().strip("\0 "), ending) from None
        if error:
            raise error
        return result


def serve(connection_descriptor: int, slot_descriptor: int) -> None:
    """The other process's main loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It would look like a crash.
    connection, numbers = Connection(connection_descriptor), count()
    last_call.keep_in(mmap.mmap(slot_descriptor, last_call.SIZE))
    trace.start()
    _served.append(connection)
    while True:
        try:
            message = connection.recv_bytes()
        except (EOFError, OSError):
            os._exit(0)  # Drivers' exit handlers can crash or hang, and nobody is left to tell.
        try:
            function, arguments, keep, dropped = pickle.loads(message)
            for number in dropped:
                del _held[number]
            result = function(*arguments)
            if keep:
                _held[number := next(numbers)] = result
            connection.send((number if keep else result, None))
        except Exception as error:
            connection.send((None, error))
