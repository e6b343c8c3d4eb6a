"""A run in one screen of Markdown, for a CI job's summary."""

from collections import Counter

from pytest_gpuinterop.records import STATUSES, Results, RunRecord
from pytest_gpuinterop.reports.summary import (
    FailureGroup,
    again_command,
    caveats,
    driver_lines,
    failure_groups,
    problems,
    route_marks,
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

MOST_GROUPS = 30  # CI services limit the size of a summary.
LONGEST_TEXT = 500


def markdown_report(results: Results) -> str:
    word, reason = verdict(results)
    label = f" ({markdown(results.run.label)})" if results.run.label else ""
    blocks = [f"## GPU interop: {word}{label}", reason]
    blocks += [f"> **{markdown(line)}**" for line in caveats(results)]
    blocks += [f"**Problem:** {markdown(line)}" for line in problems(results)]
    blocks.append(markdown_table(*_counts(results)).rstrip())
    groups = failure_groups(results.cases)
    blocks += ["### Failures by cause"] if groups else []
    for group in groups[:MOST_GROUPS]:
        first = group.cases[0]
        blocks.append(
            f"- **{markdown(_heading(results.run, group))}**\n"
            f"  - {markdown_code(first.id)}: {markdown(_diagnosis(group))}\n"
            f"  - again: {markdown_code(again_command(results.run, first.id))}"
        )
    if len(groups) > MOST_GROUPS:
        blocks.append(f"The HTML report has {counted(len(groups) - MOST_GROUPS, 'more group')}.")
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
            where = ", ".join(filter(None, [route.window, *route_marks(route)]))
            title = f"{name} ({where})" if where else name
            lines += [f"{title}: {line}" for line in driver_lines(route)]
        else:
            lines.append(f"{name} is unavailable: {route.reason}. {route.remedy}.")
    return lines


def _heading(run: RunRecord, group: FailureGroup) -> str:
    blame = f", blame: {group.blame}" if group.blame else ""
    return f"{route_title(run, group.route)}: {group.cause}, {group.count}{blame}"


def _diagnosis(group: FailureGroup) -> str:
    first = group.cases[0]
    parts = [
        (first.diagnosis or first.status)[:LONGEST_TEXT],
        explain(first) if first.gate or first.note else "",
    ]
    return "; ".join(filter(None, parts))
