"""Writing a case's reproducer from the calls that it makes on this machine's drivers."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_gpuinterop.apis.cuda import PYCUDA
from pytest_gpuinterop.apis.registry import api_title
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.errors import BadInput, Unavailable
from pytest_gpuinterop.base.records import FAILING, CaseRecord, RouteRecord
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.repro import program
from pytest_gpuinterop.repro.promise import promise_of
from pytest_gpuinterop.repro.recorded.running import Drivers, Recording, record
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import find_case

_Filter = Callable[[str], str]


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
    route: type[BaseRoute], cases: Sequence[Case], drivers: Drivers
) -> Recording | None:
    try:
        variables = {**drivers.environment, **emulation_environment(os.environ)}
    except Unavailable:
        return None
    found = record(route, cases, replace(drivers, environment=variables))
    return found if isinstance(found, Recording) else None


def write_reproducer(
    route: type[BaseRoute],
    cases: Sequence[Case],
    name: str,
    drivers: Drivers,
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
