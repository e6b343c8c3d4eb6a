"""Where a run tells the writer of a reproducer what it does. Without one, nothing happens here.

Driver calls reach the listener through `trace.logged`. The rest is said with `note` and `step`,
each under the name of a method of `repro.recorded.recorder.CallRecorder`, or of an API's dialect.
"""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, Protocol, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Listener(Protocol):
    """What follows a run."""

    @property
    def peers(self) -> Sequence[str]:
        """The prefixes of those that its cases name. An empty one stands for all."""

    def call(self, name: str, function: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        """Make a driver call."""

    def handler(self, name: str) -> Callable[..., Any] | None:
        """What to call for a note or a step, if it matters now."""


listener: Listener | None = None


def is_wanted(peer: str) -> bool:
    """A reproducer must not open an API that its cases do not use."""
    return not listener or not {peer, ""}.isdisjoint(listener.peers)


def note(name: str, *facts: object) -> None:
    if listener and (handler := listener.handler(name)):
        handler(*facts)


def step(name: str) -> Callable[[_Function], _Function]:
    """Let the listener run the function. Its handler gets it ready to call, and its arguments."""

    def decorate(function: _Function) -> _Function:
        @wraps(function)
        def call(*given: Any, **named: Any) -> Any:
            if listener and (handler := listener.handler(name)):
                return handler(partial(function, *given, **named), *given, **named)
            return function(*given, **named)

        return cast(_Function, call)

    return decorate
