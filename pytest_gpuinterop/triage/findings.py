"""A run's failures as faults, each with an example and with what sets it apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf, prod

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.names import some_names
from pytest_gpuinterop.base.records import CaseRecord, is_own_test, route_of
from pytest_gpuinterop.formats import ALL_FORMATS
from pytest_gpuinterop.triage import grouped, scenarios, wording
from pytest_gpuinterop.triage.division import divided, joined_across_routes
from pytest_gpuinterop.triage.rules import Population
from pytest_gpuinterop.triage.symptoms import family_of, symptom_of
from pytest_gpuinterop.triage.traits import Axis, is_scenario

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
        return _symptoms(self.cases)


def _symptoms(cases: list[CaseRecord]) -> list[str]:
    """The commonest that explains anything comes first."""
    counts = Counter(map(symptom_of, cases))
    return sorted(counts, key=lambda it: (it == Cause.UNEXPLAINED, -counts[it]))


def _smallest_first(population: Population, cases: list[CaseRecord]) -> list[CaseRecord]:
    """By the usual symptom and route, pictures, ordinary traits, and the smallest plain texel."""
    symptoms, routes = _symptoms(cases), Counter(case.route for case in cases)
    share = cache(lambda axis, trait: population.share({axis: [trait]}))

    def size(case: CaseRecord) -> tuple[object, ...]:
        fmt, traits = ALL_FORMATS.get(case.format), population.traits_of(case.id)
        usual = symptoms.index(symptom_of(case)), -routes[case.route], case.id.count("/")
        ordinary = prod(share(axis, traits[axis]) for axis in _OF_ORDINARINESS)
        bits = sum(fmt.bits) if fmt and fmt.is_plain else inf
        return *usual, not case.pictures, traits[Axis.DIRECTION], -ordinary, bits, case.id

    return sorted(cases, key=size)


def _finding(population: Population, cases: list[CaseRecord], passing: list[str]) -> Finding:
    staged = sorted(
        (case for case in cases if is_scenario(case.id)),
        key=lambda it: (scenarios.length(it.shrunk or it.id), len(it.id), it.id),
    )
    if plain := [case for case in cases if not is_scenario(case.id)]:
        members = population.set_of(case.id for case in plain)
        words = wording.affected(population, members), wording.spared(population, members)
        return Finding([*_smallest_first(population, plain), *staged], *words)
    kin = sorted(filter(is_scenario, passing))
    return Finding(staged, *scenarios.described([case.id for case in staged], kin))


def _by_route(case_ids: Iterable[str]) -> dict[str, list[str]]:
    generated = (each for each in case_ids if not is_own_test(each))
    return {route_of(ids[0]): ids for ids in grouped(generated, route_of)}


def findings_of(
    failing: Iterable[CaseRecord], passing: Iterable[str], failing_too: Iterable[str] = ()
) -> list[Finding]:
    """The faults among `failing`, the largest first. The other two are ids of the same run."""
    cases = sorted(failing, key=lambda case: case.id)
    own = (case for case in cases if is_own_test(case.id))
    found = [
        Finding(tests, some_names(test.id.partition("[")[0] for test in tests))
        for tests in grouped(own, lambda test: (symptom_of(test), test.blame))
    ]
    cases = [case for case in cases if not is_own_test(case.id)]
    failed, passed = _by_route({*(case.id for case in cases), *failing_too}), _by_route(passing)

    @cache
    def population(*routes: str) -> Population:
        def plain(ids: dict[str, list[str]]) -> list[str]:
            return [it for route in routes for it in ids.get(route, ()) if not is_scenario(it)]

        return Population(plain(failed), plain(passed))

    families = grouped(cases, lambda case: (route_of(case.id), family_of(case)))
    faults = [it for each in families for it in divided(population(route_of(each[0].id)), each)]
    tried = {route: ids + passed.get(route, []) for route, ids in failed.items()}
    for fault in joined_across_routes(faults, tried):
        routes = sorted({route_of(case.id) for case in fault})
        passes = [each for route in routes for each in passed.get(route, ())]
        found.append(_finding(population(*routes), fault, passes))
    return sorted(found, key=lambda finding: -len(finding.cases))


def extent(case_ids: Sequence[str], others: Iterable[str]) -> str:
    """What sets some cases apart from the others of their route, whatever became of them."""
    own = [each.partition("[")[0] for each in case_ids if is_own_test(each)]
    generated = [each for each in case_ids if not is_own_test(each)]
    phrases = [some_names(own)] if own else []
    if plain := [each for each in generated if not is_scenario(each)]:
        rest = {each for each in others if not (is_own_test(each) or is_scenario(each))}
        population = Population(plain, rest.difference(plain))
        phrases.append(wording.affected(population, population.set_of(plain)))
    if names := [each.split("/", 2)[2] for each in generated if is_scenario(each)]:
        phrases.append(f"scenario {some_names(names)}")
    return "; ".join(phrases)
