"""Comparisons between runs or baselines: for a terminal, and as Markdown, JSON or a page."""

import json
from collections.abc import Iterable, Iterator, Sequence

from pytest_gpuinterop.base.records import RouteRecord, RunRecord
from pytest_gpuinterop.gate.comparison import KINDS, WORSE, Change, Comparison, Snapshot
from pytest_gpuinterop.reports.outline import OUTLINES, Outline
from pytest_gpuinterop.reports.page import render_page
from pytest_gpuinterop.reports.summary import (
    again_command,
    build_lines,
    caveats,
    driver_lines,
    noun_for,
    route_title,
)
from pytest_gpuinterop.reports.text import counted
from pytest_gpuinterop.results.builds import is_same_build
from pytest_gpuinterop.triage.changes import Event, events_of, result_of

FORMS = ("terminal", "markdown", "json", "html")
_LONGEST_DIAGNOSIS = 300
_ABSENT = RouteRecord(available=False)


def comparison_text(comparisons: Sequence[Comparison], form: str) -> str:
    if form == "json":
        return json.dumps(_as_data(comparisons), indent=1) + "\n"
    if form == "html":
        return _page(comparisons)
    outline = OUTLINES[form]()
    for each in comparisons:
        outline.heading(f"{_title(each.old)} -> {_title(each.new)}")
        outline.items("", _caveats(each))
        add_events(outline, each.new.results.run, _events(each))
        for name, old, new in _changed_drivers(each):
            lines = [*(f"was {line}" for line in old), *(f"now {line}" for line in new)]
            outline.items(f"{name}: the drivers changed", lines)
        outline.items(_same_builds(each))
        outline.items("", each.problems)
        outline.items(": ".join(_verdict(each)))
    return str(outline)


def add_events(outline: Outline, run: RunRecord, events: Iterable[Event]) -> None:
    for event in events:
        label = "REGRESSION " if event.worse else ""
        example = event.changes[0]
        lines = [*_facts(event), f"such as {example.id}{_why(example)[:_LONGEST_DIAGNOSIS]}"]
        outline.items(f"{label}{event.word}: {_headline(run, event)}", lines)


def _events(comparison: Comparison) -> list[Event]:
    return events_of(comparison.changes, comparison.new.results.cases)


def _title(side: Snapshot) -> str:
    title = side.results.run.title
    return f"{side.name} ({title})" if title else side.name


def _headline(run: RunRecord, event: Event) -> str:
    before, after = " or ".join(event.before), " or ".join(event.after)
    cases = counted(len(event.changes), noun_for(event.route))
    return f"{route_title(run, event.route)}, {before} -> {after}, {cases}"


def _facts(event: Event) -> list[str]:
    facts = [f"affects: {event.affected}", *([f"spares: {event.spared}"] if event.spared else [])]
    facts += [f"not the driver's change: {event.correction}"] if event.correction else []
    return facts + ([f"note: {event.note}"] if event.note else [])


def _why(change: Change) -> str:
    if (old := change.old and change.old.cost) and (new := change.new and change.new.cost):
        return f": was {old.summary}; now {new if new.microseconds else new.summary}"
    return f": {change.new.diagnosis}" if change.new and change.new.diagnosis else ""


def _page(comparisons: Sequence[Comparison]) -> str:
    sections = [
        {
            "comparison": each,
            "verdict": _verdict(each),
            "caveats": _caveats(each),
            "drivers": list(_changed_drivers(each)),
            "same": _same_builds(each),
            "events": _events(each),
        }
        for each in comparisons
    ]
    return render_page(
        "comparison.html",
        sections=sections,
        kinds=KINDS,
        again=again_command,
        title=_title,
        headline=_headline,
        facts=_facts,
        why=_why,
    )


def _as_data(comparisons: Sequence[Comparison]) -> dict[str, object]:
    def side_data(side: Snapshot) -> dict[str, str]:
        run = side.results.run
        return {"file": side.name, "label": run.label, "machine": run.machine}

    def event_data(event: Event) -> dict[str, object]:
        return {
            "change": event.word,
            "regression": event.worse,
            "route": event.route,
            "extent": event.affected,
            "spares": event.spared,
            "note": event.note,
            "correction": event.correction,
            "cases": [
                {"id": each.id, "old": result_of(each.old), "new": result_of(each.new)}
                for each in event.changes
            ],
        }

    return {
        "version": 1,
        "passed": all(each.passed for each in comparisons),
        "comparisons": [
            {
                "old": side_data(each.old),
                "new": side_data(each.new),
                "passed": each.passed,
                "problems": each.problems,
                "caveats": _caveats(each),
                "drivers": {name: {"old": a, "new": b} for name, a, b in _changed_drivers(each)},
                "same_build": _routes_on_one_build(each),
                "events": [event_data(event) for event in _events(each)],
            }
            for each in comparisons
        ],
    }


def _verdict(comparison: Comparison) -> tuple[str, str]:
    facts = [counted(len(comparison.problems), "problem")] if comparison.problems else []
    facts += [
        counted(comparison.count(*WORSE), "regression"),
        f"{comparison.count('fixed'):,} fixed",
    ]
    if unknown := comparison.count("added-failure"):
        facts.append(f"{counted(unknown, 'failure')} in cases that the old run lacks")
    facts.append(f"{counted(comparison.common, 'case')} in both")
    return "Passed" if comparison.passed else "Failed", f"{', '.join(facts)}."


def _caveats(comparison: Comparison) -> list[str]:
    old, new = comparison.old, comparison.new
    before, after = caveats(old.results), caveats(new.results)
    lines = [f"Both: {line}" for line in before if line in after]
    lines += [f"{old.name}: {line}" for line in before if line not in after]
    lines += [f"{new.name}: {line}" for line in after if line not in before]
    lines += [f"{old.name} failed its own run: {line}" for line in old.results.problems]
    first, second = old.results.run.tool, new.results.run.tool
    if first and second and first != second:
        blind = "" if new.is_run else " Only a results file shows all that the upgrade corrected."
        lines.append(f"They are from pytest-gpuinterop {first} and {second}.{blind}")
    return lines


def _changed_drivers(comparison: Comparison) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each route, with the lines that only the old side has and those that only the new has."""
    sides = (comparison.old, comparison.new)
    if any(side.baseline.is_fails_file for side in sides):
        return
    describe = _from_results if all(side.is_run for side in sides) else _from_header
    for name in {**sides[0].baseline.routes, **sides[1].baseline.routes}:
        old, new = (describe(side, name) for side in sides)
        builds = [build_lines(it.results.run.routes.get(name, _ABSENT)) for it in sides]
        if all(builds) and name not in _routes_on_one_build(comparison):
            old, new = old + builds[0], new + builds[1]
        if old != new:
            yield name, [x for x in old if x not in new], [x for x in new if x not in old]


def _routes_on_one_build(comparison: Comparison) -> list[str]:
    old, new = comparison.old.results.run.routes, comparison.new.results.run.routes
    return [name for name, route in new.items() if is_same_build(old.get(name, _ABSENT), route)]


def _same_builds(comparison: Comparison) -> str:
    if names := _routes_on_one_build(comparison):
        return f"The drivers did not change on {', '.join(names)}: their build ids are the same."
    runs = [it for it in (comparison.old, comparison.new) if it.is_run]
    blind = [it.name for it in runs if not any(map(build_lines, it.results.run.routes.values()))]
    return f"{blind[0]} has no build ids, so only versions were compared." if blind else ""


def _from_results(side: Snapshot, name: str) -> list[str]:
    route = side.results.run.routes.get(name)
    if route is None or not route.available:
        return ["unavailable" if route else "not run"]
    sharing = "emulated" if route.emulated else "the driver's own"
    setup = [f"Window system: {route.window}"] if route.window else []
    return [*driver_lines(route), *setup, f"Sharing: {sharing}"]


def _from_header(side: Snapshot, name: str) -> list[str]:
    identity = side.baseline.routes.get(name)
    if identity is None or not identity.available:
        return ["unavailable" if identity else "not run"]
    return [identity.summary, *(identity.drivers or ["of a version that was not recorded"])]
