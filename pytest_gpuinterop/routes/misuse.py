"""Checking the error that a specification promises for a wrong call."""

from collections.abc import Iterator
from contextlib import contextmanager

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
