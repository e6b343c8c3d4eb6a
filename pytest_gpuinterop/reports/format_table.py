"""How each format fared on each route, as a table for the terminal."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_gpuinterop.base.records import FAILING, CaseRecord
from pytest_gpuinterop.reports.outline import Line

_LEGEND = {
    "ok": "all that the driver accepted passed",
    "buffer": "passed in buffers, but no image of it was accepted",
    "-": "unsupported",
    "known": "only known failures",
    "FAIL": "failed",
    "ERROR": "a fault in the test code",
    ".": "no case ran",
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
