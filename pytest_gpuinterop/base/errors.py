"""What a side or a route raises to say something about a driver.

Any other exception is a fault in this product, and gives the status `error`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause


class InteropError(Exception):
    """The base of the exceptions below. Each can be pickled, to come from another process."""

    sticky = False  # The process cannot use this driver again.

    def __reduce__(self) -> tuple[Any, ...]:
        # The errors that led to it stay behind, so it takes over what they mean.
        state = {**vars(self), "args": self.args, "sticky": is_sticky(self)}
        return _blank, (type(self),), state


def _blank(kind: type[InteropError]) -> InteropError:
    return kind.__new__(kind)


class Unavailable(InteropError):
    """The error for a whole route, API or window system that cannot be used here.

    With the cause `REFUSED`, a driver broke its word, and that fails the run.
    """

    def __init__(self, reason: str, remedy: str, cause: Cause = Cause.NO_CONTEXT) -> None:
        super().__init__(f"{reason}. {remedy}.")
        self.reason = reason
        self.remedy = remedy
        self.cause = cause


def on_linux(advice: str) -> str:
    """A part of a remedy that is left out on other systems."""
    return advice if sys.platform == "linux" else ""


def debian_packages(names: str) -> str:
    return on_linux(f" (Debian: apt-get install {names})")


class Unsupported(InteropError):
    """The error for something optional that was declined."""


class Refused(InteropError):
    """The error for declining what the specification requires, or what the driver claims."""


class DriverError(Refused):
    """A driver call's failure: a refusal, unless a route knows that the request was optional."""

    def __init__(self, call: str, code: int, name: str, *, sticky: bool = False) -> None:
        super().__init__(f"{call} failed with {name} ({code})")
        self.call = call
        self.code = code
        self.name = name
        self.sticky = sticky
        recording.note("failed", self)


class Crashed(DriverError):
    """The error for a second process that held a driver and has died."""

    def __init__(self, call: str, ending: str) -> None:
        super().__init__(call, 0, ending, sticky=True)
        self.args = (f"the other process {ending}; its last driver call was {call}",)


def is_sticky(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, left the driver unusable."""
    while error is not None:
        if isinstance(error, InteropError) and error.sticky:
            return True
        error = error.__context__
    return False


@contextmanager
def may_decline(optional: str) -> Iterator[None]:
    """Around a request that nothing requires and that has no plainer form: any error declines."""
    recording.note("declinable", True)
    try:
        yield
    except DriverError as error:
        if error.sticky:
            raise
        raise Unsupported(f"nothing requires {optional}, and {error}") from None
    finally:
        recording.note("declinable", False)


class Mismatch(InteropError):
    """A promise that a driver broke: wrong data, a wrong descriptor, a leak, a wrong error code."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class ContextLost(Mismatch):
    """The error for a context that ended undestroyed, whose process is of no more use."""

    sticky = True

    def __init__(self, message: str) -> None:
        super().__init__(Cause.CONTEXT_LOST, message)


class BadInput(Exception):
    """The error for a wrong option or file. Its message is complete without a traceback."""
