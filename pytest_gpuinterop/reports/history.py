"""The history of a folder of runs: for a terminal, as Markdown, and as a page with a picture."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.reports.outline import OUTLINES
from pytest_gpuinterop.reports.page import render_page
from pytest_gpuinterop.reports.summary import driver_lines, noun_for
from pytest_gpuinterop.reports.text import counted
from pytest_gpuinterop.triage.history import FaultHistory, PastRun, Timeline

FORMS = ("terminal", "markdown", "html")
_STRIP_WIDTH = 60
_LEGEND = "Each strip has the runs in order. █ failed, ▒ failed in some, · did not, ? not run."


def history_text(timeline: Timeline, faults: Sequence[FaultHistory], form: str) -> str:
    if form == "html":
        return render_page(
            "history.html",
            style="history.css",
            runs=timeline.runs,
            faults=faults,
            overview=_overview(timeline, faults),
            troubles=list(_troubles(timeline)),
            headline=_headline,
            facts=lambda fault: list(_facts(timeline, fault)),
            stretches=_stretches,
        )
    outline = OUTLINES[form]()
    outline.items(_overview(timeline, faults), [_LEGEND] if faults else [])
    for standing, group in groupby(faults, lambda fault: fault.spell.after is None):
        outline.heading("In the latest runs" if standing else "Not in the latest runs")
        for fault in group:
            outline.items(_headline(fault), [_strip(fault.shown), *_facts(timeline, fault)])
    if troubles := list(_troubles(timeline)):
        outline.heading("Runs that were not sound")
        outline.items("", troubles)
    return str(outline)


def _overview(timeline: Timeline, faults: Sequence[FaultHistory]) -> str:
    runs, standing = timeline.runs, sum(fault.spell.after is None for fault in faults)
    return (
        f"{counted(len(runs), 'run')}, from {runs[0].title} to {runs[-1].title}. "
        f"{counted(len(faults), 'fault')}: {standing:,} in the latest runs, "
        f"{sum(fault.flaky for fault in faults):,} flaky."
    )


def _headline(fault: FaultHistory) -> str:
    cases = counted(len(fault.ids), noun_for(fault.route))
    flaky = ", flaky" if fault.flaky else ""
    return f"{fault.route} on {fault.device}: {fault.cause}{flaky}, {cases}"


def _facts(timeline: Timeline, fault: FaultHistory) -> Iterator[str]:
    runs, (before, first, last, after) = timeline.runs, fault.spell
    yield f"affects: {fault.affected}"
    yield f"such as {fault.ids[0]}"
    if before is None:
        yield f"began: it is in the first run that has these cases, {runs[first].title}"
    else:
        yield f"began: {_step(fault.route, runs[before], runs[first])}"
    if after is None:
        yield f"not ended: it is in {runs[last].title}"
    elif fault.flaky:
        since = counted(sum(each is not None for each in fault.shown[after:]), "run")
        yield f"last seen: {runs[last].title}, and not in the {since} since"
    else:
        word = "ended, as unsupported" if fault.withdrawn else "ended"
        yield f"{word}: {_step(fault.route, runs[last], runs[after])}"
    failed, tried = fault.rate
    if fault.flaky:
        yield f"flakes: in {failed:,} of the {tried:,} runs since it began ({failed / tried:.0%})"
    else:
        yield f"flakes: never; it failed in {failed:,} of {counted(tried, 'run')}"
    notes = Counter(timeline.notes[each] for each in fault.ids if each in timeline.notes)
    yield from (f"note: {note}" for note, _ in notes.most_common(3))


def _step(route: str, earlier: PastRun, later: PastRun) -> str:
    """From one run to another, with what was replaced between them."""
    old, new = (
        [
            *driver_lines(each.results.run.routes.get(route, RouteRecord(available=False))),
            f"pytest-gpuinterop {each.results.run.tool}",
        ]
        for each in (earlier, later)
    )
    changed = "; ".join(line for line in new if line not in old)
    return f"{later.title}, after {earlier.title}" + (f". New there: {changed}" if changed else "")


def _troubles(timeline: Timeline) -> Iterator[str]:
    runs = defaultdict(list)
    for run in timeline.runs:
        for text in run.results.problems if run.results.complete else ["It was cut off."]:
            runs[text].append(run.title)
    for problem, titles in runs.items():
        span = f"{len(titles):,} runs from {titles[0]} to {titles[-1]}"
        yield f"{span if titles[1:] else titles[0]}: {problem}"
    yield from (f"Left out: {reason}" for reason in timeline.unread)


def _strip(shown: list[bool | None]) -> str:
    width = min(len(shown), _STRIP_WIDTH)
    marks = []
    for index in range(width):
        seen = set(shown[index * len(shown) // width : (index + 1) * len(shown) // width]) - {None}
        marks.append("▒" if len(seen) == 2 else "█" if True in seen else "·" if seen else "?")
    return "".join(marks)


def _stretches(fault: FaultHistory) -> Iterator[tuple[str, int, int]]:
    """The picture's bars: how each is drawn, its first run, and how many runs it has."""
    start = 0
    for showed, group in groupby(fault.shown):
        length = len(list(group))
        if showed is not None:
            yield ("failed" if showed else "clean"), start, length
        start += length
