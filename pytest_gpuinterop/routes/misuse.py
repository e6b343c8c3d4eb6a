"""Checking the error that a specification promises for a wrong call."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch


@contextmanager
def expect_error(doing: str, *promised: str) -> Iterator[None]:
    """The block must raise a `DriverError` with one of the promised names."""
    got = "success"
    recording.note("tolerating", True)
    try:
        yield
    except DriverError as error:
        got = error.name
    recording.note("misused", doing, promised, got)
    if got not in promised:
        raise Mismatch(Cause.WRONG_ERROR_CODE, f"{doing} gave {got}, not {' or '.join(promised)}")


@dataclass(frozen=True)
class Misuse:
    """One wrong call, and the errors that it may give. It is the function of its scenario."""

    name: str
    doing: str
    errors: str  # Their names, between spaces.
    subject: Callable[[Any, ExitStack], Any]  # From the open route. Its calls are all valid.
    attempt: Callable[[Any], object] = lambda call: call()  # It gets the subject.

    def __call__(self, route: object) -> None:
        with ExitStack() as cleanup:
            subject = self.subject(route, cleanup)
            with expect_error(self.doing, *self.errors.split()):
                self.attempt(subject)


def misuses(*rows: Misuse) -> dict[str, Misuse]:
    """For a route's `scenarios`."""
    return {f"misuse.{row.name}": row for row in rows}
