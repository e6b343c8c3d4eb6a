"""Dividing one route's cases between children, which only a software driver gains from."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, takewhile

from pytest_gpuinterop.isolation.route_process import RouteLost
from pytest_gpuinterop.isolation.route_runner import RouteRunner
from pytest_gpuinterop.records import CaseRecord
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.variants import HUGE


class Crew:
    """A route's first runner, and perhaps a second. pytest cannot keep up with more."""

    def __init__(self, first: RouteRunner, second: RouteRunner) -> None:
        self.first = first
        self._second = second
        self._of_second: set[str] = set()

    def start_on(self, cases: Sequence[Case], *, divide: bool) -> None:
        """Start on the open route's cases, in the order in which `verdict` will ask for them.

        Huge cases wait until pytest is near, and stay with one child: two could use up the memory.
        """
        theirs = _every_other_group(cases) if divide else []
        self._of_second = set(theirs)
        ours = (case for case in cases if case.id not in self._of_second)
        self.first.send([case.id for case in takewhile(_is_modest, ours)])
        if theirs:
            self._second.host.identity = self.first.host.identity
            try:
                self._second.send(theirs)
            except RouteLost:  # The driver may serve only one process at a time.
                self._of_second.clear()
                self.first.discard()

    def verdict(
        self, case: Case, upcoming: Callable[[], Iterable[str]], timeout: float
    ) -> CaseRecord:
        """Raises `RouteLost`."""
        second = case.id in self._of_second

        def upcoming_there() -> list[str]:
            return [each for each in upcoming() if (each in self._of_second) == second]

        try:
            return (self._second if second else self.first).verdict(case, upcoming_there, timeout)
        except RouteLost:
            self.discard()
            raise

    def close(self) -> str | None:
        """End the children, and say what went wrong in a teardown, if anything."""
        first, second = self.first.close(), self._second.close()
        return first or second

    def discard(self) -> None:
        self.first.discard()
        self._second.discard()


def _is_modest(case: Case) -> bool:
    return case.spec.variant != HUGE


def _every_other_group(cases: Iterable[Case]) -> list[str]:
    """Cases of one format and target stay together, since they use the same shaders."""
    groups = groupby(filter(_is_modest, cases), lambda case: (case.format, case.target))
    return [case.id for number, (_, group) in enumerate(groups) if number % 2 for case in group]
