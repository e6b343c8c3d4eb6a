"""Recording cases on this machine's drivers, in a child that may crash or hang."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_gpuinterop.base.child import Child, ChildDied, ChildFailed, ChildRaised, RestartingChild
from pytest_gpuinterop.base.child_main import Locator
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import FAILING, CaseRecord, RouteRecord
from pytest_gpuinterop.repro import recorder
from pytest_gpuinterop.repro.script import Statement, Transcript
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.opening import setups_to_try, try_setups
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.drivers import DriverChoice
from pytest_gpuinterop.runner.route_process import record_of_lost_child
from pytest_gpuinterop.suite.case import Case

_OPENING_SECONDS = 120
_MAY_DECLINE = (
    "may_decline = true; /* The run ended in the next call, so its right answer is unknown. */"
)
_LINGER = "CALL(sleep(1)); /* What crashed may have been one of the driver's own threads. */"


@dataclass
class Recording:
    """What happened. Of several cases, `result` is the first that failed, or the last."""

    route: RouteRecord
    result: CaseRecord
    transcript: Transcript
    last: int | None  # The number of the statement that failed, if one did and returned.


def _run(
    child: Child, case_ids: Sequence[str], drivers: DriverChoice
) -> tuple[CaseRecord, int | None]:
    for case_id in case_ids:
        try:
            answer = child.call(recorder.record, case_id, drivers.seed, timeout=drivers.timeout)
        except ChildDied as death:
            status, cause = ("timeout", "hang") if death.hung else ("crash", "crash")
            return CaseRecord.named(
                case_id, status, cause=cause, diagnosis=f"the process {death}"
            ), None
        except ChildRaised as error:
            raise BadInput(
                f"{case_id} could not be recorded, by a fault in pytest-gpuinterop: {error} "
                f"({error.place})"
            ) from None
        status, cause, diagnosis, last = answer
        if status in FAILING:
            break
    return CaseRecord.named(case_id, status, cause=cause, diagnosis=diagnosis), last


def record(
    route: type[BaseRoute], cases: Sequence[Case], drivers: DriverChoice
) -> Recording | RouteRecord:
    """Or else why the route does not open."""
    peers = ["" if case.scenario else case.spec.peer for case in cases]
    child = RestartingChild(drivers.environment(), _OPENING_SECONDS)

    def open_on(setup: str) -> RouteRecord:
        child.close()
        path.unlink(missing_ok=True)
        try:
            child.call(recorder.start, str(path), peers)
            answer: RouteRecord = child.call(
                route_calls.open_on, Locator.of(route), setup, drivers.device
            )
        except ChildFailed as error:
            return record_of_lost_child(error)
        return answer

    with TemporaryDirectory() as folder, closing(child):
        path = Path(folder, "script")
        opened, _ = try_setups(setups_to_try(route, drivers.window), open_on)
        if not opened.available:
            return opened
        result, last = _run(child.start(), [case.id for case in cases], drivers)
        transcript = Transcript.read(path)
    if result.status in ("crash", "timeout"):
        transcript.statements[-1:-1] = [Statement(_MAY_DECLINE)]
    if result.status == "crash":
        transcript.statements.append(Statement(_LINGER))
    return Recording(opened, result, transcript, last)
