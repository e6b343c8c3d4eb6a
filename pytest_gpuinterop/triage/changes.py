"""Many changed cases, told as the few events that they amount to."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pytest_gpuinterop.base.records import FAILING, CaseRecord
from pytest_gpuinterop.gate.baseline_file import EITHER_FAILURE
from pytest_gpuinterop.gate.comparison import KINDS, WORSE, Change
from pytest_gpuinterop.triage import grouped
from pytest_gpuinterop.triage.findings import extent, findings_of


@dataclass
class Event:
    """Cases of one route that changed in the same way, as when one fault came or went."""

    word: str
    route: str
    changes: list[Change]  # The smallest case comes first.
    affected: str
    spared: str = ""

    @property
    def worse(self) -> bool:
        return self.word in WORSE

    @property
    def before(self) -> list[str]:
        return _commonest_first(result_of(change.old) for change in self.changes)

    @property
    def after(self) -> list[str]:
        return _commonest_first(result_of(change.new) for change in self.changes)

    @property
    def note(self) -> str | None:
        return _note(self.changes[0])

    @property
    def correction(self) -> str | None:
        return self.changes[0].correction


def _fault_of(change: Change) -> CaseRecord | None:
    """A new failure is told apart by what it is now, and a fixed one by what it was."""
    case = change.old if change.word == "fixed" else change.new
    return case if case and case.status in (*FAILING, EITHER_FAILURE) else None


def _events(changes: list[Change], run: list[CaseRecord]) -> Iterator[Event]:
    word, route, by_id = changes[0].word, changes[0].route, {it.id: it for it in changes}
    passed = (case.id for case in run if case.route == route and case.status == "pass")
    passing = [case_id for case_id in passed if case_id not in by_id]
    failures = list(filter(None, map(_fault_of, changes)))
    if len(failures) < len(changes) or changes[0].correction:
        yield Event(word, route, changes, extent([*by_id], passing))
        return
    failing = (case.id for case in run if case.route == route and case.status in FAILING)
    for found in findings_of(failures, passing, failing):
        members = [by_id[case.id] for case in found.cases]
        yield Event(word, route, members, found.affected, found.spared)


def events_of(changes: Iterable[Change], run: list[CaseRecord]) -> list[Event]:
    """The worst kinds come first, and within a kind the largest. `run` is the newer side."""
    alike = grouped(changes, lambda it: (it.word, it.route, it.correction, _note(it)))
    events = [event for each in alike for event in _events(each, run)]
    return sorted(events, key=lambda event: ([*KINDS].index(event.word), -len(event.changes)))


def result_of(case: CaseRecord | None) -> str:
    if case is None:
        return "absent"
    if case.cost:
        return case.cost.word or "measured"
    return f"mismatch ({case.cause})" if case.status == "mismatch" and case.cause else case.status


def _note(change: Change) -> str | None:
    return next((case.note for case in (change.new, change.old) if case and case.note), None)


def _commonest_first(texts: Iterable[str]) -> list[str]:
    return [text for text, _ in Counter(texts).most_common()]
