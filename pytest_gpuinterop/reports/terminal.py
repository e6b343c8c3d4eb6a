"""The header and the closing section of a run, as lines for a terminal."""

import shlex
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_gpuinterop.base.records import (
    FAILING,
    CaseRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
    is_own_route,
)
from pytest_gpuinterop.reports.faults import Fault, count_of, faults_of
from pytest_gpuinterop.reports.summary import (
    again_command,
    describe_route,
    driver_lines,
    on_setup,
    other_failures,
    partial,
    repro_command,
)
from pytest_gpuinterop.reports.text import counted, printable, printable_problem
from pytest_gpuinterop.routes import BUILTIN_ROUTES

Line = tuple[str, str]  # The text, and its colour if any.

_MOST_FAULTS = 12
_MOST_DETAILS = 12
_LONGEST_DIAGNOSIS = 200
_CAVEATS = {
    "emulated": "Emulated: those tests ran no vendor's sharing code.",
    "software": "Software: those tests ran on a software driver, not on a GPU.",
    "stand-in": "Stand-in: a part of those tests' driver stack was imitated.",
}
_LEGEND = {
    "ok": "all that the driver accepted passed",
    "buffer": "passed in buffers, but no image of it was accepted",
    "-": "unsupported",
    "known": "only known failures",
    "FAIL": "failed",
    "ERROR": "a fault in the test code",
    ".": "no case ran",
}


def route_lines(name: str, route: RouteRecord) -> list[str]:
    if not route.available:
        return [f"{name}: unavailable"]
    marks = "".join(f", {mark.upper()}" for mark in route.marks)
    return [
        f"{name}:{on_setup(route) or ' open'}{marks}",
        *(f"  {printable(x)}" for x in (*driver_lines(route), *route.stand_ins)),
    ]


def closing_lines(
    results: Results, width: int, verbose: bool, file: str = "RESULTS"
) -> Iterator[Line]:
    """`file` is what `gpuinterop bug` needs to find these results, if it needs anything."""
    routes = {name: route for name, route in results.run.routes.items() if not is_own_route(name)}
    working = [name for name, route in routes.items() if route.available]
    blocks = (
        [(printable(f"Run: {results.run.label}"), "bold")] if results.run.label else [],
        list(_routes(routes, results.failings)),
        list(_faults(results.run, faults_of(results.cases), verbose, file)),
        list(_table(working, results.cases, width, verbose)),
        list(_own_tests([case for case in results.cases if case.ran_on])),
        [
            *((printable(note), "") for note in results.notes),
            *([(f"This run is {narrowed}.", "yellow")] if (narrowed := partial(results)) else []),
            *((printable(line), "red") for line in other_failures(results.end)),
            *((f"RUN FAILED: {printable_problem(it)}", "red") for it in results.problems),
        ],
    )
    for index, block in enumerate(filter(None, blocks)):
        if index:
            yield "", ""
        yield from block


def _routes(routes: dict[str, RouteRecord], problems: Sequence[Remark]) -> Iterator[Line]:
    by_trouble = defaultdict(list)
    for name, route in routes.items():
        if route.available:
            yield from ((line, "") for line in route_lines(name, route))
        elif any(name in problem.routes for problem in problems):
            by_trouble["see why below."].append(name)
        else:
            by_trouble[f"{route.reason.rstrip('.')}. {route.remedy.rstrip('.')}."].append(name)
    for trouble, names in by_trouble.items():
        yield printable(f"{', '.join(names)}: unavailable, so skipped: {trouble}"), "yellow"


def _own_tests(tests: list[CaseRecord]) -> Iterator[Line]:
    """How many of the user's tests ran on each route's drivers, or found it unavailable."""
    met = [
        (name, route)
        for test in tests
        for name, route in (test.ran_on or {}).items()
        if test.status != "unsupported" or not route.available
    ]
    if met:
        yield "Your own tests:", "bold"
    for description, count in sorted(Counter(describe_route(*each) for each in met).items()):
        yield from ((line, "") for line in f"{counted(count, 'test')}: {description}".split("\n"))
    marks = {mark for _, route in met for mark in route.marks}
    yield from ((_CAVEATS[mark], "yellow") for mark in sorted(marks))


def _table(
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


def _fault(run: RunRecord, fault: Fault) -> Iterator[Line]:
    example = fault.example
    yield printable(f"{fault.name}: {fault.heading(run)}"), "red" if fault.fails_run else "yellow"
    lines = [f"{name}: {text}" for name, text in fault.facts()]
    lines.append(f"{example.id}: {(example.diagnosis or example.status)[:_LONGEST_DIAGNOSIS]}")
    if example.shrunk:
        lines += [line for line in example.details if line.startswith(" ")][:_MOST_DETAILS]
    yield from ((printable(f"  {line}"), "") for line in lines)


def _faults(run: RunRecord, faults: list[Fault], verbose: bool, file: str) -> Iterator[Line]:
    if not faults:
        return
    shown = faults if verbose else faults[:_MOST_FAULTS]
    yield f"{count_of(faults)}:", "bold"
    for fault in shown:
        yield from _fault(run, fault)
    if hidden := faults[len(shown) :]:
        cases = counted(sum(len(fault.cases) for fault in hidden), "case")
        yield f"... and {counted(len(hidden), 'more fault')} with {cases}; -v lists them.", ""
    for fault in faults:
        if case_id := fault.to_reproduce:
            commands = {
                "Run a case again:": again_command(run, case_id),
                "Write it in C:": repro_command(run, case_id),
                "File a fault:": shlex.join(filter(None, ["gpuinterop", "bug", fault.name, file])),
            }
            if all(route.name != fault.route for route in BUILTIN_ROUTES):
                del commands["Write it in C:"]
            yield from ((printable(f"{it:18}{line}"), "") for it, line in commands.items())
            break
