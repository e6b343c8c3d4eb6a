"""The faults in a folder of runs: where each began and ended, and how often it flakes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord, Results, RouteRecord, is_own_route
from pytest_gpuinterop.results.file import read_results
from pytest_gpuinterop.results.journal import remarks_on_age
from pytest_gpuinterop.triage.findings import Finding, extent, findings_of
from pytest_gpuinterop.triage.traits import is_scenario

# A cell is one of these, or a failure's number from FIRST_FAILURE on.
UNKNOWN, PASSED, UNSUPPORTED, FIRST_FAILURE = range(4)
VARIED = 1 << 15  # Added if the case gave another result when the same run tried it again.

Cells = NDArray[np.uint16]

LOST_SUPPORT = "now-unsupported"
_MOST_SPELLS = 2  # A case that starts to fail more often than this is flaky.
_LEAST_AT_ONCE = 3  # Cases.
_MOST_CAUSES = 3  # In one spell. With more, the case reads rubbish, and the commonest names it.


@dataclass
class PastRun:
    """One results file, without its cases."""

    name: str
    results: Results
    machine: str = ""  # Empty unless there are several, and this one has other runs too.

    @property
    def title(self) -> str:
        run = self.results.run
        place = f" on {self.machine}" if self.machine else ""
        return f"{run.started[:10]} ({run.label or self.name}{place})"


@dataclass
class Track:
    """One route on one model of GPU. Another model's results are another story."""

    columns: dict[str, int] = field(default_factory=dict)  # By case id.
    rows: dict[str, Cells] = field(default_factory=dict)  # By the run's name.
    costs: dict[str, dict[str, Cost]] = field(default_factory=dict)  # By that, and then by case id.

    def add(self, run: PastRun, cells: dict[str, int]) -> None:
        positions = [self.columns.setdefault(case_id, len(self.columns)) for case_id in cells]
        row = self.rows[run.name] = np.zeros(len(self.columns), np.uint16)
        row[positions] = list(cells.values())

    def table(self, runs: list[PastRun]) -> Cells:
        """A row for each run, and a column for each case."""
        table = np.zeros((len(runs), len(self.columns)), np.uint16)
        for row, run in zip(table, runs, strict=True):
            known = self.rows.get(run.name, row)
            row[: len(known)] = known
        return table


@dataclass
class Timeline:
    """A series of runs, with what each route showed in each."""

    runs: list[PastRun] = field(default_factory=list)  # The earliest first.
    tracks: dict[tuple[str, str], Track] = field(default_factory=lambda: defaultdict(Track))
    failures: dict[str, int] = field(default_factory=dict)  # Each cause's number.
    notes: dict[str, str] = field(default_factory=dict)  # Baselines' notes, by case id.
    unread: list[str] = field(default_factory=list)  # Why each other file was left out.

    def add(self, name: str, results: Results) -> None:
        by_route: dict[str, dict[str, int]] = defaultdict(dict)
        costs: dict[str, dict[str, Cost]] = defaultdict(dict)
        for case in results.cases:
            by_route[case.route][case.id] = self._cell(case)
            if case.cost:
                costs[case.route][case.id] = replace(case.cost, microseconds={})
            if case.note:
                self.notes[case.id] = case.note
        run = PastRun(name, Results(results.run, [], results.end, results.remarks))
        self.runs.append(run)
        # An own test may use drivers that no fixture knows of, or crash before it has named them.
        unknown = {name: RouteRecord(available=True) for name in by_route if is_own_route(name)}
        for route_name, route in (unknown | results.run.routes).items():
            if route.available:
                track = self.tracks[route_name, _device(route)]
                track.add(run, by_route[route_name])
                track.costs[name] = costs[route_name]

    @property
    def machines(self) -> dict[str, list[int]]:
        """The positions of each one's runs."""
        found = defaultdict(list)
        for position, run in enumerate(self.runs):
            found[run.machine].append(position)
        return dict(sorted(found.items()))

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
            results = read_results(path, skim=True)
            if results.end:
                results.end.findings[:0] = remarks_on_age(path)
            timeline.add(path.relative_to(folder).as_posix(), results)
        except BadInput as problem:
            timeline.unread.append(str(problem))
    if not timeline.runs:
        why = f" {timeline.unread[0]}" if timeline.unread else ""
        raise BadInput(f"{folder} has no results file whose name ends in .jsonl.{why}")
    timeline.runs.sort(key=lambda run: run.results.run.started)
    # A container's host name is new each time, and tells nothing.
    counts = Counter(run.results.run.machine for run in timeline.runs)
    for run in timeline.runs if len(counts) > 1 else ():
        run.machine = run.results.run.machine if counts[run.results.run.machine] > 1 else ""
    return timeline


class Spell(NamedTuple):
    """A stretch of runs in which a case failed, as positions in the timeline."""

    before: int | None  # The last run that had the case without this fault.
    first: int
    last: int
    after: int | None  # The next run that had the case without it.

    @property
    def is_brief(self) -> bool:
        return self.first == self.last and None not in (self.before, self.after)

    def may_be(self, other: "Spell") -> bool:
        """Whether it could begin and end with `other`, in runs that did not have this case."""
        begins = (self.before is None or self.before < other.first) and other.first <= self.first
        ends = self.last <= other.last and (self.after is None or other.last < self.after)
        return begins and ends


@dataclass
class FaultHistory:
    """Cases of one route and device that are one fault over the same runs, or flake as one."""

    route: str
    device: str
    cause: str  # The commonest.
    spell: Spell
    ids: list[str]  # The smallest case comes first.
    affected: str
    flaky: bool
    # For each run: None if it had none of the cases, or else whether any showed the fault.
    shown: list[bool | None]
    withdrawn: bool  # It ended because cases became unsupported, so it may not be mended.

    machines: dict[str, list[int]]  # As in `Timeline`.

    @property
    def rates(self) -> dict[str, tuple[int, int]]:
        """By machine, in how many runs it showed, and of how many from its first to its last.

        A flake, and a fault that has not ended, is counted up to today.
        """
        ended = not self.flaky and self.spell.after is not None
        during = range(self.spell.first, self.spell.last + 1 if ended else len(self.shown))
        rates: dict[str, tuple[int, int]] = {}
        for name, runs in self.machines.items():
            seen = [self.shown[at] for at in runs if at in during and self.shown[at] is not None]
            rates |= {name: (seen.count(True), len(seen))} if seen else {}
        return rates

    @property
    def only_on(self) -> list[str]:
        """The machines that show it, if another was tried more than once and never did."""
        spares = any(
            not failed and tried > 1 for name, (failed, tried) in self.rates.items() if name
        )
        showing = [name for name, (failed, _) in self.rates.items() if failed]
        return showing if spares and all(showing) else []

    @property
    def rate(self) -> tuple[int, int]:
        """`rates` in sum, without the machines that it spares."""
        rates = [rate for name, rate in self.rates.items() if name in (self.only_on or [name])]
        return sum(failed for failed, _ in rates), sum(tried for _, tried in rates)


def find_faults(timeline: Timeline) -> list[FaultHistory]:
    """Those that are still there come first, and then the latest to begin."""
    causes = {number: cause for cause, number in timeline.failures.items()}
    causes[UNSUPPORTED] = LOST_SUPPORT
    faults = [
        fault
        for (route, device), track in timeline.tracks.items()
        for fault in _faults_of(route, device, track, timeline, causes)
    ]
    return sorted(
        faults, key=lambda it: (it.spell.after is not None, -it.spell.first, -len(it.ids))
    )


def _faults_of(
    route: str, device: str, track: Track, timeline: Timeline, causes: dict[int, str]
) -> Iterator[FaultHistory]:
    ids, table, machines = [*track.columns], track.table(timeline.runs), timeline.machines
    varied, table = table >= VARIED, table % VARIED
    # Being unsupported is a fault only in a case that has passed.
    lost = (table == UNSUPPORTED) & np.logical_or.accumulate(table == PASSED)
    codes = np.where((table >= FIRST_FAILURE) | lost, table, np.minimum(table, PASSED))
    alike = defaultdict(list)
    for column in np.flatnonzero((codes > PASSED).any(axis=0)):
        alike[codes[:, column].tobytes(), bool(varied[:, column].any())].append(int(column))

    steady: dict[tuple[int, Spell], list[int]] = defaultdict(list)
    flaky: dict[int, list[int]] = defaultdict(list)
    for (_, has_varied), columns in sorted(alike.items(), key=lambda each: -len(each[1])):
        cells = codes[:, columns[0]]
        spells, count = _spells(cells.tolist())
        if count > 1 and (as_one := _on_each_machine(cells, machines)):
            spells, count = [as_one], 1
        # Between passes, a lone failure is a flake, and many at once are one night's fault.
        lone = len(columns) < _LEAST_AT_ONCE and all(
            key[1].is_brief and not _home(key, steady) for key in spells
        )
        if has_varied or lone or count > _MOST_SPELLS:
            flaky[int(np.bincount(cells[cells > PASSED]).argmax())] += columns
        else:
            for key in spells:
                steady[key] += columns

    column_of = {case_id: column for column, case_id in enumerate(ids)}

    def fault(found: Finding, code_of: dict[int, int], spell: Spell | None) -> FaultHistory:
        names = [case.id for case in found.cases]
        columns = [column_of[name] for name in names]
        tried, failed = (codes[:, columns] > level for level in (UNKNOWN, PASSED))
        if spell:  # The same cases may have other faults at other times.
            for other in (slice(spell.first), slice(spell.last + 1, None)):
                failed[other] = codes[other, columns] == [code_of[it] for it in columns]
        pairs = zip(tried.sum(axis=1), failed.sum(axis=1), strict=True)
        shown = [bool(showed) if seen else None for seen, showed in pairs]
        span = spell or _span(shown)
        withdrawn = span.after is not None and table[span.after, columns].max() == UNSUPPORTED
        facts = found.causes[0], span, names, found.affected, not spell, shown, bool(withdrawn)
        return FaultHistory(route, device, *facts, machines)

    by_spell: dict[Spell | None, dict[int, int]] = defaultdict(dict)
    for (code, spell), columns in _joined(steady).items():
        by_spell[spell] |= dict.fromkeys(columns, code)
    for code, columns in flaky.items():
        by_spell[None] |= dict.fromkeys(columns, code)
    for when, code_of in by_spell.items():
        during = codes[when.first : when.last + 1] if when else codes
        passing = [ids[column] for column in np.flatnonzero(during.max(axis=0) == PASSED)]
        cases = [
            CaseRecord.named(ids[column], "mismatch", cause=causes[code])
            for column, code in code_of.items()
        ]
        yield from (fault(found, code_of, when) for found in _findings(cases, passing))


def _findings(cases: list[CaseRecord], passing: list[str]) -> Iterator[Finding]:
    """Support that is lost at one time is one fault, as it is one event in a comparison."""
    yield from findings_of((case for case in cases if case.cause != LOST_SUPPORT), passing)
    if lost := [case for case in cases if case.cause == LOST_SUPPORT]:
        lost.sort(key=lambda case: (is_scenario(case.id), len(case.id), case.id))
        yield Finding(lost, extent([case.id for case in lost], passing))


def _spells(codes: list[int]) -> tuple[list[tuple[int, Spell]], int]:
    """One case's spells with their causes, and how often it went from not failing to failing."""
    seen = [(position, code) for position, code in enumerate(codes) if code != UNKNOWN]
    stretches: list[tuple[int, list[int]]] = []
    count = 0
    for failing, group in groupby(seen, lambda each: each[1] > PASSED):
        runs = list(group)
        parts = [(code, [at for at, _ in part]) for code, part in groupby(runs, lambda it: it[1])]
        if len(parts) > _MOST_CAUSES:
            commonest = Counter(code for _, code in runs).most_common(1)[0][0]
            parts = [(commonest, [position for position, _ in runs])]
        stretches += parts
        count += failing
    spells = []
    for index, (code, positions) in enumerate(stretches):
        before = stretches[index - 1][1][-1] if index else None
        after = stretches[index + 1][1][0] if index + 1 < len(stretches) else None
        if code > PASSED:
            spells.append((code, Spell(before, positions[0], positions[-1], after)))
    return spells, count


def _on_each_machine(cells: Cells, machines: dict[str, list[int]]) -> tuple[int, Spell] | None:
    """One spell for a case that seems to come and go only because the machines take turns."""
    found = []
    for positions in machines.values():
        own = np.zeros_like(cells)
        own[positions] = cells[positions]
        spells, _ = _spells(own.tolist())
        if spells[1:] or any(spell.first == spell.last for _, spell in spells):
            return None
        found += spells
    if len({code for code, _ in found}) > 1:
        return None
    first = min((spell for _, spell in found), key=lambda it: it.first)
    last = max((spell for _, spell in found), key=lambda it: (it.after is None, it.last))
    return found[0][0], Spell(
        first.before, first.first, max(it.last for _, it in found), last.after
    )


def _joined(steady: dict[tuple[int, Spell], list[int]]) -> dict[tuple[int, Spell], list[int]]:
    """Cases that some runs left out join the fault that they could be a part of."""
    joined: dict[tuple[int, Spell], list[int]] = {}
    for key in sorted(steady, key=lambda key: key[1].first - key[1].last):
        joined.setdefault(_home(key, joined) or key, []).extend(steady[key])
    return joined


def _home(key: tuple[int, Spell], faults: Iterable[tuple[int, Spell]]) -> tuple[int, Spell] | None:
    code, spell = key
    return next((each for each in faults if each[0] == code and spell.may_be(each[1])), None)


def _span(shown: list[bool | None]) -> Spell:
    failed = [position for position, each in enumerate(shown) if each]
    clean = [position for position, each in enumerate(shown) if each is False]
    before = max((position for position in clean if position < failed[0]), default=None)
    after = min((position for position in clean if position > failed[-1]), default=None)
    return Spell(before, failed[0], failed[-1], after)
