"""A run as an outline: the section that closes pytest's output, and a CI job's summary."""

import shlex
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_gpuinterop.base.records import (
    FAILING,
    STATUSES,
    CaseRecord,
    Results,
    RouteRecord,
    is_own_route,
)
from pytest_gpuinterop.gate.rules import explain
from pytest_gpuinterop.reports import summary
from pytest_gpuinterop.reports.costs import cost_lines
from pytest_gpuinterop.reports.faults import count_of, faults_of
from pytest_gpuinterop.reports.outline import Line, MarkdownOutline, Outline, Phrase
from pytest_gpuinterop.reports.text import NEXT_LINE, counted
from pytest_gpuinterop.routes import BUILTIN_ROUTES

_LEGEND = {
    "ok": "all that the driver accepted passed",
    "buffer": "passed in buffers, but no image of it was accepted",
    "-": "unsupported",
    "known": "only known failures",
    "FAIL": "failed",
    "ERROR": "a fault in the test code",
    ".": "no case ran",
}

_MOST_FAULTS, _MOST_IN_MARKDOWN = 12, 30  # CI services limit the size of a summary.
_MOST_DETAILS = 12
_LONGEST_DIAGNOSIS, _LONGEST_FACT = 200, 500
_CAVEATS = {
    "emulated": "Emulated: those tests ran no vendor's sharing code.",
    "software": "Software: those tests ran on a software driver, not on a GPU.",
    "stand-in": "Stand-in: a part of those tests' driver stack was imitated.",
}


def format_table(
    routes: list[str], cases: Iterable[CaseRecord], width: int, verbose: bool
) -> Iterator[Line]:
    """Formats that fared alike share a row. A verbose table has a row each, with counts."""
    by_format: dict[str, dict[str, list[CaseRecord]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        if case.route in routes:
            by_format[case.format][case.route].append(case)
    if not by_format:
        return
    rows: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, by_route in sorted(by_format.items()):
        cells = (_cell(by_route[route], verbose) for route in routes)
        rows[(*cells, name if verbose else "")].append(name)
    widths = [max(len(row[n]) for row in (routes, *rows)) + 2 for n in range(len(routes))]

    def columns(row: Sequence[str]) -> str:
        return "".join(map(str.ljust, row, widths))

    yield columns(routes) + "format", "bold"
    words = set()
    for row, names in rows.items() if verbose else sorted(rows.items(), key=lambda r: -len(r[1])):
        words |= (here := {cell.partition(" ")[0] for cell in row})
        lines = textwrap.wrap(" ".join(names), max(width - sum(widths) - 1, 24))
        for index, line in enumerate(lines):
            start = " " * sum(widths) if index else columns(row)
            yield start + line, "red" if here & {"FAIL", "ERROR"} else ""
    legend = [f"{word}: {meaning}" for word, meaning in _LEGEND.items() if word in words]
    yield f"({'; '.join([*legend, *(['passed/cases'] if verbose else [])])})", ""


def _cell(cases: Sequence[CaseRecord], with_counts: bool) -> str:
    if not cases:
        return "."
    statuses = [case.status for case in cases]
    if "error" in statuses:
        word = "ERROR"
    elif any(case.fails_run for case in cases):
        word = "FAIL"
    elif FAILING.intersection(statuses):
        word = "known"
    elif "pass" not in statuses:
        word = "-"
    else:
        images = {case.status for case in cases if case.target != "buffer"}
        word = "buffer" if images == {"unsupported"} else "ok"
    return f"{word} {statuses.count('pass')}/{len(cases)}" if with_counts else word


def closing_section(results: Results, width: int, verbose: bool, file: str = "RESULTS") -> Outline:
    """`file` is what `gpuinterop bug` needs to find these results, if it needs anything."""
    out, run = Outline(), results.run
    if run.label:
        out.point(f"Run: {run.label}", colour="bold")
    if run.machine and verbose:
        out.point(f"Machine: {run.machine}")
    out.block()
    _add_routes(out, results, verbose)
    _add_faults(out, results, None if verbose else _MOST_FAULTS, file)
    out.block()
    working = [name for name, it in run.routes.items() if it.available and not is_own_route(name)]
    for text, colour in format_table(working, results.cases, width, verbose):
        out.point(text, colour=colour)
    _add_costs(out, results, verbose)
    _add_own_tests(out, results)
    out.block()
    for note in results.notes:
        out.point(note)
    if narrowed := summary.partial(results):
        out.point(f"This run is {narrowed}.", colour="yellow")
    _add_problems(out, results)
    return out


def markdown_report(results: Results) -> str:
    out, run = MarkdownOutline(), results.run
    word, reason = summary.verdict(results)
    out.heading(f"GPU interop: {word}" + (f" ({run.label})" if run.label else ""))
    out.items(reason, [*summary.caveats(results), *summary.gate_lines(results)])
    _add_problems(out, results)
    _add_faults(out, results, _MOST_IN_MARKDOWN, "RESULTS")
    counts = Counter((case.route, case.status) for case in results.cases)
    rows = [
        [summary.route_title(run, name), *(str(counts[name, status]) for status in STATUSES)]
        for name in dict.fromkeys([*run.routes, *(route for route, _ in counts)])
    ]
    out.title("Cases")
    out.table(["route", *STATUSES], rows)
    _add_costs(out, results)
    out.title(f"Drivers on {run.machine}" if run.machine else "Drivers")
    _add_routes(out, results, verbose=True)
    _add_own_tests(out, results)
    if results.notes:
        out.title("Notes")
        out.items("", results.notes)
    return str(out)


def add_route(out: Outline, name: str, route: RouteRecord, verbose: bool = False) -> None:
    marks = "".join(f", {mark.upper()}" for mark in route.marks)
    state = f"{summary.on_setup(route) or ' open'}{marks}" if route.available else " unavailable"
    builds = summary.build_lines(route) if verbose else []
    out.point(f"{name}:{state}", [*summary.driver_lines(route), *builds, *route.stand_ins])


def _add_routes(out: Outline, results: Results, verbose: bool) -> None:
    by_trouble = defaultdict(list)
    for name, route in results.run.routes.items():
        if any(name in problem.routes for problem in results.failings):
            by_trouble["see why the run failed."].append(name)
        elif not route.available:
            by_trouble[f"{route.reason.rstrip('.')}. {route.remedy.rstrip('.')}."].append(name)
        elif not is_own_route(name):
            add_route(out, name, route, verbose)
    for trouble, names in by_trouble.items():
        out.point(f"{', '.join(names)}: unavailable, so skipped: {trouble}", colour="yellow")


def _add_costs(out: Outline, results: Results, verbose: bool = False) -> None:
    if lines := cost_lines(results, verbose):
        out.title("What sharing costs")
    for line in lines:
        out.point(line)


def _add_problems(out: Outline, results: Results) -> None:
    for line in summary.other_failures(results.end):
        out.point(line, colour="red")
    for first, *rest in (problem.split(NEXT_LINE) for problem in results.problems):
        out.point(f"RUN FAILED: {first}", rest, "red")


def _add_own_tests(out: Outline, results: Results) -> None:
    """How many of the user's tests ran on each route's drivers, or found it unavailable."""
    met = [
        (name, route)
        for test in results.cases
        for name, route in (test.ran_on or {}).items()
        if test.status != "unsupported" or not route.available
    ]
    if met:
        out.title("Your own tests")
    for description, count in sorted(Counter(summary.describe_route(*it) for it in met).items()):
        first, *rest = description.split(NEXT_LINE)
        out.point(f"{counted(count, 'test')}: {first}", rest)
    for mark in sorted({mark for _, route in met for mark in route.marks}):
        out.point(_CAVEATS[mark], colour="yellow")


def _add_faults(out: Outline, results: Results, most: int | None, file: str) -> None:
    run, faults = results.run, faults_of(results.cases)
    if faults:
        out.title(count_of(faults))
    for fault in faults[:most]:
        example = fault.example
        said = (example.diagnosis or example.status)[:_LONGEST_DIAGNOSIS]
        lines: list[Phrase] = [f"{name}: {text[:_LONGEST_FACT]}" for name, text in fault.facts()]
        lines.append(("", example.id, f": {said}"))
        if example.shrunk:
            lines += [line for line in example.details if line.startswith(" ")][:_MOST_DETAILS]
        if isinstance(out, MarkdownOutline):  # No failure in full stands above it.
            lines += [explain(example)] if example.gate else []
            again = summary.again_command(run.for_case(example), example.shrunk or example.id)
            lines.append(("again: ", again, ""))
        colour = "red" if fault.fails_run else "yellow"
        out.point(f"{fault.name}: {fault.heading(run)}", lines, colour)
    if hidden := faults[most or len(faults) :]:
        cases = counted(sum(len(fault.cases) for fault in hidden), "case")
        more = counted(len(hidden), "more fault")
        out.point(f"... and {more} with {cases}; -v and the HTML report list them.")
    for fault in faults:
        if case_id := fault.to_reproduce:
            run = run.for_case(fault.example)
            commands = {
                "Run a case again:": summary.again_command(run, case_id),
                "Write it in C:": summary.repro_command(run, case_id),
                "File a fault:": shlex.join(filter(None, ["gpuinterop", "bug", fault.name, file])),
            }
            if all(route.name != fault.route for route in BUILTIN_ROUTES):
                del commands["Write it in C:"]
            for purpose, command in commands.items():
                out.point((f"{purpose:18}", command, ""))
            break
