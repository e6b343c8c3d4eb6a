"""Running one route's cases, and finding out what it means when one ends its child."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, islice, takewhile

from pytest_gpuinterop.base.child import ChildDied, ChildRaised
from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.case_queue import CaseQueue, Recover
from pytest_gpuinterop.runner.explorer import Explorer
from pytest_gpuinterop.runner.hangs import Hangs
from pytest_gpuinterop.runner.route_process import RouteLost, RouteProcess
from pytest_gpuinterop.suite.blame import blame_of, control_apis
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.variants import HUGE
from pytest_gpuinterop.suite.verdict import INTERMITTENT

_TRAITS_OF_A_PLAIN_CASE = 4


def canaries(
    route_class: type[BaseRoute], dead: Iterable[Case], allowed: Callable[[str], bool]
) -> Iterator[Case]:
    """Cases, each as unlike the dead ones and the earlier canaries as the matrix permits."""
    dead = list(dead)
    seen = Counter(trait for case in dead for trait in _traits(case))
    # The smoke level comes first, since its formats are those that every driver has.
    matrix = {case.id: case for level in ("smoke", "default") for case in cases(route_class, level)}
    for case in dead:
        matrix.pop(case.id, None)
    left = {
        case_id: traits
        for case_id, case in matrix.items()
        if len(traits := _traits(case)) == _TRAITS_OF_A_PLAIN_CASE and allowed(case_id)
    }
    while left:
        chosen = min(left, key=lambda case_id: sum(seen[trait] for trait in left[case_id]))
        seen.update(left.pop(chosen))
        yield matrix[chosen]


def _traits(case: Case) -> list[tuple[int, str]]:
    """The format, target, writer, reader and variant, as far as the case has them."""
    return list(enumerate(case.id.replace("-to-", "/").split("/")[1:]))


_MOST_REPLAYS = 24
_GROWTH = 8


def fewest_needed(
    earlier: list[str], dies_after: Callable[[list[str]], bool], seconds: float
) -> list[str]:
    """As few of `earlier` as could be found in the time. Empty if no replay died."""
    deadline, replays = time.monotonic() + seconds, iter(range(_MOST_REPLAYS))

    def dies(cases: list[str]) -> bool:
        in_budget = next(replays, None) is not None and time.monotonic() < deadline
        return in_budget and dies_after(cases)

    length = 1  # The latest cases are the likeliest, and the quickest to try.
    while not dies(needed := earlier[-length:]):
        if length >= len(earlier):
            return []
        length *= _GROWTH
    chunk = len(needed)
    while chunk > 1:
        chunk = -(-chunk // 2)
        for start in reversed(range(0, len(needed), chunk)):
            fewer = needed[:start] + needed[start + chunk :]
            if fewer and dies(fewer):
                needed = fewer
    return needed


_DEATHS_BEFORE_CANARIES = 3
_DEAD_CANARIES = 3
_MOST_CANARIES = 30
_MOST_SEARCHES = 3  # For the cases that lead to a crash. Each may take a time limit.
_PREDECESSORS_SHOWN = 5


class RouteRunner:
    """The runner of one route's cases, in one child or two. pytest cannot keep up with more.

    When a case ends its child, it finds out whether the case alone does so, whose fault that is,
    and whether the driver can do anything at all. `allowed` says which cases it may try for that.
    """

    def __init__(
        self,
        new_process: Callable[[], RouteProcess],
        seed: int,
        allowed: Callable[[str], bool],
        hangs: Hangs,
        recover: Recover,
    ) -> None:
        self.process = new_process()
        self._new_queue: Callable[[], CaseQueue] = lambda: CaseQueue(new_process(), seed, recover)
        self._first, self._second = CaseQueue(self.process, seed, recover), self._new_queue()
        self._of_second: set[str] = set()
        self._queue = self._first  # That of the case in hand.
        self._allowed = allowed
        self._hangs = hangs
        self._deaths: list[Case] = []  # Since the driver last lived through real work.
        self._survivor: Case | None = None
        self._searches = 0

    def start_on(self, cases: Sequence[Case], *, divide: bool) -> None:
        """Start on the open route's cases, in the order in which `run` will ask for them.

        Huge cases wait until pytest is near, and stay with one child: two could use up the memory.
        """
        theirs = _every_other_group(cases) if divide else []
        self._of_second = set(theirs)
        ours = (case for case in cases if case.id not in self._of_second)
        self._first.send([case.id for case in takewhile(_is_modest, ours)])
        if theirs:
            self._second.process.record = self.process.record
            try:
                self._second.send(theirs)
            except RouteLost:  # The driver may serve only one process at a time.
                self._of_second.clear()
                self._first.discard()

    def run(self, case: Case, upcoming: Callable[[], Iterable[str]], timeout: float) -> CaseRecord:
        """`upcoming` gives the ids that will probably be asked for next. Raises `RouteLost`."""
        queue = self._queue = self._queue_for(case.id)
        limit = self._hangs.limit_for(case, timeout)
        try:
            if len(self._deaths) >= _DEATHS_BEFORE_CANARIES:
                self._check_for_life(timeout)
            verdict = queue.run(case.id, limit, lambda: filter(self._is_for_this_child, upcoming()))
            if verdict.status == "timeout" and limit < timeout:
                verdict.diagnosis = (
                    f"{verdict.diagnosis}; its limit was short, as cases like it hung"
                )
            elif _is_fatal(verdict) and not verdict.kernel_log:  # That has run alone already.
                verdict = self._try_alone(case, verdict, timeout)
            self._take_note(case, verdict, timeout)
        except BaseException:
            self.discard()  # The children's answers may be out of step with their queues now.
            raise
        return verdict

    def run_with(self, case: Case, timeout: float, seed: int) -> CaseRecord:
        """`run`, with another seed and nothing sent ahead."""
        usual, self._first.seed = self._first.seed, seed
        try:
            return self.run(case, tuple, timeout)
        finally:
            self._first.seed = usual

    def rerun(self, cases: Iterable[tuple[Case, float]]) -> dict[str, str]:
        """The statuses of a second run in a fresh child, as far as that can be afforded."""
        self.discard()
        self._queue = self._first
        statuses: dict[str, str] = {}
        with suppress(RouteLost):  # The first results stand.
            for case, timeout in cases:
                limits_needed = 1 if case.id in self._hangs.ids else 0
                if self._hangs.spare_limits >= limits_needed:
                    statuses[case.id] = self._run_again(case, timeout).status
        return statuses

    def explorer(self, timeout: float) -> "closing[Explorer]":
        """For a `with` block. The route is open, and is a `SequencedRoute`."""
        queue, route = self._new_queue(), self.process.route_class
        assert issubclass(route, SequencedRoute)
        queue.process.record = self.process.record
        return closing(Explorer(queue, route, timeout, self._allowed))

    def close(self) -> str | None:
        """End the children, and say what went wrong in a teardown, if anything."""
        first, second = self._first.close(), self._second.close()
        return first or second

    def discard(self) -> None:
        """End the children at once."""
        self._first.discard()
        self._second.discard()

    def _queue_for(self, case_id: str) -> CaseQueue:
        return self._second if case_id in self._of_second else self._first

    def _run_again(self, case: Case, timeout: float) -> CaseRecord:
        verdict = self._queue.run(case.id, timeout)
        self._hangs.spare_limits -= verdict.status == "timeout"
        return verdict

    def _is_for_this_child(self, case_id: str) -> bool:
        return self._queue_for(case_id) is self._queue

    def _take_note(self, case: Case, verdict: CaseRecord, timeout: float) -> None:
        if verdict.status == "timeout":
            self._hangs.note_hang(case)
        if verdict.sticky and verdict.status != "pass":
            self._deaths.append(case)
            if verdict.blame is None and verdict.status != "error":
                verdict.blame = self._blame(case, timeout)
        elif verdict.status in ("pass", "mismatch"):
            self._deaths.clear()
            self._survivor = case
            self._hangs.note_finished(case, verdict.seconds)

    def _try_alone(self, case: Case, death: CaseRecord, timeout: float) -> CaseRecord:
        """The verdict on a case that ended its child, which earlier cases may have damaged."""
        earlier, hung = self._queue.before_death, death.status == "timeout"
        if hung and not (earlier and self._hangs.spare_limits > 0):
            return death
        try:
            alone = self._run_again(case, timeout)
        except RouteLost:
            return death  # The next case will find that too.
        if _is_fatal(alone) or alone.status == "error":
            return death
        if not earlier:
            death.diagnosis = f"{death.diagnosis}; {INTERMITTENT}"
            return death
        alone.death_after_others = death.diagnosis
        alone.details += [f"it had died after {each}" for each in earlier[-_PREDECESSORS_SHOWN:]]
        if not hung and self._searches < _MOST_SEARCHES:
            self._searches += 1
            alone.led_by = fewest_needed(earlier, partial(self._dies_after, case, timeout), timeout)
        return alone

    def _dies_after(self, case: Case, timeout: float, earlier: list[str]) -> bool:
        self._queue.discard()
        try:
            self._queue.send([*earlier, case.id])
            while self._queue.waiting:
                if _is_fatal(verdict := self._queue.receive(timeout)):
                    return verdict.status != "timeout"
        except RouteLost:
            pass
        finally:
            self._queue.discard()
        return False

    def _blame(self, case: Case, timeout: float) -> str:
        passed: dict[str, bool | None] = dict.fromkeys(control_apis(case))
        for api in passed:
            if self._hangs.spare_limits <= 0:
                break
            try:
                child = self._queue.process.child()
                passed[api] = child.call(
                    route_calls.control, case.id, api, self._queue.seed, timeout, timeout=timeout
                )
            except ChildDied as death:
                passed[api] = False
                self._hangs.spare_limits -= death.hung
            except (ChildRaised, RouteLost):
                break
            if passed[api] is False:
                self._queue.discard()  # It may have met the sticky error again.
        return blame_of(passed)

    def _check_for_life(self, timeout: float) -> None:
        """Raise `RouteLost` if cases from elsewhere in the matrix die too."""
        dead, self._deaths = self._deaths, []
        if self._survivor and not self._queue.run(self._survivor.id, timeout).sticky:
            return
        dead_canaries = 0
        for canary in islice(
            canaries(self.process.route_class, dead, self._allowed), _MOST_CANARIES
        ):
            verdict = self._queue.run(canary.id, timeout)
            if verdict.status in ("pass", "mismatch") and not verdict.sticky:
                self._survivor = canary
                return
            dead_canaries += verdict.sticky
            if dead_canaries == _DEAD_CANARIES:
                raise RouteLost(
                    f"the driver crashed or hung on {len(dead)} cases in a row, "
                    f"and then on {dead_canaries} others that are unlike them"
                )


def _is_fatal(verdict: CaseRecord) -> bool:
    return verdict.sticky and verdict.status not in ("pass", "error")


def _is_modest(case: Case) -> bool:
    return case.spec.variant != HUGE


def _every_other_group(cases: Iterable[Case]) -> list[str]:
    """Cases of one format and target stay together, since they use the same shaders."""
    groups = groupby(filter(_is_modest, cases), lambda case: (case.format, case.target))
    return [case.id for number, (_, group) in enumerate(groups) if number % 2 for case in group]
