"""The report of one fault, for a driver's bug tracker."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.base import privacy
from pytest_gpuinterop.base.records import Results
from pytest_gpuinterop.gate.rules import rate_of
from pytest_gpuinterop.reports.faults import Fault
from pytest_gpuinterop.reports.summary import (
    again_command,
    blame_phrase,
    build_lines,
    caveats,
    driver_lines,
    route_title,
)
from pytest_gpuinterop.reports.text import (
    counted,
    markdown,
    markdown_block,
    markdown_code,
    printable_lines,
)

_MOST_CASES = 20


def _block(texts: Iterable[str]) -> str:
    return markdown_block([line for text in texts for line in printable_lines(text)])


def bug_report(
    results: Results,
    fault: Fault,
    promise: Mapping[str, str],
    steps: list[str],
    pictures: list[str],
) -> str:
    """`steps` says how to reproduce it, and `pictures` has the names of those beside the report."""
    run, example = results.run.for_case(fault.example), fault.example
    anonymous = partial(privacy.anonymous, machine=run.machine)

    def listed(lines: Iterable[str]) -> str:
        return "\n".join(f"- {markdown(anonymous(line))}" for line in lines)

    route, seen = run.routes[fault.route], anonymous(example.diagnosis or example.status)
    facts = [f"{name.capitalize()}: {text}" for name, text in fault.facts() if name != "note"]
    facts += [f"Blame: {blame_phrase(example.blame)}"] if example.blame else []
    facts += [f"Routes: {route_title(run, *fault.routes)}"] if fault.routes[1:] else []
    facts += [f"Failed in: {rate_of(example)}"] if example.failures else []
    own_run = replace(results, run=replace(run, routes={fault.route: route}, selected=0))
    setting = [*driver_lines(route), *build_lines(route)]
    setting += [f"Window system: {route.window}"] if route.window else []
    setting += [run.platform, *(f"{name}={value}" for name, value in run.environment.items())]
    others = [case.id for case in fault.cases[:_MOST_CASES]]
    if len(fault.cases) > _MOST_CASES:
        others.append(f"and {len(fault.cases) - _MOST_CASES:,} more")
    blocks = [
        f"# {markdown(fault.route)}: {markdown(seen)}",
        *(f"> **{markdown(anonymous(line))}**" for line in caveats(own_run)),
        listed(facts),
        "## Expected and seen",
        f"In {markdown_code(example.id)}:",
        listed([*(f"{name}: {text}" for name, text in promise.items()), f"Seen: {seen}."]),
        _block(map(anonymous, example.details)),
        " ".join(f"![{name}]({name}.png)" for name in pictures),
        "## To reproduce",
        _block(
            [*map(anonymous, steps), anonymous(again_command(run, example.shrunk or example.id))]
        ),
        "## System",
        listed([*setting, f"pytest-gpuinterop {run.tool}"]),
        f"## {counted(len(fault.cases), 'failing case')}",
        _block(others),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
