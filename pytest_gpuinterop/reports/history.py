"""The history of a folder of runs: for a terminal, as Markdown, and as a page with a picture."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from pytest_gpuinterop.base.names import some_names
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.gate.lists import some
from pytest_gpuinterop.reports.outline import OUTLINES
from pytest_gpuinterop.reports.page import render_page
from pytest_gpuinterop.reports.summary import build_lines, driver_lines, noun_for
from pytest_gpuinterop.reports.text import counted
from pytest_gpuinterop.results.builds import is_same_build
from pytest_gpuinterop.triage.cost_history import CostHistory, cost_histories
from pytest_gpuinterop.triage.history import FaultHistory, PastRun, Timeline

FORMS = ("terminal", "markdown", "json", "html")
_STRIP_WIDTH = 60
_LEGEND = "Each strip has the runs in order. █ failed, ▒ failed in some, · did not, ? not run."
_NOT_OPEN = RouteRecord(available=False)


def history_text(timeline: Timeline, faults: Sequence[FaultHistory], form: str) -> str:
    if form == "json":
        return json.dumps(_as_data(timeline, faults), indent=1) + "\n"
    costs = [*cost_histories(timeline)]
    sections = {
        "Changes in cost": [line for each in costs for line in _cost_steps(timeline, each)],
        "Builds": [*_builds(timeline)],
        "Runs that were not sound": [*_troubles(timeline)],
    }
    if form == "html":
        return render_page(
            "history.html",
            style="history.css",
            runs=timeline.runs,
            faults=faults,
            overview=_overview(timeline, faults),
            sections=sections,
            headline=_headline,
            facts=lambda fault: list(_facts(timeline, fault)),
            stretches=_stretches,
            plots={each.title: [*_curves(each)] for each in costs if timeline.runs[1:]},
        )
    outline = OUTLINES[form]()
    outline.items(_overview(timeline, faults), [_LEGEND] if faults else [])
    for standing, group in groupby(faults, lambda fault: fault.spell.after is None):
        outline.heading("In the latest runs" if standing else "Not in the latest runs")
        for fault in group:
            outline.items(_headline(fault), [*_strips(fault), *_facts(timeline, fault)])
    for heading, lines in sections.items():
        if lines:
            outline.heading(heading)
            outline.items("", lines)
    return str(outline)


def _as_data(timeline: Timeline, faults: Sequence[FaultHistory]) -> dict[str, object]:
    def run_data(position: int, past: PastRun) -> dict[str, object]:
        run = past.results.run
        return {
            "file": past.name,
            **{name: getattr(run, name) for name in ("started", "label", "machine", "tool")},
            "passed": past.results.passed,
            "problems": _problems(past),
            "marks": {name: route.marks for name, route in run.routes.items() if route.available},
            "same_build": steps.get(position),
        }

    def fault_data(fault: FaultHistory) -> dict[str, object]:
        plain = ("route", "device", "cause", "flaky", "withdrawn", "only_on", "shown")
        return {
            **{name: getattr(fault, name) for name in plain},
            **fault.spell._asdict(),
            "extent": fault.affected,
            "machines": {name: {"failed": a, "tried": b} for name, (a, b) in fault.rates.items()},
            "cases": fault.ids,
        }

    def cost_data(history: CostHistory) -> dict[str, object]:
        changes = (it for alike in history.steps() for it in alike)
        return {
            "title": history.title,
            "changes": [{"run": it.position, "change": it.word, "id": it.id} for it in changes],
            "cases": {
                case_id: [
                    {"run": at, "word": it.word, "ratios": it.ratios, "noisy": bool(it.noise)}
                    for at, it in costs.items()
                ]
                for case_id, costs in history.series.items()
            },
        }

    steps = _build_steps(timeline)
    return {
        "version": 1,
        "runs": [run_data(*each) for each in enumerate(timeline.runs)],
        "faults": [fault_data(fault) for fault in faults],
        "costs": [cost_data(each) for each in cost_histories(timeline)],
        "unread": timeline.unread,
    }


def _overview(timeline: Timeline, faults: Sequence[FaultHistory]) -> str:
    runs, standing = timeline.runs, sum(fault.spell.after is None for fault in faults)
    return (
        f"{counted(len(runs), 'run')}, from {runs[0].title} to {runs[-1].title}. "
        f"{counted(len(faults), 'fault')}: {standing:,} in the latest runs, "
        f"{sum(fault.flaky for fault in faults):,} flaky."
    )


def _headline(fault: FaultHistory) -> str:
    cases = counted(len(fault.ids), noun_for(fault.route))
    manner = ", flaky" if fault.flaky else ""
    if machines := " and ".join(fault.only_on):
        always = fault.rate[0] == fault.rate[1] and not fault.flaky
        manner += f", always, on {machines}" if always else f", only on {machines}"
    return f"{fault.route} on {fault.device}: {fault.cause}{manner}, {cases}"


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
    before, after = (it.results.run.routes.get(route, _NOT_OPEN) for it in (earlier, later))
    same = is_same_build(before, after)
    old, new = (
        [
            *([] if same else (*driver_lines(opened), *build_lines(opened))),
            f"pytest-gpuinterop {each.results.run.tool}",
        ]
        for opened, each in ((before, earlier), (after, later))
    )
    text = f"{later.title}, after {earlier.title}"
    text += ". The drivers did not change" if same else ""
    changed = "; ".join(line for line in new if line not in old)
    return f"{text}. New there: {changed}" if changed else text


def _cost_steps(timeline: Timeline, history: CostHistory) -> Iterator[str]:
    for first, *others in history.steps():
        names = some_names(it.id.rpartition("/")[2] for it in (first, *others))
        yield (
            f"{history.title}: {first.word} from {timeline.runs[first.position].title} on, in "
            f"{names}. {'The first' if others else 'It'} was {first.was.summary}; now "
            f"{first.now.summary}."
        )


def _curves(history: CostHistory) -> Iterator[tuple[str, str, str]]:
    """Each ratio's title, its class, and its points: the run, and minus its logarithm."""
    changed = {it.id: it.word for alike in history.steps() for it in alike}
    for case_id, costs in sorted(history.series.items(), key=lambda it: it[0] in changed):
        look = {None: "steady", "cheaper": "clean"}.get(changed.get(case_id), "failed")
        sound = {at: it.ratios for at, it in costs.items() if not it.noise}
        for name in dict.fromkeys(name for ratios in sound.values() for name in ratios):
            points = (f"{at},{-math.log10(it[name]):.2f}" for at, it in sound.items() if name in it)
            yield f"{case_id}, {name}", look, " ".join(points)


def _build_steps(timeline: Timeline) -> dict[int, bool]:
    """Whether each run had the build of the last one on its machine, where that is known."""
    steps = {}
    for positions in timeline.machines.values():
        for earlier, later in pairwise(positions):
            old, new = (timeline.runs[at].results.run.routes for at in (earlier, later))
            pairs = [(old[name], it) for name, it in new.items() if name in old and build_lines(it)]
            if pairs := [(was, now) for was, now in pairs if build_lines(was)]:
                steps[later] = all(is_same_build(*pair) for pair in pairs)
    return steps


def _builds(timeline: Timeline) -> Iterator[str]:
    steps = _build_steps(timeline)
    for machine, positions in timeline.machines.items():
        for same, verb in ((False, "changed"), (True, "did not change")):
            if runs := [timeline.runs[at].title for at in positions if steps.get(at) == same]:
                place = f" on {machine}" if machine else ""
                yield f"The drivers{place} {verb} before {some(runs[::-1], 'run')}."


def _problems(run: PastRun) -> list[str]:
    if run.results.complete:
        return run.results.problems
    return [it.text for it in run.results.remarks if it.fails_run] or ["It was cut off."]


def _troubles(timeline: Timeline) -> Iterator[str]:
    runs = defaultdict(list)
    for run in timeline.runs:
        for text in _problems(run):
            runs[text].append(run.title)
    for problem, titles in runs.items():
        span = f"{len(titles):,} runs from {titles[0]} to {titles[-1]}"
        yield f"{span if titles[1:] else titles[0]}: {problem}"
    yield from (f"Left out: {reason}" for reason in timeline.unread)


def _strips(fault: FaultHistory) -> Iterator[str]:
    """One for each machine that has run its cases."""
    for name, positions in fault.machines.items():
        if any(fault.shown[at] is not None for at in positions):
            yield f"{_strip([fault.shown[at] for at in positions])} {name}".rstrip()


def _strip(shown: list[bool | None]) -> str:
    width = min(len(shown), _STRIP_WIDTH)
    marks = []
    for index in range(width):
        seen = set(shown[index * len(shown) // width : (index + 1) * len(shown) // width]) - {None}
        marks.append("▒" if len(seen) == 2 else "█" if True in seen else "·" if seen else "?")
    return "".join(marks)


def _stretches(fault: FaultHistory, positions: list[int]) -> Iterator[tuple[str, int, int, int]]:
    """One machine's bars: how each is drawn, its first and last runs, and where it ends."""
    ends = dict(pairwise([*positions, len(fault.shown)]))
    for showed, group in groupby(positions, lambda at: fault.shown[at]):
        runs = list(group)
        if showed is not None:
            yield ("failed" if showed else "clean"), runs[0], runs[-1], ends[runs[-1]]
