"""Many changed cases, told as the few events that they amount to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_gpuinterop.records import FAILING, CaseRecord
from pytest_gpuinterop.results.comparison import KINDS, WORSE, Change


@dataclass
class Event:
    """Cases of one route that changed in the same way."""

    word: str
    route: str
    changes: list[Change]

    @property
    def worse(self) -> bool:
        return self.word in WORSE

    @property
    def ids(self) -> list[str]:
        return [change.id for change in self.changes]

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


def events_of(changes: Iterable[Change]) -> list[Event]:
    """The worst kinds come first, and within a kind the largest."""
    members = defaultdict(list)
    for each in changes:
        # A new failure is told apart by what it is now, and a fixed one by what it was.
        failing = each.old if each.word == "fixed" else each.new
        fault = result_of(failing) if failing and failing.status in FAILING else ""
        kind = each.correction or fault
        members[each.word, each.route, kind, _note(each)].append(each)
    events = [Event(word, route, found) for (word, route, *_), found in members.items()]
    return sorted(events, key=lambda event: ([*KINDS].index(event.word), -len(event.changes)))


def result_of(case: CaseRecord | None) -> str:
    if case is None:
        return "absent"
    return f"mismatch ({case.cause})" if case.status == "mismatch" and case.cause else case.status


def _note(change: Change) -> str | None:
    return next((case.note for case in (change.new, change.old) if case and case.note), None)


def _commonest_first(texts: Iterable[str]) -> list[str]:
    return [text for text, _ in Counter(texts).most_common()]
