"""What a route's failures have turned out to be, so that a fault is investigated sparingly."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from pytest_gpuinterop.suite.case import Case


class Verdict(NamedTuple):
    """What repeats, controls and other readers made of one failure."""

    blame: str
    is_steady: bool  # It failed every time, also when the host waited.
    is_the_readers: bool = False  # Another method read the same object right.


class Precedents:
    """The verdicts on failures, by their cause and each of their traits."""

    def __init__(self) -> None:
        self._verdicts: dict[Hashable, set[Verdict]] = defaultdict(set)

    def add(self, case: Case, cause: str | None, verdict: Verdict) -> None:
        for each in self._like(case, cause):
            each.add(verdict)

    def verdict_on(self, case: Case, cause: str | None) -> Verdict | None:
        """The one that every failure like it got, if none of its traits is new to its cause."""
        like = self._like(case, cause)
        if not all(like):
            return None
        verdict, *others = set().union(*like)
        return verdict if verdict.is_steady and not others else None

    def _like(self, case: Case, cause: str | None) -> list[set[Verdict]]:
        if case.scenario:
            words = case.target.split(".")
            return [self._verdicts[cause, words[0], word] for word in words]
        traits = case.format, case.target, str(case.writer), str(case.reader), case.spec.variant
        return [self._verdicts[cause, each] for each in enumerate(traits)]
