"""The one exchange behind every format case: share, write, hand over, read, judge."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.oracle.diagnosis import Diagnosis, Suspect
from pytest_gpuinterop.oracle.patterns import Pattern
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared
from pytest_gpuinterop.suite.case import Case, End, first_method
from pytest_gpuinterop.suite.contents import (
    LevelContents,
    Part,
    WrongData,
    contents_of,
    middle_of,
    reworded,
    speck_of,
)
from pytest_gpuinterop.suite.other_readers import check_by
from pytest_gpuinterop.suite.variants import (
    BLOCKS,
    CLEARED,
    CLEARS,
    GRADIENT,
    PARTIAL,
    PREFILLED,
    REUSED,
)

REUSED_ROUNDS = 3

_LOOKS = {BLOCKS: patterns.blocks, GRADIENT: patterns.gradient}
_COMMONEST_MIXES = (0b1000, 0b0111, 0b0000, 0b1111)  # Black and white, opaque or not.


class Write(NamedTuple):
    """The arguments of `Contents.write`, after the view."""

    method: Method
    where: Part | None = None
    look: Pattern | None = None


class Round(NamedTuple):
    """The writes before one read, and how to word what is then wrong."""

    writes: list[Write]
    wording: str = "{}"


def _clear(case: Case, mix: int, *then: Write) -> Round:
    colour = ", ".join(str(mix >> n & 1) for n in range(case.spec.format.typed_channels))
    wording = f"after a clear to ({colour}){' and a small write' if then else ''}, {{}}"
    return Round([Write(case.writer.method, None, patterns.zeros_and_ones(mix)), *then], wording)


def rounds_of(case: Case) -> list[Round]:
    spec, method = case.spec, case.writer.method
    if spec.variant == CLEARS:
        # Zeros come last: a new object may hold them already.
        return [_clear(case, mix) for mix in reversed(range(2**spec.format.typed_channels))]
    if spec.variant == CLEARED:
        usable = [it for it in case.writer.api.writers if it.reaches(spec.format, spec.target)]
        small = Write(next((it for it in usable if it.draws), usable[0]), speck_of)
        return [_clear(case, mix, small) for mix in _COMMONEST_MIXES]
    if spec.variant == PARTIAL and case.reader.method.constant:
        raise Unsupported(f"{case.reader} reads only one colour, and a partial write leaves more")
    where = middle_of if spec.variant == PARTIAL and method.partial else None
    look = patterns.flat if case.reader.method.constant else _LOOKS.get(spec.variant)
    return [Round([Write(method, where, look)])] * (REUSED_ROUNDS if spec.variant == REUSED else 1)


class _Closable(Protocol):
    """A view, or a shared resource."""

    def close(self) -> None: ...


_Resource = TypeVar("_Resource", bound=_Closable)


class owning(Generic[_Resource]):
    """A `with` block that closes a resource. A failure to close does not hide an earlier one."""

    def __init__(self, resource: _Resource) -> None:
        self._resource = resource

    def __enter__(self) -> _Resource:
        return self._resource

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._resource.close()
        except DriverError:
            if error is None or isinstance(error, Unsupported):  # That one is no failure.
                raise


def plainest(methods: tuple[Method, ...], spec: Spec) -> Method:
    method = first_method(methods, spec.format, spec.target)
    if method is None:
        raise Unsupported(f"no method reaches {spec.format} {spec.target}")
    return method


def fill_levels(
    view: View, method: Method, seed: int, background: bool = False
) -> list[LevelContents]:
    """Give every level a pattern of its own, so that a lost or a stray write shows.

    `background` says that the shared level will be wholly overwritten.
    """
    levels = []
    for level in range(view.spec.levels):
        levels.append(contents_of(view, level, seed, background and level == view.spec.level))
        levels[-1].write(view, method)
    return levels


def write_and_read_alone(
    view: View, seed: int, filler: Method, rounds: Iterable[Sequence[Write]], reader: Method
) -> None:
    """The exchange within one API, on an object that is not shared. Each round ends in a read."""
    contents = contents_of(view, view.spec.level, seed)
    contents.write(view, filler)
    for writes in rounds:
        for each in writes:
            contents.write(view, *each)
        contents.check(view, reader)


class Exchange:
    """A shared resource and what it should hold."""

    def __init__(
        self, route: BaseRoute, shared: BaseShared, levels: list[LevelContents], sync: str = ""
    ) -> None:
        self.shared = shared
        self.home = shared.home
        self.spec = self.home.spec
        self.exacting = False  # Whether a flaw in the peer's description fails it.
        self.contents = levels[self.spec.level]
        self._other_levels = levels[: self.spec.level] + levels[self.spec.level + 1 :]
        self._home_api = route.home
        self._sync = sync

    @classmethod
    def filled(
        cls,
        route: BaseRoute,
        shared: BaseShared,
        seed: int,
        sync: str = "",
        background: bool = False,
    ) -> "Exchange":
        view = shared.home
        levels = fill_levels(view, plainest(route.home.writers, view.spec), seed, background)
        return cls(route, shared, levels, sync)

    def held_by(self, end: End) -> AbstractContextManager[View]:
        return nullcontext(self.home) if end.at_home else self.shared.acquired(self._sync)

    def write(self, writer: End, writes: Sequence[Write]) -> None:
        with self.held_by(writer) as view:
            self._judge_description(view)
            for each in writes:
                self.contents.write(view, *each)

    def check(self, reader: End, suspects: Sequence[Suspect] = ()) -> None:
        levels = [
            other.as_suspect(Cause.OTHER_LEVEL, f"the data of level {other.level} was read")
            for other in self._other_levels
        ]
        try:
            with self.held_by(reader) as view:
                self._judge_description(view)
                check_by(reader.api, reader.method, self.contents, view, [*levels, *suspects])
        except WrongData as wrong:
            if stray := self._damage_to_other_levels():
                raise WrongData(partial(_likelier, wrong, stray), wrong.card_pictures) from None
            raise
        if stray := self._damage_to_other_levels():
            raise stray

    def _judge_description(self, view: View) -> None:
        if self.exacting and view.flaw and view is not self.home:
            raise Mismatch(Cause.WRONG_DESCRIPTOR, view.flaw)

    def _damage_to_other_levels(self) -> WrongData | None:
        for other in self._other_levels:
            sentence = f"it holds the data of level {self.spec.level}"
            written = self.contents.as_suspect(Cause.OTHER_LEVEL, sentence)
            try:
                other.check(self.home, plainest(self._home_api.readers, self.spec), [written])
            except WrongData as wrong:
                return WrongData(partial(_as_damage, wrong, other.level), wrong.card_pictures)
        return None


def _as_damage(wrong: WrongData, level: int) -> Diagnosis:
    cause = Cause.OTHER_LEVEL if wrong.cause is Cause.OTHER_LEVEL else Cause.OVERWRITTEN
    return wrong.reworded(f"level {level}, which was not shared, changed: {{}}", cause).diagnosis


def _likelier(wrong: WrongData, stray: WrongData) -> Diagnosis:
    """A write that is missing from the shared level may have gone to another."""
    return (stray if stray.cause is Cause.OTHER_LEVEL else wrong).diagnosis


def judges_description(case: Case) -> bool:
    """One case of each resource does, so that a wrong detail leaves the others testing data."""
    spec, writer, reader = case.spec, case.writer, case.reader
    return (
        not case.scenario
        and (writer.at_home or spec.access is Access.WRITE_ONLY)
        and writer.method is first_method(writer.api.writers, spec.format, spec.target)
        and reader.method is first_method(reader.api.readers, spec.format, spec.target)
    )


def run_exchange(route: BaseRoute, case: Case, seed: int) -> None:
    """Pass by returning. The writer never reads, since that could hide missing synchronisation."""
    spec = case.spec
    if spec.variant == PREFILLED:
        levels: list[LevelContents] = []
        shared = route.share(
            spec, lambda view: levels.extend(fill_levels(view, case.writer.method, seed))
        )
        with owning(shared):
            exchange = Exchange(route, shared, levels, case.sync)
            exchange.exacting = judges_description(case)
            exchange.check(case.reader)
        return
    # A typed write leaves stencil as it was, so there the first pattern is judged too.
    overwritten = spec.variant != PARTIAL and not spec.format.has_stencil
    with owning(route.share(spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync, overwritten)
        exchange.exacting = judges_description(case)
        for writes, wording in rounds_of(case):
            exchange.write(case.writer, writes)
            try:
                exchange.check(case.reader)
            except WrongData as wrong:
                raise wrong.reworded(wording) from None


def run_with_modifiers(route: BaseRoute, case: Case, seed: int, passed: list[str]) -> None:
    """Run the exchange with the usual modifier, or with each. Those of each that pass are added.

    Modifiers differ from GPU to GPU, so no id can name one.
    """
    modifiers = list(route.modifiers(case.spec).items())
    if not modifiers:
        run_exchange(route, case, seed)
        return
    failures: dict[str, Mismatch | Refused] = {}
    declines: list[Unsupported] = []
    for name, modifier in modifiers if case.spec.each_modifier else modifiers[:1]:
        if case.spec.each_modifier:
            print(f"with the modifier {name}", file=sys.stderr)  # A crash's details then name it.
        try:
            run_exchange(route, case._replace(spec=replace(case.spec, modifier=modifier)), seed)
        except (Mismatch, Refused) as error:
            failures[name] = error
            if is_sticky(error):
                break
        except Unsupported as error:
            if is_sticky(error):
                raise
            declines.append(error)
        else:
            if case.spec.each_modifier:
                passed.append(name)
    if failures:
        (first, failure), *others = failures.items()
        also = f"; it fails with {', '.join(name for name, _ in others)} too" if others else ""
        raise reworded(failure, f"with the modifier {first}, {{}}{also}")
    if declines and not passed:
        raise declines[0]
