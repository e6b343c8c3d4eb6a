"""What changed between two runs or baselines."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import opened
from pytest_gpuinterop.base.records import (
    LEVELS,
    OWN_TESTS,
    SESSION,
    TESTED,
    CaseRecord,
    Debt,
    EndRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
    is_own_test,
    route_of,
)
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import EITHER_FAILURE, is_empty, parse_baseline
from pytest_gpuinterop.gate.corrections import correction_of
from pytest_gpuinterop.gate.differences import (
    HARMLESS,
    IMPROVEMENTS,
    MEANINGS,
    REGRESSIONS,
    UPGRADES,
    difference,
)
from pytest_gpuinterop.gate.judge import judge, judged
from pytest_gpuinterop.gate.lists import some
from pytest_gpuinterop.gate.releases import in_order, is_made_on_demand
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import parse_results

WORSE = (*REGRESSIONS, "not-run", "error")
KINDS = {
    **{word: MEANINGS[word] for word in REGRESSIONS},
    "not-run": "a pass that the new run does not have",
    "error": "a fault in the test code, so there is no verdict",
    **{word: MEANINGS[word] for word in (*HARMLESS, *IMPROVEMENTS, "known-flake", *UPGRADES)},
    "moved": "a pass that a later release has at a higher level, or no longer",
    "added-failure": "a known failure of a case that the old run does not have",
    "added": "a case that only the new side has",
}
_VERDICTS = TESTED | {EITHER_FAILURE}


@dataclass
class Snapshot:
    """One side of a comparison: a results file or a baseline."""

    name: str
    results: Results
    baseline: Baseline
    is_run: bool

    @classmethod
    def of_run(cls, name: str, results: Results) -> "Snapshot":
        return cls(name, results, Baseline.of(results), is_run=True)

    @classmethod
    def of_baseline(cls, name: str, baseline: Baseline) -> "Snapshot":
        routes = {
            route: RouteRecord(
                each.available,
                each.window,
                software=bool(each.software),
                emulated=each.emulated,
                reason="" if each.available else "it was unavailable",
                stand_ins=each.stand_ins,
            )
            for route, each in baseline.routes.items()
        }
        release = min(baseline.releases.values(), key=in_order, default="")
        level = max((it.level for it in baseline.scopes), key=LEVELS.index, default="default")
        run = RunRecord("", release, "", level, 0, routes)
        cases = [
            CaseRecord.named(
                case_id,
                held.status,
                cause=held.cause,
                note=held.note,
                modifiers=[*held.modifiers],
                layout=held.layout,
                subtests=held.subtests,
                cost=held.cost,
            )
            for case_id, held in baseline.cases.items()
        ]
        # With these rows, deqp-runner's files from `report` say that their run was not sound.
        rows = [each for each in baseline.foreign if each.startswith("gpuinterop.run-")]
        end = EndRecord(passed=not rows, findings=[Remark(it, f"it lists {it}.") for it in rows])
        return cls(name, Results(run, cases, end), baseline, is_run=False)


def read_snapshot(path: Path) -> Snapshot:
    """It reads the file once, so a pipe will do."""
    with opened(path) as file:
        if file.peek().lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            return Snapshot.of_run(str(path), judged(path, parse_results(path, file)))
        lines = parse_baseline(path, file)
    if is_empty(lines):
        raise BadInput(f"{path} is empty.")
    baseline = Baseline()
    baseline.add(lines)
    return Snapshot.of_baseline(str(path), baseline)


@dataclass
class Change:
    """One case whose result differs between two runs."""

    id: str
    word: str  # One of `KINDS`.
    old: CaseRecord | None
    new: CaseRecord | None
    correction: str | None = None

    @property
    def route(self) -> str:
        """An own test's id does not say, and nor does its line in a baseline."""
        return max(case.route for case in (self.old, self.new) if case)


@dataclass
class Comparison:
    """The differences between an older run or baseline and a newer one."""

    old: Snapshot
    new: Snapshot
    changes: list[Change]
    verdict: EndRecord
    common: int  # How many cases both have.

    def count(self, *words: str) -> int:
        return sum(change.word in words for change in self.changes)

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def problems(self) -> list[str]:
        return [each.text for each in self.verdict.findings if each.fails_run]


def compare(old: Snapshot, new: Snapshot) -> Comparison:
    """Judge `new` as a run that owes what `old` showed, with `old` as its baseline."""
    before = {case.id: case for case in old.results.cases}
    after = {case.id: case for case in new.results.cases}
    tested = {it.route for it in before.values() if it.status in _VERDICTS}
    required = sorted(tested.intersection(map(route_of, before)) - {OWN_TESTS})
    run = replace(new.results.run, debt=Debt(), shard=None)
    run.debt.routes = [] if new.baseline.is_fails_file else required
    run.debt.must_test = not new.baseline.is_fails_file
    lost = set(run.debt.routes) - {it.route for it in after.values() if it.status != "unsupported"}
    changes = []
    for case_id in sorted({**before, **after}):
        was, now = before.get(case_id), after.get(case_id)
        explained = route_of(case_id) in lost or not (now or new.results.complete)
        if not explained and (word := _kind(old, new, was, now)):
            reason = correction_of(old.baseline, now) if now and word == "corrected" else None
            changes.append(Change(case_id, word, was, now, reason))

    worse = {change.id for change in changes if change.word in WORSE}
    cases = [_as_judged(case, before.get(case.id), case.id in worse) for case in after.values()]
    run.debt.must_meet_baseline = not (old.baseline.is_fails_file or new.baseline.is_fails_file)
    held = Results(run, cases, owed=[*after, *worse], steps={SESSION: "done"})
    held.remarks = [Remark(text, text) for text in _not_comparable(old, new)]
    gate = Gate(old.baseline, any_vendor=True, any_renderer=True)
    held.end = judge(held, gate)
    # Beside other problems, most of these would be said twice.
    if not held.problems and (texts := list(_failed_its_own_run(new, bool(worse)))):
        held.remarks = [Remark(text, text) for text in texts]
        held.end = judge(replace(held, end=None), gate)
    return Comparison(old, new, changes, held.end, len(before.keys() & after.keys()))


def _as_judged(case: CaseRecord, was: CaseRecord | None, worse: bool) -> CaseRecord:
    """Without what its own gate made of it."""
    status = "mismatch" if case.status == EITHER_FAILURE else case.status
    facts = case.id, case.route, case.format, case.target, status
    outcome, expected = "failed" if worse else "passed", was.status if was else None
    return CaseRecord(*facts, diagnosis=case.diagnosis, outcome=outcome, expected=expected)


def _kind(
    old: Snapshot, new: Snapshot, was: CaseRecord | None, now: CaseRecord | None
) -> str | None:
    if now is None:
        if new.baseline.is_fails_file:
            return "fixed" if was and was.status not in ("pass", "unsupported", "error") else None
        if not (was and was.status == "pass"):
            return None
        return "moved" if old.is_run and _has_moved(was.id, old.results, new.results) else "not-run"
    if now.status == "error":
        return "error"
    word = difference(old.baseline, now, new.results.run)
    if word != "new" and now.id not in old.baseline.cases:
        if not word:
            return None if old.baseline.is_fails_file else "added"
        # Only the new run's own gate can excuse it, unless nothing is there to compare with.
        if old.is_run and not (now.fails_run and old.baseline.cases):
            return "added-failure"
    return "known-flake" if word and now.gate == "known-flake" else word


def _has_moved(case_id: str, old: Results, new: Results) -> bool:
    """Whether a later release made the same selection, and no longer finds the case in it."""
    scope = new.run.scope
    if not scope or is_own_test(case_id) or new.run.debt.whole > len(new.owed):
        return False
    later = in_order(old.run.tool) < in_order(new.run.tool) and not is_made_on_demand(case_id)
    return later and scope.level == old.run.level and scope.covers(case_id)


def _not_comparable(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for each in (old, new):
        if not each.results.complete:
            yield f"{each.name} is cut off, so this does not compare whole runs."
        elif each.results.run.shard:
            yield f"{each.name} is only a shard. Join the shards with `gpuinterop merge` first."
    if new.baseline.is_fails_file and not old.baseline.is_fails_file:
        yield f"{new.name} lists only failures, so it cannot show that the passes still pass."


def _failed_its_own_run(new: Snapshot, explained: bool) -> Iterator[str]:
    """A run that had no baseline is not held to its failing cases: the comparison judges those."""
    results, start = new.results, f"{new.name} failed its own run"
    assert results.end
    yield from (f"{start}: {problem}" for problem in results.problems)
    if others := results.end.other_failures:
        yield f"{start}, in {some(others, 'other test')}."
    failed = [case.id for case in results.cases if case.fails_run]
    if failed and results.end.baseline is not None and not explained:
        yield f"{start} against its baseline, in {some(failed, 'case')}."
