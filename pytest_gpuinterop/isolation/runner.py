"""Getting verdicts from a route's child, which works ahead and is replaced when it dies."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.isolation import holder
from pytest_gpuinterop.isolation.canary import canaries
from pytest_gpuinterop.isolation.child import ChildDied, ChildRaised
from pytest_gpuinterop.isolation.host import RouteHost, RouteLost
from pytest_gpuinterop.suite.blame import blame_of, control_apis
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.verdict import Verdict

_DEATHS_BEFORE_CANARIES = 3
_DEAD_CANARIES = 3
_MOST_CANARIES = 30
_SPARE_HANGS = 3  # Time limits that one route may spend on controls, and as many on reruns.


class RouteRunner:
    """Runs one route's cases. `allowed` says whether a case may be run as a canary."""

    def __init__(self, host: RouteHost, seed: int, allowed: Callable[[str], bool]) -> None:
        self.host = host
        self._seed = seed
        self._allowed = allowed
        self._sent: deque[str] = deque()
        self._refill_at = 0
        self._deaths: list[Case] = []  # Since the driver last lived through real work.
        self._survivor: Case | None = None
        self._hung_controls = 0

    def verdict(self, case: Case, upcoming: Callable[[], Iterable[str]], timeout: float) -> Verdict:
        """Raises `RouteLost`. `upcoming` gives the ids that will probably be asked for next."""
        try:
            if len(self._deaths) >= _DEATHS_BEFORE_CANARIES:
                self._check_for_life(timeout)
            verdict = self._run(case, timeout, upcoming)
            if verdict.sticky:
                self._deaths.append(case)
                if verdict.blame is None and verdict.status != "error":
                    verdict.blame = self._blame(case, timeout)
            elif verdict.status in ("pass", "mismatch"):
                self._deaths.clear()
                self._survivor = case
        except BaseException:
            self.discard()  # Its answers may be out of step with `_sent` now.
            raise
        return verdict

    def send(self, case_ids: list[str]) -> None:
        """Let the child run these cases now. `verdict` collects them later, in this order."""
        self.host.child().send(holder.run, ([each, self._seed] for each in case_ids))
        self._sent.extend(case_ids)
        self._refill_at = len(self._sent) * 3 // 4

    def rerun(self, cases: Iterable[Case], timeout: float) -> dict[str, str]:
        """The statuses of a second run in a fresh child, as far as that can be afforded."""
        self.discard()
        statuses: dict[str, str] = {}
        hangs = 0
        try:
            for case in cases:
                statuses[case.id] = self._run(case, timeout).status
                hangs += statuses[case.id] == "timeout"
                if hangs >= _SPARE_HANGS:
                    break
        except RouteLost:
            pass  # The first results stand.
        return statuses

    def close(self) -> str | None:
        """End the child, and say what went wrong in its teardown, if anything."""
        if self._sent:
            self.discard()
        return self.host.close()

    def discard(self) -> None:
        """End the child at once, with whatever it was sent."""
        self._sent.clear()
        self.host.discard()

    def _run(
        self, case: Case, timeout: float, upcoming: Callable[[], Iterable[str]] = tuple
    ) -> Verdict:
        while self._sent and self._sent[0] != case.id:
            self._receive(timeout)  # Work done ahead for a case that pytest passed over.
        if len(self._sent) <= self._refill_at:
            sent = set(self._sent)
            self.send([each for each in (case.id, *upcoming()) if each not in sent])
        return self._receive(timeout)

    def _receive(self, timeout: float) -> Verdict:
        started = time.monotonic()
        self._sent.popleft()
        try:
            verdict = Verdict(**self.host.child().receive(timeout))
            if verdict.seconds > timeout:  # It ran ahead, while nobody was waiting for it.
                slow = f"it took {verdict.seconds:.3g} s, and the limit is {timeout:g} s"
                verdict = _fatal(slow, verdict.seconds, hung=True)
        except ChildRaised as error:
            return Verdict(status="error", diagnosis=str(error), details=error.traceback)
        except ChildDied as death:
            seconds = time.monotonic() - started
            verdict = _fatal(f"the process {death}", seconds, hung=death.hung, output=death.output)
        if verdict.sticky:
            self.discard()
        return verdict

    def _blame(self, case: Case, timeout: float) -> str:
        passed: dict[str, bool | None] = dict.fromkeys(control_apis(case))
        for api in passed:
            if self._hung_controls >= _SPARE_HANGS:
                break
            try:
                child = self.host.child()
                passed[api] = child.call(holder.control, case.id, api, self._seed, timeout=timeout)
            except ChildDied as death:
                passed[api] = False
                self._hung_controls += death.hung
            except (ChildRaised, RouteLost):
                break
            if passed[api] is False:
                self.discard()  # It may have met the sticky error again.
        return blame_of(passed)

    def _check_for_life(self, timeout: float) -> None:
        """Raise `RouteLost` if cases from elsewhere in the matrix die too."""
        dead, self._deaths = self._deaths, []
        if self._survivor and not self._run(self._survivor, timeout).sticky:
            return
        dead_canaries = 0
        for canary in islice(canaries(self.host.route_class, dead, self._allowed), _MOST_CANARIES):
            verdict = self._run(canary, timeout)
            if verdict.status in ("pass", "mismatch") and not verdict.sticky:
                self._survivor = canary
                return
            dead_canaries += verdict.sticky
            if dead_canaries == _DEAD_CANARIES:
                raise RouteLost(
                    f"the driver crashed or hung on {len(dead)} cases in a row, "
                    f"and then on {dead_canaries} others that are unlike them"
                )


def _fatal(diagnosis: str, seconds: float, *, hung: bool, output: Iterable[str] = ()) -> Verdict:
    """A crash or a timeout, after which the child is replaced."""
    cause = Cause.HANG if hung else Cause.CRASH
    return Verdict(
        status="timeout" if hung else "crash",
        diagnosis=diagnosis,
        cause=cause.value,
        kind=cause.kind,
        details=[f"stderr: {line}" for line in output],
        seconds=seconds,
        sticky=True,
    )
