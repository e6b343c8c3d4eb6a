"""Finding what separates some failing format cases from those that pass.

A set of cases is an integer, with a bit for each. Cases that failed in another way count for
neither side, since one fault can hide another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_, or_

from pytest_gpuinterop.base.records import route_of
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.triage import grouped
from pytest_gpuinterop.triage.traits import Axis, Traits, apis_of, traits_of

Trigger = dict[Axis, list[str]]  # A case meets it by having one of the traits on each of its axes.

_STRAY_PASSES = 0.05  # For each failure. A fault may spare a few cases by luck.
_LEAST_GAIN = 0.25  # Of the passes. Dividing failures that came at random gains less.
_MOST_DIVISIONS = 5  # One after another.
_HOMES = {route.name: route.home.prefix for route in BUILTIN_ROUTES}
_IDS_TO_FIND_HOME = 200  # Of any other route, it is the API that is named most.


def _home_of(route: str, ids: Sequence[str]) -> str:
    apis = Counter(prefix for each in ids[:_IDS_TO_FIND_HOME] for prefix in apis_of(each))
    return _HOMES.get(route) or max(apis, key=apis.__getitem__)


class Population:
    """The format cases that ran on one route, or on several that have a fault in common."""

    def __init__(self, failing: Iterable[str], passing: Iterable[str]) -> None:
        self.ids = sorted(failing)
        failures = len(self.ids)
        self._place_of = {case_id: place for place, case_id in enumerate(self.ids)}
        self.ids += sorted(passing)
        self.everything = (1 << len(self.ids)) - 1
        self.passing = self.everything >> failures << failures
        homes = {route_of(ids[0]): ids for ids in grouped(self.ids, route_of)}
        home = {route: _home_of(route, ids) for route, ids in homes.items()}
        self._with: list[dict[str, int]] = [defaultdict(int) for _ in Axis]
        self._traits_at = [traits_of(each, home[route_of(each)]) for each in self.ids]
        for place, traits in enumerate(self._traits_at):
            bit = 1 << place
            for having, trait in zip(self._with, traits, strict=True):
                having[trait] |= bit

    def set_of(self, failing: Iterable[str]) -> int:
        return sum(1 << self._place_of[case_id] for case_id in failing)

    def ids_in(self, cases: int) -> list[str]:
        return [self.ids[place] for place, bit in enumerate(reversed(bin(cases))) if bit == "1"]

    def traits_of(self, failing: str) -> Traits:
        return self._traits_at[self._place_of[failing]]

    def traits(self, axis: Axis, cases: int) -> list[str]:
        return [trait for trait, having in self._with[axis].items() if having & cases]

    def meeting(self, trigger: Trigger) -> int:
        by_axis = (
            reduce(or_, map(self._with[axis].__getitem__, traits), 0)
            for axis, traits in trigger.items()
        )
        return reduce(and_, by_axis, self.everything)

    def passes(self, trigger: Trigger) -> int:
        return (self.meeting(trigger) & self.passing).bit_count()

    def share(self, trigger: Trigger) -> float:
        return self.meeting(trigger).bit_count() / len(self.ids)

    def hull(self, cases: int) -> Trigger:
        """The narrowest trigger that all of them meet."""
        return {axis: self.traits(axis, cases) for axis in Axis}

    def trigger(self, cases: int, stray_passes: float = _STRAY_PASSES) -> Trigger:
        """Their hull without the axes that keep out no passes, of which the widest go first.

        The direction goes last, since a method that only reads would stand for it.
        """
        trigger = self.hull(cases)
        allowed = self.passes(trigger) + stray_passes * cases.bit_count()
        for axis in sorted(
            trigger, key=lambda it: (it is Axis.DIRECTION, -self.share({it: trigger[it]}))
        ):
            if self.passes(without(trigger, axis)) <= allowed:
                trigger = without(trigger, axis)
        return trigger

    def parts(self, cases: int, divisions: int = _MOST_DIVISIONS) -> Iterator[int]:
        """Divide failures by one trait after another, until no pass meets any part's trigger."""
        hull = self.hull(cases)
        passes = self.passes(hull)
        halves = (
            (cases & self._with[axis][trait], cases & ~self._with[axis][trait])
            for axis, traits in hull.items()
            for trait in (traits if len(traits) > 1 else ())
        )

        def passes_left(pair: Sequence[int]) -> int:
            return sum(self.passes(self.hull(half)) for half in pair)

        best = min(halves, key=passes_left, default=()) if divisions and passes else ()
        if best and passes_left(best) <= (1 - _LEAST_GAIN) * passes:
            for half in best:
                yield from self.parts(half, divisions - 1)
        else:
            yield cases


def without(trigger: Trigger, *axes: Axis) -> Trigger:
    return {axis: traits for axis, traits in trigger.items() if axis not in axes}
