"""The one exchange behind every format case: share, write, hand over, read, judge."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol, TypeVar

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.resource import Access, Box, Spec
from pytest_gpuinterop.apis.side import Method, View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Mismatch, Unsupported
from pytest_gpuinterop.oracle.diagnosis import Suspect
from pytest_gpuinterop.routes.route import Route, Shared
from pytest_gpuinterop.suite.case import Case, End, first_method
from pytest_gpuinterop.suite.contents import Contents, WrongData
from pytest_gpuinterop.suite.variants import PARTIAL, PREFILLED, REUSED

REUSED_ROUNDS = 3


class _Closable(Protocol):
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


def part_to_write(spec: Spec) -> Box | None:
    """For the partial variant, a box that touches no edge, and is not centred."""
    if spec.variant != PARTIAL:
        return None
    whole = spec.box()
    lengths = (whole.width, whole.height, whole.depth)
    origin = [max(1, length // 4) if length > 2 else 0 for length in lengths]
    return Box(whole.level, *origin, *(max(1, length // 2) for length in lengths))


def fill_levels(view: View, method: Method, seed: int) -> list[Contents]:
    """Give every level a pattern of its own, so that a lost or a stray write shows."""
    spec = view.spec
    levels = [Contents(view.format, spec.box(level), seed) for level in range(spec.levels)]
    for contents in levels:
        contents.write(view, method)
    return levels


class Exchange:
    """A shared resource and what it should hold."""

    def __init__(
        self, shared: Shared, levels: list[Contents], sync: str = "", exacting: bool = False
    ) -> None:
        self.shared = shared
        self.spec = shared.gl.spec
        self.contents = levels[self.spec.level]
        self._other_levels = [contents for contents in levels if contents is not self.contents]
        self._sync = sync
        self._exacting = exacting  # Whether a flaw in the other API's description fails it.

    @classmethod
    def filled(
        cls, shared: Shared, seed: int, sync: str = "", exacting: bool = False
    ) -> "Exchange":
        levels = fill_levels(shared.gl, plainest(GL.writers, shared.gl.spec), seed)
        return cls(shared, levels, sync, exacting)

    @contextmanager
    def held_by(self, end: End) -> Iterator[View]:
        if end.is_gl:
            yield self.shared.gl
        else:
            with self.shared.acquired(self._sync) as view:
                if view.flaw and self._exacting:
                    raise Mismatch(Cause.WRONG_DESCRIPTOR, view.flaw)
                yield view

    def write(self, writer: End) -> None:
        with self.held_by(writer) as view:
            self.contents.write(view, writer.method, part_to_write(self.spec))

    def check(self, reader: End, suspects: Sequence[Suspect] = ()) -> None:
        levels = [
            other.as_suspect(Cause.OTHER_LEVEL, f"the data of level {other.whole.level} was read")
            for other in self._other_levels
        ]
        try:
            with self.held_by(reader) as view:
                self.contents.check(view, reader.method, [*levels, *suspects])
        except WrongData as wrong:
            # A write that is missing here may have gone to another level.
            stray = self._damage_to_other_levels()
            raise stray if stray and stray.cause is Cause.OTHER_LEVEL else wrong from None
        if stray := self._damage_to_other_levels():
            raise stray

    def _damage_to_other_levels(self) -> WrongData | None:
        level = self.spec.level
        written = self.contents.as_suspect(Cause.OTHER_LEVEL, f"it holds the data of level {level}")
        for other in self._other_levels:
            try:
                other.check(self.shared.gl, plainest(GL.readers, self.spec), [written])
            except WrongData as wrong:
                found = wrong.diagnosis
                found.sentence = (
                    f"level {other.whole.level}, which was not shared, changed: {wrong}"
                )
                if found.cause is not Cause.OTHER_LEVEL:
                    found.cause = Cause.OVERWRITTEN
                return WrongData(found)
        return None


def judges_description(case: Case) -> bool:
    """One case of each resource does, so that a wrong detail leaves the others testing data."""
    spec, writer, reader = case.spec, case.writer, case.reader
    return (
        not case.scenario
        and (writer.is_gl or spec.access is Access.WRITE_ONLY)
        and writer.method is first_method(writer.api.writers, spec)
        and reader.method is first_method(reader.api.readers, spec)
    )


def run_exchange(route: Route, case: Case, seed: int) -> None:
    """Pass by returning. The writer never reads, since that could hide missing synchronisation."""
    spec, exacting = case.spec, judges_description(case)
    if spec.variant == PREFILLED:
        levels: list[Contents] = []
        shared = route.share(
            spec, lambda view: levels.extend(fill_levels(view, case.writer.method, seed))
        )
        with owning(shared):
            Exchange(shared, levels, case.sync, exacting).check(case.reader)
        return
    with owning(route.share(spec)) as shared:
        exchange = Exchange.filled(shared, seed, case.sync, exacting)
        for _ in range(REUSED_ROUNDS if spec.variant == REUSED else 1):
            exchange.write(case.writer)
            exchange.check(case.reader)
