"""A folder of results files, cut down to one small number for each case in each run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord, Results, RouteRecord, is_own_route
from pytest_gpuinterop.results.judge import read_judged

# A cell is one of these, or a failure's number from FIRST_FAILURE on.
UNKNOWN, PASSED, UNSUPPORTED, FIRST_FAILURE = range(4)
VARIED = 1 << 15  # Added if the case gave another result when the same run tried it again.

Cells = NDArray[np.uint16]


@dataclass
class Run:
    """One results file, without its cases."""

    name: str
    results: Results

    @property
    def title(self) -> str:
        run = self.results.run
        return f"{run.started[:10]} ({run.label or self.name})"


@dataclass
class Track:
    """One route on one model of GPU. Another model's results are another story."""

    columns: dict[str, int] = field(default_factory=dict)  # By case id.
    rows: dict[str, Cells] = field(default_factory=dict)  # By the run's name.

    def add(self, run: Run, cells: dict[str, int]) -> None:
        positions = [self.columns.setdefault(case_id, len(self.columns)) for case_id in cells]
        row = self.rows[run.name] = np.zeros(len(self.columns), np.uint16)
        row[positions] = list(cells.values())

    def table(self, runs: list[Run]) -> Cells:
        """A row for each run, and a column for each case."""
        table = np.zeros((len(runs), len(self.columns)), np.uint16)
        for row, run in zip(table, runs, strict=True):
            known = self.rows.get(run.name, row)
            row[: len(known)] = known
        return table


@dataclass
class Timeline:
    """A series of runs, with what each route showed in each."""

    runs: list[Run] = field(default_factory=list)  # The earliest first.
    tracks: dict[tuple[str, str], Track] = field(default_factory=lambda: defaultdict(Track))
    failures: dict[str, int] = field(default_factory=dict)  # Each cause's number.
    notes: dict[str, str] = field(default_factory=dict)  # Baselines' notes, by case id.
    unread: list[str] = field(default_factory=list)  # Why each other file was left out.

    def add(self, name: str, results: Results) -> None:
        by_route: dict[str, dict[str, int]] = defaultdict(dict)
        for case in results.cases:
            by_route[case.route][case.id] = self._cell(case)
            if case.note:
                self.notes[case.id] = case.note
        run = Run(name, Results(results.run, [], results.end))
        self.runs.append(run)
        # An own test may use drivers that no fixture knows of, or crash before it has named them.
        unknown = {name: RouteRecord(available=True) for name in by_route if is_own_route(name)}
        for route_name, route in (unknown | results.run.routes).items():
            if route.available:
                self.tracks[route_name, _device(route)].add(run, by_route[route_name])

    def _cell(self, case: CaseRecord) -> int:
        varied = VARIED if case.rerun not in (None, "error", case.status) else 0
        if case.status == "pass":
            return PASSED | varied
        if case.status == "unsupported":
            return UNSUPPORTED | varied
        if case.status == "error":
            return UNKNOWN
        cause = case.cause or case.status
        return self.failures.setdefault(cause, FIRST_FAILURE + len(self.failures)) | varied


def _device(route: RouteRecord) -> str:
    """The home's device with the route's marks, less the versions that drivers add in brackets."""
    name = route.drivers[0]["device"] if route.drivers else "an unknown device"
    return ", ".join([re.sub(r"\s*\(.*\)$", "", name), *route.marks])


def _files(folder: Path) -> Iterator[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Give the one that holds the results files.")
    return (
        path for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".jsonl", ".json")
    )


def read_timeline(folder: Path) -> Timeline:
    """Every results file in the folder and below it. One is in memory at a time."""
    timeline = Timeline()
    for path in _files(folder):
        try:
            timeline.add(path.relative_to(folder).as_posix(), read_judged(path))
        except BadInput as problem:
            timeline.unread.append(str(problem))
    if not timeline.runs:
        why = f" {timeline.unread[0]}" if timeline.unread else ""
        raise BadInput(f"{folder} has no results file whose name ends in .jsonl.{why}")
    timeline.runs.sort(key=lambda run: run.results.run.started)
    return timeline
