"""Writing a case's reproducer from its calls on this machine's drivers, and what it expects."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pytest_gpuinterop.apis.cuda import PYCUDA
from pytest_gpuinterop.apis.registry import api_title
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.child import Child, ChildDied, ChildFailed, ChildRaised, RestartingChild
from pytest_gpuinterop.base.child_main import Locator
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import FAILING, CaseRecord, RouteRecord
from pytest_gpuinterop.repro import program, recorder
from pytest_gpuinterop.repro.script import Statement, Transcript
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute
from pytest_gpuinterop.routes.opening import setups_to_try, try_setups
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.drivers import DriverChoice
from pytest_gpuinterop.runner.route_process import record_of_lost_child
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import find_case

_OPENING_SECONDS = 120
_MAY_DECLINE = (
    "may_decline = true; /* The run ended in the next call, so its right answer is unknown. */"
)
_LINGER = "CALL(sleep(1)); /* What crashed may have been one of the driver's own threads. */"

_Filter = Callable[[str], str]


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
            child.call(recorder.start, str(path), peers, Opening(setup, drivers.device))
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


def promise_of(route: type[BaseRoute], case: Case, cause: str | None) -> dict[str, str]:
    """`cause` is that of its failure, if it failed."""
    source, name = route.specification, case.target if case.scenario else ""
    if name.startswith("misuse.") or cause == Cause.WRONG_ERROR_CODE:
        expected = "The wrong call gives the error that is listed for it"
        clause = f"The call's errors in {source}"
    elif name.startswith("leak."):
        expected = "Memory, open files and threads stop growing"
        clause = "None sets a limit, but each cycle releases all that it makes"
    elif name.startswith("cost.") and not cause:
        expected = "The times that it prints are near those of the same work alone"
        clause = "None promises speed, so it judges no time. Compare its output on two drivers"
    elif cause in (Cause.REFUSED, Cause.CRASH, Cause.HANG):
        expected = "Every call returns, with no error"
        clause = (
            f"The calls are valid under {source}, and ask for nothing that the driver may decline"
        )
    elif cause == Cause.WRONG_DESCRIPTOR:
        expected = "The shared object is described as it was made"
        clause = f"By {source}, it has the size and the format of the original"
    elif cause == Cause.STATE_CHANGED:
        expected = f"Sharing leaves {route.home.title}'s state as it was"
        clause = f"Nothing in {source} lets its calls change that state"
    else:
        ends = (f"{end.api.title} ({end.method.name})" for end in (case.reader, case.writer))
        what = (
            "Each read gives what was written" if name else "{} reads what {} wrote".format(*ends)
        )
        expected, clause = what, f"By {source}, {route.clause}"
    return {"Expected": f"{expected}.", "Clause": f"{clause}."}


class Reproducer(NamedTuple):
    """A C file."""

    source: str
    compile_line: str
    origin: str  # A sentence on how it was made.
    result: CaseRecord  # Of the run that was recorded.


def _driver_facts(route: RouteRecord) -> dict[str, str]:
    facts = {
        api_title(driver["api"]): f"{driver['device']}, {driver['version']} ({driver['vendor']})"
        for driver in route.drivers
    }
    marks = ["The sharing was emulated, and no vendor's."] if route.emulated else []
    if route.software:
        marks.append("A driver ran in software.")
    marks += [f"Stand-in: {clause}." for clause in route.stand_ins]
    return facts | ({"Note": " ".join(marks)} if marks else {})


def _recorded(
    route: type[BaseRoute], cases: Sequence[Case], found: Recording, name: str, clean: _Filter
) -> Reproducer:
    result = found.result
    case = next(case for case in cases if case.id == result.id)
    seen = f"{result.status}: {result.diagnosis}" if result.status in FAILING else "It passed"
    promise = promise_of(route, case, result.cause)
    told = {name: clean(text) for name, text in _driver_facts(found.route).items()}
    about = {**told, "Expected": promise["Expected"], "Seen": f"{clean(seen)}.", **promise}
    if getattr(route, "peer_is_elsewhere", False):
        about["Limit"] = "The suite imports in another process. This program is a single one."
    facts = program.facts(found.transcript, found.last, setup := found.route.window)
    uses = facts["uses"]
    facts |= {"has_gl": uses("open_context"), "desktop": uses("CORE", "COMPATIBILITY")}
    facts |= {"window": "glx" if setup == "glfw" else "egl", "setup": setup}
    facts |= {"angle": "ANGLE" in str(found.route.drivers)}
    facts |= {"by_uuid": facts["has_gl"] and issubclass(route, ExternalMemoryRoute)}
    facts |= {"windows": IS_WINDOWS, "direct3d": uses("open_direct3d")}
    build = program.compile_line(name, [*route.peers, route.home], uses)
    facts |= {"repeats": result.status == "pass" and not facts["uses"]("WHILE_GROWING")}
    title = ", ".join(case.id for case in cases[: cases.index(case) + 1])
    source = program.render(title, about, name, build, **facts)
    where = " (emulated)" if found.route.emulated else ""
    return Reproducer(source, build, f"Recorded on this machine{where}. {seen}.", result)


def _on_emulator(
    route: type[BaseRoute], cases: Sequence[Case], drivers: DriverChoice
) -> Recording | None:
    emulating = replace(drivers, emulate=True)
    try:
        emulating.environment()
    except BadInput:
        return None
    found = record(route, cases, emulating)
    return found if isinstance(found, Recording) else None


def write_reproducer(
    route: type[BaseRoute],
    cases: Sequence[Case],
    name: str,
    drivers: DriverChoice,
    clean: _Filter = str,
) -> Reproducer:
    """`name` is the file's, without its folder. `clean` gets each text that a driver gave."""
    for api in (route.home, *route.peers):
        if not api.dialects:
            raise BadInput(f"{route.name} has no reproducers: {api.title} declares no `dialects`.")
    if any(case.spec.variant == PYCUDA for case in cases):
        plain = [
            *filter(None, (find_case(route, it.id.removesuffix(f"/{PYCUDA}")) for it in cases))
        ]
        written = write_reproducer(route, plain, name, drivers, clean)
        said = "C cannot call pycuda, so this is the same case without it."
        return written._replace(origin=f"{said} {written.origin}")
    found = record(route, cases, drivers)
    if isinstance(found, RouteRecord):
        found = _on_emulator(route, cases, drivers) or found
    if isinstance(found, RouteRecord):
        why = f"{route.name} is unavailable here: {found.reason}. {found.remedy}"
    elif found.result.status == "unsupported":
        why = f"the case is unsupported here: {found.result.diagnosis}"
    else:
        return _recorded(route, cases, found, name, clean)
    raise BadInput(f"A reproducer has to be recorded on drivers that run the case, and {why}.")
