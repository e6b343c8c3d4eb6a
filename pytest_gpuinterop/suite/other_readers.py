"""Telling a wrong read from wrong data, by reading the same object in the API's other ways."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.oracle.diagnosis import Diagnosis, Suspect
from pytest_gpuinterop.suite.contents import LevelContents, WrongData

_RIGHT_READERS: ContextVar[list[Method] | None] = ContextVar("right readers", default=None)


@contextmanager
def asking_other_readers() -> Iterator[list[Method]]:
    """Meanwhile `check_by` tries them. The list gets each that found the right data."""
    found: list[Method] = []
    token = _RIGHT_READERS.set(found)
    try:
        yield found
    finally:
        _RIGHT_READERS.reset(token)


def _reads_right(contents: LevelContents, view: View, method: Method) -> bool:
    try:
        contents.check(view, method)
    except (Mismatch, Refused, Unsupported) as error:
        if is_sticky(error):
            raise
        return False
    return True


def _others(api: Api, view: View, failed: Method) -> Iterator[Method]:
    fmt = view.spec.format
    for method in api.readers:
        sees_less = method.converts or (method.typed and fmt.has_stencil)
        is_ordinary = not (method is failed or method.extra or sees_less)
        if is_ordinary and method.reaches(fmt, view.spec.target):
            yield method


def _of_the_reader(wrong: WrongData, failed: str, right: str) -> Diagnosis:
    if wrong.cause in (Cause.LOST_WRITE, Cause.STALE):
        sentence = f"the data arrived, and {failed} returns an old copy ({right} reads it right)"
        return replace(wrong.diagnosis, cause=Cause.OLD_COPY, sentence=sentence)
    return wrong.reworded(f"{{}}; the data arrived, and {right} reads it right").diagnosis


def check_by(
    api: Api, method: Method, contents: LevelContents, view: View, suspects: Sequence[Suspect] = ()
) -> None:
    """`contents.check`, which can say that only this reader is wrong."""
    try:
        contents.check(view, method, suspects)
    except WrongData as wrong:
        found = _RIGHT_READERS.get()
        # Data that the same reader gets at a second try was only late.
        if found is None or _reads_right(contents, view, method):
            raise
        for other in _others(api, view, method):
            if _reads_right(contents, view, other):
                found.append(other)
                names = (f"{api.prefix}.{each.name}" for each in (method, other))
                explain = partial(_of_the_reader, wrong, *names)
                raise WrongData(explain, wrong.card_pictures) from None
        raise
