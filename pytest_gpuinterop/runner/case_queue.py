"""Getting records from a route's child, which works ahead and is replaced when it dies."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.child import ChildDied, ChildRaised
from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.route_process import RouteLost, RouteProcess

Recover = Callable[[str], list[str]]


class CaseQueue:
    """The cases that one child has been sent, and whose records have yet to be fetched.

    Any method that needs a child raises `RouteLost`. `recover` is told when it is asked, and gives
    the kernel's lines if a GPU has had trouble. That is then over, and every child is discarded.
    """

    def __init__(self, process: RouteProcess, seed: int, recover: Recover) -> None:
        self.process = process
        self.seed = seed
        self._recover = recover
        self.waiting: deque[str] = deque()
        self.before_death: list[str] = []  # What the last child to die had run, but its last case.
        self._history: list[str] = []
        self._refill_at = 0

    def send(self, case_ids: list[str]) -> None:
        """Let the child run these cases now. Their records are collected later, in this order."""
        calls = [(each, self.seed, self.process.timeout) for each in case_ids]
        try:
            child = self.process.child()
        except RouteLost:
            if not self._recover("while the route opened"):
                raise
            child = self.process.child()
        child.send(route_calls.run, calls)
        self.waiting.extend(case_ids)
        self._refill_at = len(self.waiting) * 3 // 4

    def run(
        self, case_id: str, timeout: float, upcoming: Callable[[], Iterable[str]] = tuple
    ) -> CaseRecord:
        """`upcoming` gives the ids that will probably be asked for next."""
        while self.waiting and self.waiting[0] != case_id:
            self.receive(timeout)  # Work done ahead for a case that pytest passed over.
        if not self.waiting:
            self._recover(f"before {case_id}")
        if len(self.waiting) <= self._refill_at:
            sent = set(self.waiting)
            self.send([each for each in (case_id, *upcoming()) if each not in sent])
        record = self.receive(timeout)
        if record.sticky and (lines := self._recover(f"while {case_id} ran")):
            # The case may have been a bystander, so only a run on the recovered GPU counts.
            self.send([case_id])
            record = self.receive(timeout)
            again = self._recover(f"while {case_id} ran") if record.sticky else []
            record.kernel_log = [*lines, *again]
            outcome = "did so again" if again else "did not do so again"
            record.details += [f"kernel: {line}" for line in lines]
            record.details.append(f"the GPU {outcome} when the case was run once more")
        return record

    def receive(self, timeout: float) -> CaseRecord:
        started = time.monotonic()
        case_id = self.waiting.popleft()
        self._history.append(case_id)
        try:
            record = CaseRecord.named(case_id, **self.process.child().receive(timeout))
            if record.seconds > timeout:  # It ran ahead, while nobody was waiting for it.
                slow = f"it took {record.seconds:.3g} s, and the limit is {timeout:g} s"
                record = fatal(case_id, slow, record.seconds, hung=True)
        except ChildRaised as error:
            return CaseRecord.named(case_id, "error", diagnosis=str(error), details=error.output)
        except ChildDied as death:
            seconds = time.monotonic() - started
            record = fatal(
                case_id, f"the process {death}", seconds, hung=death.hung, output=death.output
            )
        if record.sticky:
            self.before_death = self._history[:-1]
            self.discard()
        return record

    def close(self) -> str | None:
        """End the child, and say what went wrong in its teardown, if anything."""
        if self.waiting:
            self.discard()
        return self.process.close()

    def discard(self) -> None:
        """End the child at once, with whatever it was sent."""
        self.waiting.clear()
        self._history.clear()
        self.process.discard()


def fatal(
    case_id: str, diagnosis: str, seconds: float, *, hung: bool, output: Iterable[str] = ()
) -> CaseRecord:
    """A crash or a timeout, after which the child is replaced."""
    cause = Cause.HANG if hung else Cause.CRASH
    return CaseRecord.named(
        case_id,
        status="timeout" if hung else "crash",
        diagnosis=diagnosis,
        cause=cause.value,
        kind=cause.kind,
        details=[f"stderr: {line}" for line in output],
        seconds=seconds,
        sticky=True,
    )
