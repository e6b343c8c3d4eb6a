"""Keeping down the time limits that one route's hangs cost."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from pytest_gpuinterop.suite.case import Case

_SPARE_LIMITS = 2
_SHORT_SHARE = 1 / 20  # Of the time limit.
_MARGIN = 4  # Times the slowest format case that has finished.

_Traits = frozenset[tuple[str, object]]


def _traits(case: Case) -> _Traits:
    """What can tell two cases of one format apart."""
    traits = {
        "is a buffer": case.spec.target.is_buffer,
        "target": case.spec.target.name,
        "direction": case.writer.api.prefix,
        "writer": str(case.writer),
        "reader": str(case.reader),
        "variant": case.spec.variant,
    }
    return frozenset(traits.items())


@dataclass
class _Pattern:
    """Cases that hung, and what they have in common. No case that has it too has finished."""

    traits: _Traits
    witnesses: list[str]


class Hangs:
    """The hangs of one route, and the cases that they make not worth a whole time limit.

    Once two cases of a format have hung, those with all that they share get a short one. Each
    further hang widens the pattern by a trait, so a whole format costs at most seven whole limits.
    `excused` says whether the gate would allow a case to hang.
    """

    def __init__(self, excused: Callable[[str], bool]) -> None:
        self.spare_limits = _SPARE_LIMITS  # For retries, controls and reruns together.
        self.ids: set[str] = set()  # Of the cases that hung.
        self._excused = excused
        self._patterns: dict[str, list[_Pattern]] = defaultdict(list)
        self._finished: dict[str, list[Case]] = defaultdict(list)
        self._slowest = 0.0

    def note_finished(self, case: Case, seconds: float) -> None:
        if not case.scenario:
            self._slowest = max(self._slowest, seconds)
            self._finished[case.format].append(case)
            patterns = self._patterns[case.format]
            patterns[:] = [each for each in patterns if not each.traits <= _traits(case)]

    def note_hang(self, case: Case) -> None:
        self.ids.add(case.id)
        if case.scenario:  # Each is slow in its own way, and says nothing of another.
            return
        name, traits = case.format, _traits(case)
        finished = [_traits(each) for each in self._finished[name]]
        for pattern in self._patterns[name]:
            common = pattern.traits & traits
            if not any(common <= each for each in finished):
                pattern.traits = common
                pattern.witnesses.append(case.id)
                return
        self._patterns[name].append(_Pattern(traits, [case.id]))

    def limit_for(self, case: Case, timeout: float) -> float:
        for pattern in self._patterns.get(case.format, ()):
            if len(pattern.witnesses) > 1 and pattern.traits <= _traits(case):
                # A short limit must never be what turns a run red.
                fails_anyway = not all(map(self._excused, pattern.witnesses))
                if fails_anyway or self._excused(case.id):
                    return min(timeout, max(timeout * _SHORT_SHARE, self._slowest * _MARGIN))
        return timeout
