"""What sharing cost in a series of runs, and where that changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from pytest_gpuinterop.base.cost import DOUBLED, QUADRUPLED, Cost
from pytest_gpuinterop.triage import grouped
from pytest_gpuinterop.triage.history import Timeline


class CostStep(NamedTuple):
    """A change in one case's cost."""

    position: int  # Of the first run that has it.
    word: str  # A cause, or "cheaper".
    id: str
    was: Cost
    now: Cost


@dataclass
class CostHistory:
    """The costs of one route, on one device and machine."""

    title: str
    series: dict[str, dict[int, Cost]]  # By case id, and then by the run's position.

    def steps(self) -> list[list[CostStep]]:
        """Those of one run and kind are together."""
        found = (step for each in self.series.items() for step in _steps(*each))
        return grouped(sorted(found, key=lambda it: it.position), lambda it: it[:2])


def _change(was: Cost, now: Cost, factor: float) -> str:
    return str(now.excess_over(was, factor) or ("cheaper" if was.excess_over(now, factor) else ""))


def _steps(case_id: str, costs: dict[int, Cost]) -> Iterator[CostStep]:
    """A change counts once the next run has it too. A creeping cost shows when it has doubled."""
    usual = next(iter(costs.values()))
    for (position, cost), following in zip_longest(costs.items(), [*costs.values()][1:]):
        word = _change(usual, cost, DOUBLED if following else QUADRUPLED)
        if word and word == _change(usual, following or cost, DOUBLED):
            yield CostStep(position, word, case_id, usual, cost)
            usual = cost
        elif not word:
            usual = usual.filled_from(cost)


def cost_histories(timeline: Timeline) -> Iterator[CostHistory]:
    for (route, device), track in timeline.tracks.items():
        for machine, positions in timeline.machines.items():
            series: dict[str, dict[int, Cost]] = {}
            for position in positions:
                for case_id, cost in track.costs.get(timeline.runs[position].name, {}).items():
                    series.setdefault(case_id, {})[position] = cost
            if series:
                yield CostHistory(
                    ", ".join(filter(None, (f"{route} on {device}", machine))), series
                )
