"""Keeping down the time limits that one route's hangs cost."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from pytest_gpuinterop.suite.case import Case

_SPARE_LIMITS = 2

_Traits = frozenset[tuple[str, object]]


def _traits(case: Case) -> _Traits:
    """What can tell two cases of one format apart."""
    traits = {
        "is a buffer": case.spec.target.is_buffer,
        "target": case.spec.target.name,
        "direction": case.writer.api.prefix,
        "writer": str(case.writer),
        "reader": str(case.reader),
        "variant": case.target if case.scenario else case.spec.variant,
    }
    return frozenset(traits.items())


@dataclass
class _Pattern:
    """Cases that hung, and what they have in common. No case that has it too has finished."""

    traits: _Traits
    witnesses: list[str]


class Hangs:
    """The hangs of one route, and the cases that they make not worth running.

    Once two cases of a format have hung, those with all that they share are not run.
    Each further hang widens the pattern by a trait, so a whole format costs at most seven limits.
    `excused` says whether the gate would allow a case to hang.
    """

    def __init__(self, excused: Callable[[str], bool]) -> None:
        self.spare_limits = _SPARE_LIMITS  # For retries, controls and reruns together.
        self.ids: set[str] = set()  # Of the cases that hung, or were taken to.
        self._excused = excused
        self._patterns: dict[str, list[_Pattern]] = defaultdict(list)
        self._finished: dict[str, list[Case]] = defaultdict(list)

    def note_finished(self, case: Case) -> None:
        self._finished[case.spec.format.name].append(case)

    def note_hang(self, case: Case) -> None:
        self.ids.add(case.id)
        name, traits = case.spec.format.name, _traits(case)
        finished = [_traits(each) for each in self._finished[name]]
        for pattern in self._patterns[name]:
            common = pattern.traits & traits
            if not any(common <= each for each in finished):
                pattern.traits = common
                pattern.witnesses.append(case.id)
                return
        self._patterns[name].append(_Pattern(traits, [case.id]))

    def concerns(self, format_name: str) -> bool:
        """A quick test, since most runs have no hang. A scenario may use any format."""
        return bool(self._patterns) and format_name in ("scenario", *self._patterns)

    def witnesses(self, case: Case) -> list[str]:
        """The hangs that make this case not worth a time limit. Empty if it should run."""
        for pattern in self._patterns.get(case.spec.format.name, ()):
            if len(pattern.witnesses) > 1 and pattern.traits <= _traits(case):
                # A guess must never be what turns a run red.
                fails_anyway = not all(map(self._excused, pattern.witnesses))
                if fails_anyway or self._excused(case.id):
                    return pattern.witnesses
        return []
