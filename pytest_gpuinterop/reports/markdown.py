"""A run in one screen of Markdown, for a CI job's summary."""

from collections import Counter

from pytest_gpuinterop.base.records import STATUSES, Results, RunRecord
from pytest_gpuinterop.reports.faults import Fault, count_of, faults_of
from pytest_gpuinterop.reports.summary import (
    again_command,
    caveats,
    driver_lines,
    gate_lines,
    problems,
    route_title,
    verdict,
)
from pytest_gpuinterop.reports.text import (
    counted,
    markdown,
    markdown_code,
    markdown_table,
)
from pytest_gpuinterop.results.gate import explain

MOST_FAULTS = 30  # CI services limit the size of a summary.
LONGEST_TEXT = 500


def markdown_report(results: Results) -> str:
    word, reason = verdict(results)
    label = f" ({markdown(results.run.label)})" if results.run.label else ""
    blocks = [f"## GPU interop: {word}{label}", reason]
    blocks += [f"> **{markdown(line)}**" for line in caveats(results)]
    blocks += [f"**Problem:** {markdown(line)}" for line in problems(results)]
    blocks += map(markdown, gate_lines(results))
    faults = faults_of(results.cases)
    blocks += [f"### {count_of(faults)}"] if faults else []
    blocks += [_fault(results.run, fault) for fault in faults[:MOST_FAULTS]]
    if len(faults) > MOST_FAULTS:
        blocks.append(f"The HTML report has {counted(len(faults) - MOST_FAULTS, 'more fault')}.")
    blocks += ["### Cases", markdown_table(*_counts(results)).rstrip()]
    for title, lines in (("Notes", results.notes), ("Drivers", _drivers(results.run))):
        if lines:
            blocks += [f"### {title}", "\n".join(f"- {markdown(line)}" for line in lines)]
    return "\n\n".join(blocks) + "\n"


def _counts(results: Results) -> tuple[list[str], list[list[object]]]:
    counts = Counter((case.route, case.status) for case in results.cases)
    names = dict.fromkeys([*results.run.routes, *(route for route, _ in counts)])
    rows: list[list[object]] = [
        [route_title(results.run, name), *(counts[name, status] for status in STATUSES)]
        for name in names
    ]
    return ["route", *STATUSES], rows


def _drivers(run: RunRecord) -> list[str]:
    lines = []
    for name, route in run.routes.items():
        if route.available:
            where = ", ".join(filter(None, [route.window, *route.marks]))
            title = f"{name} ({where})" if where else name
            lines += [f"{title}: {line}" for line in driver_lines(route)]
        else:
            lines.append(f"{name} is unavailable: {route.reason}. {route.remedy}.")
    return lines


def _fault(run: RunRecord, fault: Fault) -> str:
    example = fault.example
    said = [(example.diagnosis or example.status)[:LONGEST_TEXT]]
    said += [explain(example)] if example.gate else []
    lines = [
        f"- **{markdown(fault.name)}**: {markdown(fault.heading(run))}",
        *(f"{name}: {markdown(text[:LONGEST_TEXT])}" for name, text in fault.facts()),
        f"{markdown_code(example.id)}: {markdown('; '.join(said))}",
        f"again: {markdown_code(again_command(run, example.shrunk or example.id))}",
    ]
    return "\n  - ".join(lines)
