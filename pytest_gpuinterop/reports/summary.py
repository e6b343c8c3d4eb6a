"""What every report says about a run, whatever its format."""

import shlex
from collections import Counter

from pytest_gpuinterop.apis.registry import APIS, api_title
from pytest_gpuinterop.base.records import (
    CaseRecord,
    EndRecord,
    Results,
    RouteRecord,
    RunRecord,
    is_own_route,
    is_own_test,
    route_of,
)
from pytest_gpuinterop.gate.lists import some
from pytest_gpuinterop.gate.rules import explain, rate_of
from pytest_gpuinterop.reports.text import counted, printable
from pytest_gpuinterop.results.own_records import opened_by, own_route
from pytest_gpuinterop.triage import grouped

_LATER_SETUPS = [setup for api in APIS.values() for setup in api.setups[1:]]
_EXCUSES = {"new": "failing new case", "corrected": "newly detected failure"}
_BLAMES = {
    "sharing": "sharing (each API passes alone)",
    "synchronisation": "synchronisation (it passes when the host waits at each hand-over)",
    "both": "both (each API also fails alone)",
    "unknown": "unknown (a control could not run)",
}


def noun_for(route: str) -> str:
    return "test" if is_own_route(route) else "case"


def excuse_of(case: CaseRecord) -> str:
    """What a failure is called if it does not fail the run."""
    return "" if case.fails_run else _EXCUSES.get(case.gate or "", "known failure")


def again_command(run: RunRecord, case_id: str) -> str:
    """The shell command that runs one case or own test as this run did."""
    options = [word for word in run.again if word != "--gpu"]
    if is_own_test(case_id):
        # No report could show such a parameter as it is, so all of the function's tests run.
        test = case_id if printable(case_id) == case_id else case_id.partition("[")[0]
        test = f"./{test}" if test.startswith(("-", "@")) else test
        return shlex.join(["pytest", "--gpu", *options, test])
    options = [word for word in options if word != "--gpu-isolate"]
    route = run.routes.get(route_of(case_id))
    # A baseline can choose a set-up that is not tried first, and this command has no baseline.
    if route and route.window in _LATER_SETUPS and not any("--gpu-window" in x for x in options):
        options.append(f"--gpu-window={route.window}")
    return shlex.join(["pytest", "--gpu", *options, "--gpu-case", case_id])


def repro_command(run: RunRecord, case_id: str) -> str:
    """The shell command that records a case on the drivers of this run."""
    _, _, *options, _, _ = shlex.split(again_command(run, case_id))
    options = [word for word in options if not word.startswith(("--gpu-results", "--gpu-html"))]
    return shlex.join(["gpuinterop", "repro", *options, case_id])


def on_setup(route: RouteRecord) -> str:
    """As in " on egl", or nothing for a route that opens in one way only."""
    return f" on {route.window}" if route.window else ""


def blame_phrase(blame: str) -> str:
    return _BLAMES.get(blame) or f"{api_title(blame)} (it also fails alone, with no sharing)"


def route_title(run: RunRecord, *names: str) -> str:
    """Routes' names with their marks, as in "cl-gl, vk-cl (emulated, software)"."""

    def marks(name: str) -> str:
        route = run.routes.get(name)
        words = (route.marks if route.available else ["unavailable"]) if route else []
        return f" ({', '.join(words)})" if words else ""

    return " and ".join(", ".join(alike) + marks(alike[0]) for alike in grouped(names, marks))


def driver_lines(route: RouteRecord) -> list[str]:
    return [
        f"{api_title(driver['api'])}: {driver['device']}, {driver['version']} "
        f"({driver['vendor']}{', software' if driver.get('software') else ''})"
        for driver in route.drivers
    ]


def build_lines(route: RouteRecord) -> list[str]:
    """The files that the drivers were loaded from, and the kernel's driver."""
    files = (each for driver in route.drivers for each in driver.get("libraries", ()))
    lines = [*dict.fromkeys(f"{each['path']}, build {each['build_id']}" for each in files)]
    return lines + ([f"Kernel driver: {route.kernel_driver}"] if route.gpus else [])


def describe_route(name: str, route: RouteRecord) -> str:
    """Printable lines on what an own test opened, or on why it could not."""
    if not route.available:
        return printable(f"{name} is unavailable: {route.reason}. {route.remedy}.")
    marks = f" ({', '.join(route.marks)})" if route.marks else ""
    lines = [f"{name}{marks}{on_setup(route)}", *driver_lines(route), *route.stand_ins]
    return "\n  ".join(map(printable, lines))


def other_failures(end: EndRecord | None) -> list[str]:
    """A sentence on what failed and has no record, if anything."""
    if not (end and end.other_failures):
        return []
    return [f"Besides the GPU tests, pytest reported {some(end.other_failures, 'failure', 10)}."]


def problems(results: Results) -> list[str]:
    """Why the run failed, beyond its records."""
    return [*results.problems, *other_failures(results.end)]


def partial(results: Results) -> str:
    """How much of its debt the user has left a narrowed run. Empty for any other."""
    owed, whole = len(results.owed), results.run.debt.whole
    return f"partial: {owed:,} of {whole:,}" if owed < whole else ""


def caveats(results: Results) -> list[str]:
    """What a reader must know before trusting the results."""
    run = results.run
    lines = []
    if not results.complete:
        share = f" of {len(results.owed):,}" if len(results.owed) > len(results.cases) else ""
        lines.append(
            f"Cut off: this is not a complete run. It has {len(results.cases):,}{share} cases."
        )
    if narrowed := partial(results):
        lines.append(f"This run is {narrowed}. Its options leave out the rest.")
    if run.shard:
        lines.append(f"This is only shard {run.shard[0]} of {run.shard[1]}.")
    if emulated := [name for name, route in run.routes.items() if route.emulated]:
        lines.append(f"Emulated: on {', '.join(emulated)}, no vendor's sharing code was tested.")
    if software := [name for name, route in run.routes.items() if route.software]:
        lines.append(f"Software: {', '.join(software)} ran on a software driver, not on a GPU.")
    clauses = dict.fromkeys(each for route in run.routes.values() for each in route.stand_ins)
    return [*lines, *(f"Stand-in: {clause}." for clause in clauses)]


def gate_lines(results: Results) -> list[str]:
    """What the run was held to, if that was a baseline."""
    end = results.end
    if end is None or end.baseline is None:
        return []
    lines = ["This run was held to a baseline, so a failure that fails it is new."]
    for name, drivers in end.baseline.items():
        if name in results.run.routes:
            lines.append(f"The baseline of {name} is from {'; '.join(drivers)}.")
    if end.left_out:
        lines.append(
            f"Left out of this run, though the baseline holds them: {', '.join(end.left_out)}."
        )
    return lines


def verdict(results: Results) -> tuple[str, str]:
    """The run's verdict as a word, and the reason in a sentence."""
    failed = Counter(noun_for(case.route) for case in results.cases if case.fails_run)
    if results.end and results.end.other_failures:
        failed["other test"] = len(results.end.other_failures)
    nouns = sorted({noun_for(route) for route in {case.route for case in results.cases}})
    excused = Counter(excuse_of(case) for case in results.cases if case.outcome == "xfailed")
    passed = sum(case.status == "pass" for case in results.cases)
    facts = [f"{counted(count, noun)} failed" for noun, count in sorted(failed.items())]
    facts = facts or [f"No {' or '.join(nouns) or 'case'} failed unexpectedly"]
    facts += [counted(count, excuse) for excuse, count in excused.most_common()]
    facts += [f"{passed:,} passed"]
    word = "Passed" if results.passed else "Failed" if results.complete else "Incomplete"
    return word, f"{', '.join(facts)}."


def failure_text(record: CaseRecord, run: RunRecord) -> str:
    """What, where, whose, and what next."""
    route = own_route(record) or run.routes.get(record.route)
    lines = [*record.details]
    if record.blame:
        lines.append(f"blame: {blame_phrase(record.blame)}")
    if record.status == "error":
        lines.append("this is a fault in the test code, and no verdict on the driver")
    if news := explain(record):
        lines.append(f"gate: {news}")
    if marks := route and route.marks:
        lines.append(f"driver: {', '.join(marks)}")
    lines.append(f"again: {again_command(run.for_case(record), record.id)}")
    headline = printable(f"{record.id}: {record.diagnosis or record.status}")
    return "\n  ".join(
        [headline, *(printable(each) for line in lines for each in line.splitlines())]
    )


def junit_properties(
    record: CaseRecord, run: RunRecord, route: RouteRecord | None
) -> list[tuple[str, object]]:
    """`route` is None for an own test that opened nothing."""
    facts = {
        "status": record.status,
        "blame": record.blame,
        "diagnosis": record.diagnosis,
        "cause": record.cause,
        "layout": record.layout,
        "cost": record.cost and record.cost.field,
        "gate": record.gate,
        "note": record.note,
        "label": run.label,
        "failed_in": rate_of(record),
        "seed": record.seed,
    }
    if route:
        facts |= {
            "routes": ",".join(opened_by(record)),
            "drivers": "; ".join(driver_lines(route)),
            "emulated": str(record.emulated).lower(),
            "software": str(route.software).lower(),
            "stand_ins": "; ".join(route.stand_ins),
        }
    return [(name, printable(value)) for name, value in facts.items() if value]
