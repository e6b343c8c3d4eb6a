"""What changed between two runs or baselines."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_gpuinterop.base.records import TESTED, CaseRecord, is_own_test, route_of
from pytest_gpuinterop.results.baseline_file import EITHER_FAILURE
from pytest_gpuinterop.results.corrections import as_recorded, correction_of
from pytest_gpuinterop.results.differences import (
    IMPROVEMENTS,
    MEANINGS,
    REGRESSIONS,
    UPGRADES,
    difference,
)
from pytest_gpuinterop.results.flakes_and_skips import some
from pytest_gpuinterop.results.snapshot import Snapshot

WORSE = (*REGRESSIONS, "not-run", "error")
KINDS = {
    **{word: MEANINGS[word] for word in REGRESSIONS},
    "not-run": "a pass that the new run does not have",
    "error": "a fault in the test code, so there is no verdict",
    **{word: MEANINGS[word] for word in ("changed-cause", *IMPROVEMENTS, "known-flake", *UPGRADES)},
    "added-failure": "a failure of a case that the old run does not have",
    "added": "a case that only the new side has",
}
_VERDICTS = TESTED | {EITHER_FAILURE}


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
    problems: list[str]  # Each fails the comparison.
    common: int  # How many cases both have.

    def count(self, *words: str) -> int:
        return sum(change.word in words for change in self.changes)

    @property
    def passed(self) -> bool:
        return not self.problems and not self.count(*WORSE)


def compare(old: Snapshot, new: Snapshot) -> Comparison:
    before = {case.id: case for case in old.results.cases}
    after = {case.id: case for case in new.results.cases}
    lost = {} if new.baseline.is_fails_file else _lost_routes(old, new)
    changes = []
    for case_id in sorted({**before, **after}):
        was, now = before.get(case_id), after.get(case_id)
        explained = route_of(case_id) in lost or not (now or new.results.complete)
        if not explained and (word := _kind(old, new, was, now)):
            reason = correction_of(old.baseline, now) if now and word == "corrected" else None
            changes.append(Change(case_id, word, was, now, reason))

    problems = [*_not_whole(old, new), *(f"{name} is lost: {why}" for name, why in lost.items())]
    problems += _fallbacks(old, new)
    if new.results.end and (others := new.results.end.other_failures):
        problems.append(f"{new.name} failed its own run, in {some(others, 'other test')}.")
    common = before.keys() & after.keys()
    compared = after if old.baseline.is_fails_file else common
    if not any(after[each].status in _VERDICTS for each in compared) and not (
        problems or new.baseline.is_fails_file
    ):
        problems.append("Nothing was compared: the new run tested no case that the old one has.")
    if not problems:  # Or else most would be said twice.
        problems += [f"{new.name} failed its own run: {line}" for line in new.results.problems]
    return Comparison(old, new, changes, problems, len(common))


def _kind(
    old: Snapshot, new: Snapshot, was: CaseRecord | None, now: CaseRecord | None
) -> str | None:
    if now is None:
        if new.baseline.is_fails_file:
            return "fixed" if was and was.status not in ("pass", "unsupported", "error") else None
        return "not-run" if was and was.status == "pass" else None
    if now.status == "error":
        return "error"
    word = difference(old.baseline, now, new.results.run.level)
    if word != "new" and now.id not in old.baseline.expected:
        if not word:
            return None if old.baseline.is_fails_file else "added"
        # A baseline, as in the gate, excuses only what it lists. A user's new test is no upgrade.
        if old.is_run and not (is_own_test(now.id) and now.fails_run):
            return "added-failure"
    return "known-flake" if word and now.gate == "known-flake" else word


def _not_whole(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for each in (old, new):
        if not each.results.complete:
            yield f"{each.name} is cut off, so this does not compare whole runs."
        elif each.results.run.shard:
            yield f"{each.name} is only a shard. Join the shards with `gpuinterop merge` first."
    if new.baseline.is_fails_file and not old.baseline.is_fails_file:
        yield f"{new.name} lists only failures, so it cannot show that the passes still pass."


def _lost_routes(old: Snapshot, new: Snapshot) -> dict[str, str]:
    """Why each route that used to give verdicts gives none."""
    lost, results = {}, new.results
    generated = (case for case in old.results.cases if not is_own_test(case.id))
    tested = {case.route for case in generated if case.status in _VERDICTS}
    tried = {case.route for case in results.cases}
    for name in sorted(tested - {c.route for c in results.cases if c.status != "unsupported"}):
        route = results.run.routes.get(name)
        if old.baseline.never_shared(name, route):
            continue
        if route and not route.available:
            lost[name] = f"{route.reason.rstrip('.')}."
        elif results.complete:
            lost[name] = "every case is unsupported." if name in tried else "it was not run."
    return lost


def _fallbacks(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for name, now in new.baseline.routes.items():
        earlier = old.baseline.routes.get(name)
        if earlier and earlier.available and now.available:
            for fallback in earlier.fallbacks_of(as_recorded(old.baseline, name, now)):
                yield f"{name}: {fallback}."
