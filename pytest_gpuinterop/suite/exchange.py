"""The one exchange behind every format case: share, write, hand over, read, judge."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol, TypeVar

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Mismatch, Unsupported
from pytest_gpuinterop.oracle.diagnosis import Suspect
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared
from pytest_gpuinterop.suite.case import Case, End, first_method
from pytest_gpuinterop.suite.contents import WrongData
from pytest_gpuinterop.suite.mip_level import MipLevel
from pytest_gpuinterop.suite.variants import PARTIAL, PREFILLED, REUSED

REUSED_ROUNDS = 3


class _Closable(Protocol):
    """A view, or a shared resource."""

    def close(self) -> None: ...


_Resource = TypeVar("_Resource", bound=_Closable)


@contextmanager
def owning(resource: _Resource) -> Iterator[_Resource]:
    """Close it afterwards. A failure to close does not hide an earlier failure."""
    try:
        yield resource
    except Unsupported:  # No failure, so it must not hide one.
        resource.close()
        raise
    except BaseException:
        with suppress(DriverError):
            resource.close()
        raise
    resource.close()


def plainest(methods: tuple[Method, ...], spec: Spec) -> Method:
    method = first_method(methods, spec)
    if method is None:
        raise Unsupported(f"no method reaches {spec.format} {spec.target}")
    return method


def fill_levels(view: View, method: Method, seed: int) -> list[MipLevel]:
    """Give every level a pattern of its own, so that a lost or a stray write shows."""
    levels = [MipLevel(view, number, seed) for number in range(view.spec.levels)]
    for level in levels:
        level.write(view, method)
    return levels


class Exchange:
    """A shared resource and what it should hold."""

    def __init__(
        self,
        route: BaseRoute,
        shared: BaseShared,
        levels: list[MipLevel],
        sync: str = "",
        exacting: bool = False,
    ) -> None:
        self.shared = shared
        self.spec = shared.home.spec
        self.level = levels[self.spec.level]
        self._other_levels = [level for level in levels if level is not self.level]
        self._home = route.home
        self._sync = sync
        self._exacting = exacting  # Whether a flaw in the peer's description fails it.

    @classmethod
    def filled(
        cls, route: BaseRoute, shared: BaseShared, seed: int, sync: str = "", exacting: bool = False
    ) -> "Exchange":
        filler = plainest(route.home.writers, shared.home.spec)
        return cls(route, shared, fill_levels(shared.home, filler, seed), sync, exacting)

    @contextmanager
    def held_by(self, end: End) -> Iterator[View]:
        if end.at_home:
            yield self.shared.home
        else:
            with self.shared.acquired(self._sync) as view:
                if view.flaw and self._exacting:
                    raise Mismatch(Cause.WRONG_DESCRIPTOR, view.flaw)
                yield view

    def write(self, writer: End) -> None:
        with self.held_by(writer) as view:
            self.level.write(view, writer.method, self.spec.variant == PARTIAL)

    def check(self, reader: End, suspects: Sequence[Suspect] = ()) -> None:
        levels = [
            other.as_suspect(Cause.OTHER_LEVEL, f"the data of level {other.number} was read")
            for other in self._other_levels
        ]
        try:
            with self.held_by(reader) as view:
                self.level.check(view, reader.method, [*levels, *suspects])
        except WrongData as wrong:
            # A write that is missing here may have gone to another level.
            stray = self._damage_to_other_levels()
            raise stray if stray and stray.cause is Cause.OTHER_LEVEL else wrong from None
        if stray := self._damage_to_other_levels():
            raise stray

    def _damage_to_other_levels(self) -> WrongData | None:
        for other in self._other_levels:
            sentence = f"it holds the data of level {self.level.number}"
            written = self.level.as_suspect(Cause.OTHER_LEVEL, sentence)
            try:
                other.check(self.shared.home, plainest(self._home.readers, self.spec), [written])
            except WrongData as wrong:
                cause = wrong.cause if wrong.cause is Cause.OTHER_LEVEL else Cause.OVERWRITTEN
                sentence = f"level {other.number}, which was not shared, changed: {wrong}"
                return wrong.reworded(sentence, cause)
        return None


def judges_description(case: Case) -> bool:
    """One case of each resource does, so that a wrong detail leaves the others testing data."""
    spec, writer, reader = case.spec, case.writer, case.reader
    return (
        not case.scenario
        and (writer.at_home or spec.access is Access.WRITE_ONLY)
        and writer.method is first_method(writer.api.writers, spec)
        and reader.method is first_method(reader.api.readers, spec)
    )


def run_exchange(route: BaseRoute, case: Case, seed: int) -> None:
    """Pass by returning. The writer never reads, since that could hide missing synchronisation."""
    spec, exacting = case.spec, judges_description(case)
    if spec.variant == PREFILLED:
        levels: list[MipLevel] = []
        shared = route.share(
            spec, lambda view: levels.extend(fill_levels(view, case.writer.method, seed))
        )
        with owning(shared):
            Exchange(route, shared, levels, case.sync, exacting).check(case.reader)
        return
    with owning(route.share(spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync, exacting)
        for _ in range(REUSED_ROUNDS if spec.variant == REUSED else 1):
            exchange.write(case.writer)
            exchange.check(case.reader)
