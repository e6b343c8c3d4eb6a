"""Dividing one route's failures into faults."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf, prod
from typing import NamedTuple, TypeVar

from pytest_gpuinterop.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.formats import ALL_FORMATS
from pytest_gpuinterop.names import some_names
from pytest_gpuinterop.records import CaseRecord, is_own_test
from pytest_gpuinterop.triage import scenarios, wording
from pytest_gpuinterop.triage.rules import Population, Rule, places
from pytest_gpuinterop.triage.traits import Axis, is_scenario

_T = TypeVar("_T")

# Data that lies in the wrong place reads as any of these, by how it is written, or crashes.
_KINDS_OF_DAMAGE = ("channel", "pitch", "tiling", "subres", "stale", "data", "conversion", "crash")
_KINDS = {cause.value: cause.kind for cause in Cause}
_DAMAGE = {"mismatch", *(cause for cause, kind in _KINDS.items() if kind in _KINDS_OF_DAMAGE)}
_DAMAGE = _DAMAGE - {Cause.WRONG_DESCRIPTOR.value} | {Cause.OTHER_OBJECT.value}
_OF_ONE_PROMISE = (Cause.WRONG_ERROR_CODE.value, Cause.WRONG_DESCRIPTOR.value)
_NO_ONE_API = (None, "sharing", "unknown", SYNCHRONISATION)
_TELLING_SHARE = 0.2  # Of a route's cases. What more of them have in common is no link.
_FEWEST_BEYOND_CHANCE = 5  # Failures with no pass among them, where others come at random.
_OF_ORDINARINESS = [axis for axis in Axis if axis not in (Axis.FORMAT, Axis.DIRECTION)]


@dataclass
class Finding:
    """One fault, as the records show it."""

    cases: list[CaseRecord]  # The smallest comes first.
    affected: str
    spared: str = ""

    @property
    def example(self) -> CaseRecord:
        return self.cases[0]

    @property
    def causes(self) -> list[str]:
        """The commonest comes first."""
        return [cause for cause, _ in Counter(map(symptom_of, self.cases)).most_common()]


def symptom_of(case: CaseRecord) -> str:
    """A cause, or the gate's word for a case that fails a run without failing itself."""
    return (case.gate if case.status in ("pass", "unsupported") else case.cause) or case.status


def _family(case: CaseRecord) -> tuple[str, str | None]:
    """Failures of different families are never one fault."""
    symptom = symptom_of(case)
    blame = None if case.blame in _NO_ONE_API else case.blame
    return "damage" if symptom in _DAMAGE else symptom, blame


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


class _Part(NamedTuple):
    """Failures with one symptom, which one rule sets apart."""

    cases: int
    kind: str | None
    rule: Rule
    hull: Rule

    def meets(self, rule: Rule) -> bool:
        return all(set(self.hull[axis]) <= set(traits) for axis, traits in rule.items())


@dataclass
class _Draft:
    """A fault while it is put together."""

    cases: int
    parts: list[_Part]  # Without those that meet an earlier one's rule.
    scenarios: list[CaseRecord] = field(default_factory=list)


def _are_akin(population: Population, one: _Part, other: _Part) -> bool:
    """Whether they have something telling in common, and differ in one way of use at most."""
    shared, differing = {}, []
    for axis in one.rule.keys() | other.rule.keys():
        narrow, wide = sorted((one.hull[axis], other.hull[axis]), key=len)
        if set(narrow) <= set(wide):
            shared[axis] = wide
        elif axis is not Axis.DIRECTION:  # Some variants and methods have only one.
            differing.append(axis)
    same = [axis for axis in shared if axis < Axis.VARIANT and one.hull[axis] == other.hull[axis]]
    return (
        (one.kind == other.kind or len(same) > 1)
        and len(differing) <= 1
        and all(axis >= Axis.VARIANT for axis in differing)
        and population.share(shared) <= _TELLING_SHARE
    )


def _parts(population: Population, failing: list[CaseRecord]) -> tuple[list[_Part], int]:
    """Each symptom's failures in parts, and those that strike at random and so fit no rule."""
    parts, scattered = [], 0
    for alike in grouped(range(len(failing)), lambda place: symptom_of(failing[place])):
        kind = _KINDS.get(symptom_of(failing[alike[0]]))
        pieces = list(population.parts(sum(1 << place for place in alike)))
        loose = [it for it in pieces if population.passes(population.hull(it)) > it.bit_count()]
        for cases in pieces:
            if cases in loose or (loose and cases.bit_count() < _FEWEST_BEYOND_CHANCE):
                scattered |= cases
            else:
                parts.append(_Part(cases, kind, population.rule(cases), population.hull(cases)))
    return parts, scattered


def _drafts(population: Population, failing: list[CaseRecord]) -> list[_Draft]:
    """The faults of one family: each symptom's failures are divided, and parts that fit joined."""
    drafts: list[_Draft] = []
    parts, scattered = _parts(population, failing)
    for part in sorted(parts, key=lambda it: -it.cases.bit_count()):
        known = [(draft, each) for draft in drafts for each in draft.parts]
        within = next((draft for draft, each in known if part.meets(each.rule)), None)
        akin = (draft for draft, each in known if _are_akin(population, each, part))
        if not (draft := within or next(akin, None)):
            drafts.append(draft := _Draft(0, []))
        draft.cases |= part.cases
        draft.parts += [] if within else [part]
    return drafts + [_Draft(scattered, [])] * bool(scattered)


def _smallest_first(
    population: Population, cases: list[tuple[int, CaseRecord]]
) -> list[CaseRecord]:
    """By the usual symptom, then the most ordinary traits, then the smallest plain texel."""
    symptoms = Counter(symptom_of(case) for _, case in cases)
    shares = {
        (axis, trait): population.share({axis: [trait]})
        for axis in Axis
        for trait in population.traits(axis, population.everything)
    }

    def size(item: tuple[int, CaseRecord]) -> tuple[object, ...]:
        place, case = item
        fmt, traits = ALL_FORMATS.get(case.format), population.traits_at[place]
        ordinary = prod(shares[axis, traits[axis]] for axis in _OF_ORDINARINESS)
        bits = sum(fmt.bits) if fmt and fmt.is_plain else inf
        return -symptoms[symptom_of(case)], traits[Axis.DIRECTION], -ordinary, bits, case.id

    return [case for _, case in sorted(cases, key=size)]


def _shortest_first(cases: Iterable[CaseRecord]) -> list[CaseRecord]:
    return sorted(cases, key=lambda it: (scenarios.length(it.shrunk or it.id), it.id))


def _promise_or_status(scenario: CaseRecord) -> str:
    return scenario.id if symptom_of(scenario) in _OF_ONE_PROMISE else scenario.status


def _of_family(failing: list[CaseRecord], passing: Sequence[str]) -> Iterator[Finding]:
    plain = [case for case in failing if not is_scenario(case.id)]
    others = (each for each in passing if plain and not is_scenario(each))
    population = Population([case.id for case in plain], others)
    drafts = _drafts(population, plain)
    alone: list[CaseRecord] = []
    for case in (case for case in failing if is_scenario(case.id)):
        fitting = (
            draft.scenarios
            for draft in drafts
            if symptom_of(case) not in _OF_ONE_PROMISE
            and any(scenarios.meets(case.id, part.rule) for part in draft.parts)
            and any(plain[place].status == case.status for place in places(draft.cases))
        )
        next(fitting, alone).append(case)
    for draft in drafts:
        rule, members = population.rule(draft.cases), places(draft.cases)
        cases = _smallest_first(population, [(place, plain[place]) for place in members])
        yield Finding(
            [*cases, *_shortest_first(draft.scenarios)],
            wording.affected(population, rule, draft.cases, [part.rule for part in draft.parts]),
            wording.spared(population, rule, draft.cases),
        )
    kin = sorted(filter(is_scenario, passing))
    for cases in map(_shortest_first, grouped(alone, _promise_or_status)):
        yield Finding(cases, *scenarios.described([case.id for case in cases], kin))


def findings_of(failing: Iterable[CaseRecord], passing: Iterable[str]) -> list[Finding]:
    """The faults among one route's failures, the largest first. `passing` has that route's ids."""
    cases = sorted(failing, key=lambda case: case.id)
    own = (case for case in cases if is_own_test(case.id))
    found = [
        Finding(tests, some_names(test.id.partition("[")[0] for test in tests))
        for tests in grouped(own, lambda test: (symptom_of(test), test.blame))
    ]
    passed = [each for each in passing if not is_own_test(each)]
    for family in grouped((case for case in cases if not is_own_test(case.id)), _family):
        found += _of_family(family, passed)
    return sorted(found, key=lambda finding: -len(finding.cases))


def extent(case_ids: Sequence[str], others: Iterable[str]) -> str:
    """What sets some cases apart from the others of their route, whatever became of them."""
    own = [each.partition("[")[0] for each in case_ids if is_own_test(each)]
    generated = [each for each in case_ids if not is_own_test(each)]
    phrases = [some_names(own)] if own else []
    if plain := [each for each in generated if not is_scenario(each)]:
        rest = {each for each in others if not (is_own_test(each) or is_scenario(each))}
        population, cases = Population(plain, rest.difference(plain)), (1 << len(plain)) - 1
        phrases.append(wording.affected(population, population.rule(cases), cases))
    if names := [each.split("/", 2)[2] for each in generated if is_scenario(each)]:
        phrases.append(f"scenario {some_names(names)}")
    return "; ".join(phrases)
