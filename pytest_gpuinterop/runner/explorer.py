"""Running sequences that no selection holds: new ones, and shorter forms of one that failed."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from pytest_gpuinterop.base.records import FAILING, CaseRecord
from pytest_gpuinterop.routes.base import SequencedRoute
from pytest_gpuinterop.runner.case_queue import CaseQueue
from pytest_gpuinterop.runner.route_process import RouteLost
from pytest_gpuinterop.suite.sequences.cases import case_of_steps, steps_of, walk_case
from pytest_gpuinterop.suite.sequences.generation import shrunk, walk
from pytest_gpuinterop.suite.sequences.operations import Step
from pytest_gpuinterop.suite.sequences.plan import sentences

_FIRST_WALKS = 10**9
_SECONDS_TO_SHRINK = 60
_HANG_SECONDS = 8  # Enough for any sequence, and short enough to try a few that hang.


class Shortest(NamedTuple):
    """The shortest sequence that was seen to fail in one way."""

    record: CaseRecord
    steps: list[str]  # Numbered sentences.


class Explorer:
    """A child of its own for one route, so that no case's work is lost when a sequence ends it."""

    def __init__(
        self,
        queue: CaseQueue,
        route: type[SequencedRoute],
        timeout: float,
        allowed: Callable[[str], bool],
    ) -> None:
        self._queue, self._route, self._timeout = queue, route, timeout
        self._allowed = allowed
        self.statuses: Counter[str] = Counter()  # Of the walks that `explore` has run.

    def shrink(self, failure: CaseRecord) -> Shortest | None:
        """None if it does not fail alike again."""
        deadline, best = time.monotonic() + _SECONDS_TO_SHRINK, None
        limit = min(self._timeout, _HANG_SECONDS) if failure.status == "timeout" else self._timeout

        def fails(steps: list[Step]) -> bool:
            nonlocal best
            if time.monotonic() > deadline or not self._may_run(steps):
                return False
            record = self._queue.run(case_of_steps(self._route, steps).id, limit)
            if (record.status, record.kind) != (failure.status, failure.kind):
                return False
            numbered = enumerate(sentences(self._route, steps), 1)
            best = Shortest(record, [f"{number}. {sentence}" for number, sentence in numbered])
            return True

        steps = steps_of(self._route, failure.target) or []
        with suppress(RouteLost):  # The driver may serve only one process at a time.
            if failure.status != "error" and fails(steps):
                shrunk(self._route, steps, fails)
        return best

    def explore(self, seconds: float) -> Iterator[Shortest]:
        """Run new walks for so long, and give each failure. Raises `RouteLost`."""
        number = random.SystemRandom().randrange(_FIRST_WALKS)
        self._queue.process.child()  # Opening the route takes none of the time.
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            number += 1
            if not self._may_run(walk(self._route, number)):
                continue
            record = self._queue.run(walk_case(self._route, number).id, self._timeout)
            self.statuses[record.status] += 1
            if record.status in FAILING:
                yield self.shrink(record) or Shortest(record, [])

    def _may_run(self, steps: list[Step]) -> bool:
        return self._allowed(case_of_steps(self._route, steps).id)

    def finish(self) -> str | None:
        """End the child, and say what went wrong in its teardown, if anything."""
        return self._queue.close()

    def close(self) -> None:
        self._queue.discard()
