"""The log of driver calls that --gpu-trace asks for.

Each line starts with a process's id. A call is written before it is made, and its result on a
line of its own, so that the call which crashed or hung is its process's last line.
"""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from pytest_gpuinterop.base import recording

VARIABLE = "PYTEST_GPUINTEROP_TRACE"  # It tells child processes the file.

_LONGEST_VALUE = 600  # Characters.
_Result = TypeVar("_Result")

is_on = False
_descriptor = -1


def start() -> None:
    """Append to the file that `VARIABLE` names, if any. Call it before the first driver call."""
    global is_on, _descriptor
    if path := os.environ.get(VARIABLE):
        _descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        is_on = True


def send_to(listener: recording.Listener) -> None:
    """Give every call to a listener, in place of the file. Call it before the first of them."""
    global is_on
    is_on, recording.listener = True, listener


def stop() -> None:
    global is_on
    if is_on:
        is_on = False
        os.close(_descriptor)


def heading(text: str) -> None:
    """Say what the calls that follow are for."""
    _write(f"# {text}")


def logged(
    name: str, function: Callable[..., _Result], describe: Callable[[Any], str] = repr
) -> Callable[..., _Result]:
    """`function` with its calls logged under `name`, or itself if there is no trace.

    `describe` puts a binding's own objects into words.
    """
    if recording.listener:
        return partial(recording.listener.call, name, function)
    if not is_on:
        return function
    shown = partial(_shown, describe)

    def call(*arguments: object, **keywords: object) -> _Result:
        before = [*map(shown, arguments)]
        named = (f"{key}={shown(value)}" for key, value in keywords.items())
        _write(f"{name}({', '.join([*before, *named])})")
        try:
            result = function(*arguments, **keywords)
        except Exception as error:
            _write(f"  ! {error}")
            raise
        after = enumerate(zip(before, map(shown, arguments), strict=True), 1)
        outputs = (f", argument {n} is now {new}" for n, (old, new) in after if new != old)
        _write(f"  = {shown(result)}{''.join(outputs)}")
        return result

    return call


def _shown(describe: Callable[[Any], str], value: Any) -> str:
    value = getattr(value, "_obj", value)  # What ctypes.byref points to.
    if hasattr(value, "__array_interface__") and value.ndim:
        text = str(value.tolist()) if value.ndim == 1 and value.size <= 8 else ""
        text = f"<{value.dtype}{list(value.shape)}>{text}"
    elif isinstance(value, ctypes.Array):
        text = repr(value[:_LONGEST_VALUE]).replace("\\x00", "")
    elif isinstance(value, ctypes._SimpleCData):
        text = f"&{value.value!r}"
    else:
        text = describe(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _write(line: str) -> None:
    if is_on and not recording.listener:
        os.write(_descriptor, f"{os.getpid()} {' '.join(line.splitlines())}\n".encode())
