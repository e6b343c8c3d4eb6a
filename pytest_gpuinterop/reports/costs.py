"""What sharing costs in a run: a line for each route, and a table."""

from collections.abc import Iterable, Iterator

from pytest_gpuinterop.base.cost import COPYING, WAITING
from pytest_gpuinterop.base.names import some_names
from pytest_gpuinterop.base.records import CaseRecord, Results
from pytest_gpuinterop.reports.summary import route_title
from pytest_gpuinterop.triage import grouped

_FEW = 2  # Measurements, which are then told in full.
COLUMNS = ("Measurement", "Word", "Small", "Large", "64 objects", "Copies", "Spread", "Remark")
LEGEND = (
    "A ratio is to the same work with nothing shared. Copies are what a large object takes beyond "
    "a small one, in copies of its bytes on the device."
)


def _by_route(results: Results) -> Iterator[tuple[str, list[CaseRecord]]]:
    for cases in grouped((case for case in results.cases if case.cost), lambda case: case.route):
        yield route_title(results.run, cases[0].route), cases


def _name(case: CaseRecord) -> str:
    return case.target.removeprefix("cost.")


def _verdicts(cases: Iterable[CaseRecord]) -> Iterator[str]:
    """On each scale the commonest word, and then the exceptions."""
    words = [(case.cost.word, _name(case)) for case in cases if case.cost]
    for scale in (COPYING, WAITING):
        found = grouped((it for it in words if it[0] in scale), lambda it: it[0])
        for place, alike in enumerate(sorted(found, key=len, reverse=True)):
            names = some_names(it[1] for it in alike) if place or not alike[1:] else len(alike)
            yield f"{alike[0][0]} ({names})"


def cost_lines(results: Results, verbose: bool = False) -> list[str]:
    """As in "vk-gl: zero-copy (19), copies (2d.r8.gl-to-vk)"."""
    lines = []
    for route, cases in _by_route(results):
        if verbose or len(cases) <= _FEW:
            lines += [f"{route}: {_name(case)}: {case.cost}" for case in cases]
            continue
        noisy = sum(bool(case.cost and case.cost.noise) for case in cases)
        verdicts = [*_verdicts(cases), *([f"noisy ({noisy})"] if noisy else [])]
        lines += [f"{route}: {', '.join(verdicts)}"] if verdicts else []
    return lines


def _row(case: CaseRecord) -> list[str]:
    cost = case.cost
    assert cost
    figures = [*map(cost.ratios.get, ("small", "large", "many")), cost.copies]
    was = case.expected_cost and f"{case.gate}: it was {case.expected_cost}"
    return [
        _name(case),
        cost.word,
        *("" if it is None else f"{it:,.1f}" for it in figures),
        f"{cost.spread:.0%}" if cost.microseconds else "",
        f"noisy, since {cost.noise}" if cost.noise and not case.fails_run else was or "",
    ]


def cost_tables(results: Results) -> dict[str, list[list[str]]]:
    """Rows of `COLUMNS`, by each route's title."""
    return {route: [*map(_row, cases)] for route, cases in _by_route(results)}
