"""Recording cases on this machine's drivers, in a child that may crash or hang."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import FAILING, CaseRecord, RouteRecord
from pytest_gpuinterop.repro.recorded import recorder
from pytest_gpuinterop.repro.recorded.script import Statement, Transcript
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.opening import one_explanation, setups_to_try
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.process import Child, ChildDied, ChildRaised
from pytest_gpuinterop.runner.reference import reference_to
from pytest_gpuinterop.runner.route_process import record_of_lost_child
from pytest_gpuinterop.suite.case import Case

_OPENING_SECONDS = 120
_MAY_DECLINE = (
    "may_decline = true; /* The run ended in the next call, so its right answer is unknown. */"
)
_LINGER = "CALL(sleep(1)); /* What crashed may have been one of the driver's own threads. */"


@dataclass
class Drivers:
    """Which drivers to record on, and how."""

    opening: Opening = field(default_factory=Opening)
    environment: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    timeout: float = 60


@dataclass
class Recording:
    """What happened. Of several cases, `result` is the first that failed, or the last."""

    route: RouteRecord
    result: CaseRecord
    transcript: Transcript
    last: int | None  # The number of the statement that failed, if one did and returned.


def _run(child: Child, case_ids: Sequence[str], drivers: Drivers) -> tuple[CaseRecord, int | None]:
    for case_id in case_ids:
        try:
            answer = child.call(recorder.record, case_id, drivers.seed, timeout=drivers.timeout)
        except ChildDied as death:
            status, cause = ("timeout", "hang") if death.hung else ("crash", "crash")
            return CaseRecord.named(
                case_id, status, cause=cause, diagnosis=f"the process {death}"
            ), None
        except ChildRaised as error:
            place = next(line for line in reversed(error.traceback) if line.startswith("  File "))
            raise BadInput(
                f"{case_id} could not be recorded, by a fault in pytest-gpuinterop: {error} "
                f"({place.strip()})"
            ) from None
        status, cause, diagnosis, last = answer
        if status in FAILING:
            break
    return CaseRecord.named(case_id, status, cause=cause, diagnosis=diagnosis), last


def record(
    route: type[BaseRoute], cases: Sequence[Case], drivers: Drivers
) -> Recording | RouteRecord:
    """Or else why the route does not open."""
    failures, case_ids = {}, [case.id for case in cases]
    peers = ["" if case.scenario else case.spec.peer for case in cases]
    for setup in setups_to_try(route, drivers.opening.setup):
        with TemporaryDirectory() as folder, closing(Child(drivers.environment)) as child:
            path, opening = (
                Path(folder, "script"),
                (reference_to(route), setup, drivers.opening.device),
            )
            try:
                child.call(recorder.start, str(path), peers, timeout=_OPENING_SECONDS)
                opened = RouteRecord(
                    **child.call(route_calls.open_on, *opening, timeout=_OPENING_SECONDS)
                )
            except (ChildDied, ChildRaised) as error:
                opened = record_of_lost_child(error)
            if opened.available:
                result, last = _run(child, case_ids, drivers)
                transcript = Transcript.read(path)
                if result.status in ("crash", "timeout"):
                    transcript.statements[-1:-1] = [Statement(_MAY_DECLINE)]
                    transcript.statements += [Statement(_LINGER)] * (result.status == "crash")
                return Recording(opened, result, transcript, last)
            failures[setup] = opened
    return one_explanation(failures)
