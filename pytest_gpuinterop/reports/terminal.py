"""The header and the closing section of a run, as lines for a terminal."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_gpuinterop.records import (
    FAILING,
    CaseRecord,
    EndRecord,
    Results,
    RouteRecord,
    is_own_route,
)
from pytest_gpuinterop.reports.extent import extent
from pytest_gpuinterop.reports.summary import (
    FailureGroup,
    describe_route,
    driver_lines,
    failure_groups,
    on_setup,
    other_failures,
    route_marks,
)
from pytest_gpuinterop.reports.text import counted, printable, printable_problem

Line = tuple[str, str]  # The text, and its colour if any.

_MOST_GROUPS = 10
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
    marks = "".join(f", {mark.upper()}" for mark in route_marks(route))
    return [
        f"{name}:{on_setup(route) or ' open'}{marks}",
        *(f"  {printable(x)}" for x in (*driver_lines(route), *route.stand_ins)),
    ]


def closing_lines(
    results: Results, verdict: EndRecord, width: int, verbose: bool
) -> Iterator[Line]:
    """`verdict` stands apart because a run that was cut off has no end record."""
    routes = {name: route for name, route in results.run.routes.items() if not is_own_route(name)}
    working = [name for name, route in routes.items() if route.available]
    blocks = (
        [(printable(f"Run: {results.run.label}"), "bold")] if results.run.label else [],
        list(_routes(routes, verdict.problems)),
        list(_table(working, results.cases, width, verbose)),
        list(_own_tests([case for case in results.cases if case.ran_on])),
        list(_failures(failure_groups(results.cases), verbose)),
        [
            *((printable(note), "") for note in verdict.notes),
            *((printable(line), "red") for line in other_failures(verdict)),
            *((f"RUN FAILED: {printable_problem(problem)}", "red") for problem in verdict.problems),
        ],
    )
    for index, block in enumerate(filter(None, blocks)):
        if index:
            yield "", ""
        yield from block


def _routes(routes: dict[str, RouteRecord], problems: Sequence[str]) -> Iterator[Line]:
    by_trouble = defaultdict(list)
    for name, route in routes.items():
        if route.available:
            yield from ((line, "") for line in route_lines(name, route))
            continue
        reason = route.reason.rstrip(".")
        introductions = [each[: each.index(reason)] for each in problems if reason in each]
        if not introductions:
            by_trouble[f"{reason}. {route.remedy.rstrip('.')}."].append(name)
        elif not any(name in each for each in introductions):
            by_trouble["see why below."].append(name)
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
    marks = {mark for _, route in met for mark in route_marks(route)}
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


def _failures(groups: list[FailureGroup], verbose: bool) -> Iterator[Line]:
    shown = groups if verbose else groups[:_MOST_GROUPS]
    if groups:
        yield "Failures by cause:", "bold"
    for group in shown:
        first = group.cases[0]
        facts = [
            group.count,
            *([f"blame {group.blame}"] if group.blame else []),
            *(["emulated"] if first.emulated else []),
        ]
        title = f"{group.route} {group.cause}: {', '.join(facts)}"
        yield printable(title), "red" if group.fails_run else "yellow"
        if len(group.cases) > 1:
            yield printable(f"  {extent([case.id for case in group.cases])}"), ""
        if group.note:
            yield printable(f"  note: {group.note}"), ""
        yield (
            printable(f"  {first.id}: {(first.diagnosis or first.status)[:_LONGEST_DIAGNOSIS]}"),
            "",
        )
    if hidden := groups[len(shown) :]:
        cases = counted(sum(len(group.cases) for group in hidden), "case")
        yield f"... and {counted(len(hidden), 'more group')} with {cases}; -v lists them.", ""
