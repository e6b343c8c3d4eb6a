"""A child's main loop, and what travels between it and its parent.

A request is a function and the arguments of some calls of it. Each call gets one reply, which any
number of messages may precede. Both are pickled.
"""

import copyreg
import ctypes
import importlib
import importlib.util
import io
import os
import pickle
import struct
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, reduce
from multiprocessing import connection, reduction
from typing import Any, NamedTuple, NoReturn

from pytest_gpuinterop.base import last_call, trace
from pytest_gpuinterop.base.errors import InteropError

RETURNED, RAISED, MESSAGE = range(3)

_COUNTS = struct.Struct("II")  # Of calls and descriptors. They follow a request's pickle.

_requests: Any = None
_replies: Any = None
_descriptors: list[int] = []  # Those that came with the request in hand.


class Locator(NamedTuple):
    """The name of a class or function, by which a fresh process finds it even in a conftest.py."""

    module: str
    name: str
    file: str

    @classmethod
    def of(cls, target: Any) -> "Locator":
        file = getattr(sys.modules.get(target.__module__), "__file__", "")
        return cls(target.__module__, target.__qualname__, file or "")

    def load(self) -> Any:
        return reduce(getattr, self.name.split("."), _module(self.module, self.file))


class Passed(NamedTuple):
    """A handle of the system. As an argument it arrives as a new one, which the callee owns."""

    number: int


@cache
def _module(name: str, file: str) -> Any:
    if not file or _file_of(name) == file:
        return importlib.import_module(name)
    # pytest imports a conftest.py by its location, under a name that `import` may not find.
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python module")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _file_of(module: str) -> str | None:
    if module in sys.modules:
        return getattr(sys.modules[module], "__file__", None)
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    return spec.origin if spec else None


def request(
    function: Callable[..., Any], calls: Sequence[Sequence[Any]]
) -> tuple[bytes, list[int]]:
    """The bytes, and the descriptors to send after them. Raises OSError for a bad handle."""
    descriptors: list[int] = []

    def leave_out(handle: Passed) -> Any:
        if sys.platform == "win32":
            os.get_handle_inheritable(handle.number)
        else:
            os.get_inheritable(handle.number)
            descriptors.append(handle.number)
        return _own_copy, (handle.number, os.getpid())

    pickler = pickle.Pickler(data := io.BytesIO())
    pickler.dispatch_table = {**copyreg.dispatch_table, Passed: leave_out}
    pickler.dump((*Locator.of(function), calls))
    data.write(_COUNTS.pack(len(calls), len(descriptors)))
    return data.getvalue(), descriptors


def _own_copy(handle: int, parent: int) -> int:
    if sys.platform == "win32":
        import _winapi

        process = _winapi.OpenProcess(_winapi.PROCESS_DUP_HANDLE, False, parent)
        try:
            return reduction.duplicate(handle, source_process=process)
        finally:
            _winapi.CloseHandle(process)
    else:
        return _descriptors.pop(0)


def main(requests: str, replies: str, slot_name: str) -> NoReturn:
    global _requests, _replies
    set_inheritable = getattr(os, "set_handle_inheritable", os.set_inheritable)
    for handle in (requests, replies):
        set_inheritable(int(handle), False)
    pipe = getattr(connection, "PipeConnection", connection.Connection)
    _requests, _replies = pipe(int(requests)), pipe(int(replies))
    os.dup2(2, 1)
    last_call.keep_in(slot_name)
    trace.start()
    _serve()


def _serve() -> NoReturn:
    while True:
        try:
            data = _requests.recv_bytes()
        except (EOFError, OSError):
            os._exit(0)  # Nobody is left to hear how the drivers' exit handlers end.
        count, descriptors = _COUNTS.unpack(data[-_COUNTS.size :])
        _descriptors[:] = [reduction.recv_handle(_requests) for _ in range(descriptors)]
        try:
            *name, calls = pickle.loads(data)
            function = Locator(*name).load()
        except Exception as error:
            for _ in range(count):
                _reply_with_error(error)
        else:
            _answer(function, calls)
            del calls  # They may be all that keeps a driver's object alive.


def _answer(function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> None:
    for arguments in calls:
        last_call.note("")
        try:
            _reply(RETURNED, function(*arguments))
        except Exception as error:
            _reply_with_error(error)


def _reply(kind: int, content: object) -> None:
    """It ends with how much has been printed so far."""
    _replies.send_bytes(pickle.dumps((kind, content, os.fstat(2).st_size)))


def _reply_with_error(error: Exception) -> None:
    copy = None
    # A binding's own class must stay here, or the parent would import the binding.
    if isinstance(error, InteropError) or type(error).__module__ == "builtins":
        with suppress(Exception):
            copy = pickle.loads(pickle.dumps(error))
    _reply(RAISED, (traceback.format_exc(), copy))


def tell(message: object) -> None:
    """Send the parent a message in the middle of a call."""
    _reply(MESSAGE, message)


def serve_from_here() -> NoReturn:
    """Answer the running call with None, and take the later ones without leaving it."""
    _reply(RETURNED, None)
    _serve()


def load(*locators: Locator) -> None:
    for each in locators:
        each.load()


def exit_in_full() -> None:
    """With Python's and the drivers' exit handlers. Unlike `sys.exit`, it unwinds no caller."""
    ctypes.pythonapi.Py_Exit(0)
