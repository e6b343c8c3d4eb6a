"""Dividing one route's failures of one family into faults, and joining those of several routes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.records import CaseRecord, route_of
from pytest_gpuinterop.triage import connected, grouped, scenarios
from pytest_gpuinterop.triage.rules import Population, Trigger
from pytest_gpuinterop.triage.symptoms import (
    MISPLACED,
    NO_DATA,
    family_of,
    is_damage,
    needs_no_sharing,
    refusal_of,
    sign_of,
    symptom_of,
)
from pytest_gpuinterop.triage.traits import Axis, is_scenario

_LEAST_LIKENESS = 0.3  # On one route, another fault may hide a part of it.


def _in_any_gl(name: str) -> str:
    return name.replace("gles", "gl").removesuffix("-es")


def _mechanism(case: CaseRecord) -> str:
    """What routes must have in common for this failure to be the same on both."""
    if needs_no_sharing(case):
        return ""
    return "dmabuf" if case.route.startswith("dmabuf-") else _in_any_gl(case.route)


def _subjects(case_ids: Iterable[str]) -> set[tuple[str, ...]]:
    """What the cases try, without the methods, of which each route has its own."""
    names = (_in_any_gl(each).split("/") for each in case_ids)
    return {(*name[1:3], *name[4:]) for name in names}


def joined_across_routes(
    faults: list[list[CaseRecord]], tried: Mapping[str, Iterable[str]]
) -> list[list[CaseRecord]]:
    """Each of `faults` has cases of one route. `tried` has the ids that ran, by route."""
    if len(tried) < 2:
        return faults
    tried_on = {route: _subjects(ids) for route, ids in tried.items()}
    joined: list[list[CaseRecord]] = []
    leads: list[tuple[object, set[tuple[str, ...]], list[str]]] = []
    for fault in sorted(faults, key=len, reverse=True):
        route, kind = route_of(fault[0].id), (_mechanism(fault[0]), family_of(fault[0]))
        own, likeness = _subjects(case.id for case in fault), {}
        for at, (its_kind, its, routes) in enumerate(leads):
            if its_kind == kind and route not in routes and own & its:
                on_both = (own | its) & tried_on[route] & tried_on[routes[0]]
                likeness[at] = len(own & its) / len(on_both)
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is not None and likeness[best] >= _LEAST_LIKENESS:
            joined[best] += fault
            leads[best][2].append(route)
        else:
            joined.append([*fault])
            leads.append((kind, own, [route]))
    return joined


_OF_ONE_PROMISE = (Cause.WRONG_ERROR_CODE, Cause.WRONG_DESCRIPTOR)
_NAMING_THEIR_FAULT = (Cause.OLD_COPY, Cause.CONTEXT_LOST)
_TELLING_SHARE = 0.2  # Of a route's cases. What more of them have in common is no link.
_FEWEST_BEYOND_CHANCE = 5  # Failures with no pass among them, where others come at random.


class _Part(NamedTuple):
    """Failures with one sign, which one trigger sets apart."""

    cases: int
    example: CaseRecord
    trigger: Trigger
    hull: Trigger

    def lies_within(self, other: "_Part") -> bool:
        """A call that refuses is not excused by another that refuses such cases too."""
        return (is_damage(self.example) or sign_of(self.example) == sign_of(other.example)) and all(
            set(self.hull[axis]) <= set(traits) for axis, traits in other.trigger.items()
        )


def _are_akin(population: Population, one: _Part, other: _Part) -> bool:
    """Whether like signs show in one rare kind of object, or all but one way of use is shared."""
    signs = {sign_of(one.example), sign_of(other.example)}
    if len(signs) > 1 and refusal_of(one.example)[1:] != refusal_of(other.example)[1:]:
        return False
    shared, differing = {}, []
    for axis in one.trigger.keys() | other.trigger.keys():
        narrow, wide = sorted((one.hull[axis], other.hull[axis]), key=len)
        if set(narrow) <= set(wide):
            shared[axis] = wide
        elif axis is not Axis.DIRECTION:  # Some variants and methods have only one.
            differing.append(axis)
    are_alike = len(signs) == 1 or signs == {MISPLACED, NO_DATA} or not is_damage(one.example)
    # Where data is misplaced depends on a texel's size, so a format in common may be chance.
    axes = range(Axis.TARGET if is_damage(one.example) else Axis.FORMAT, Axis.DIRECTION)
    sites = (it for it in shared if it in axes and it in one.trigger and it in other.trigger)
    if are_alike and any(population.share({it: shared[it]}) <= _TELLING_SHARE for it in sites):
        return True
    same = [axis for axis in shared if axis < Axis.VARIANT and one.hull[axis] == other.hull[axis]]
    return (
        (len(signs) == 1 or len(same) > 1)
        and len(differing) <= 1
        and all(axis >= Axis.VARIANT for axis in differing)
        and population.share(shared) <= _TELLING_SHARE
    )


def _parts(population: Population, failing: list[CaseRecord]) -> tuple[list[_Part], int]:
    """Each sign's failures in parts, and those that strike at random and so fit no trigger."""
    parts, scattered = [], 0
    for alike in grouped(failing, _division_key):
        pieces = list(population.parts(population.set_of(case.id for case in alike)))
        loose = [it for it in pieces if population.passes(population.hull(it)) > it.bit_count()]
        for cases in pieces:
            if cases in loose or (loose and cases.bit_count() < _FEWEST_BEYOND_CHANCE):
                scattered |= cases
            else:
                parts.append(
                    _Part(cases, alike[0], population.trigger(cases), population.hull(cases))
                )
    return sorted(parts, key=lambda it: -it.cases.bit_count()), scattered


def _division_key(case: CaseRecord) -> str:
    return symptom_of(case) if is_damage(case) and sign_of(case) != MISPLACED else sign_of(case)


def _joined(population: Population, parts: list[_Part]) -> list[list[_Part]]:
    """A part within a larger one joins it, and links nothing, since two faults may overlap."""
    outer: list[_Part] = []
    for part in parts:
        at = next((at for at, each in enumerate(outer) if part.lies_within(each)), None)
        if at is None:
            outer.append(part)
        else:
            outer[at] = outer[at]._replace(cases=outer[at].cases | part.cases)
    return connected(outer, lambda one, other: _are_akin(population, one, other))


def _scenario_faults(cases: list[CaseRecord]) -> list[list[CaseRecord]]:
    if cases and symptom_of(cases[0]) in _OF_ONE_PROMISE:
        return [[case] for case in cases]
    return [
        fault
        for alike in grouped(cases, lambda case: case.status)
        for fault in connected(alike, lambda one, other: scenarios.are_akin(one.id, other.id))
    ]


def divided(population: Population, family: list[CaseRecord]) -> list[list[CaseRecord]]:
    """Each fault's cases."""
    symptom = symptom_of(family[0])
    if symptom in _NAMING_THEIR_FAULT:
        return [family]
    plain = {case.id: case for case in family if not is_scenario(case.id)}
    parts, scattered = _parts(population, [*plain.values()])
    joined = _joined(population, parts)
    sets = filter(None, [*(sum(part.cases for part in each) for each in joined), scattered])
    faults = [[plain[case_id] for case_id in population.ids_in(cases)] for cases in sets]
    alone: list[CaseRecord] = []
    for case in (case for case in family if is_scenario(case.id)):
        fitting = (
            fault
            for fault, its_parts in zip(faults, joined, strict=False)
            if symptom not in _OF_ONE_PROMISE
            and any(scenarios.meets(case.id, part.trigger) for part in its_parts)
            and any(each.status == case.status for each in fault)
        )
        next(fitting, alone).append(case)
    return faults + _scenario_faults(alone)
