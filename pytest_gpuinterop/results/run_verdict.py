"""The verdict on a whole run: what no single case can show."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from pytest_gpuinterop.base.records import (
    FAILING,
    OWN_TESTS,
    TESTED,
    CaseRecord,
    EndRecord,
    RunRecord,
    is_own_route,
    is_own_test,
    route_of,
)
from pytest_gpuinterop.results.baseline import Baseline
from pytest_gpuinterop.results.baseline_header import Identity
from pytest_gpuinterop.results.corrections import as_recorded
from pytest_gpuinterop.results.flakes_and_skips import some
from pytest_gpuinterop.results.gate import Gate, how_to_allow
from pytest_gpuinterop.results.notes import notes_on_cases, notes_on_routes, notes_on_variants

NOTHING_TESTED = "Nothing was tested"
# When this many expected passes all fail, with none left passing, the cause is not intermittent.
TOO_MANY_FLAKES = 20
_LONGEST_RECIPE = 12  # Cases.


def close_run(
    gate: Gate,
    run: RunRecord,
    cases: Sequence[CaseRecord],
    *,
    selected: Collection[str],
    known_routes: Collection[str],
    exists: Callable[[str], bool],
    seconds: float,
    must_test: bool = True,
) -> EndRecord:
    """Judge a run whose cases have been judged.

    `selected` has the ids that were to run here: after the options, -k, skips files and sharding.
    `known_routes` has every installed route, and `exists` knows the ids of every level, and
    is false for an own test that was sought and not found. `must_test` is false where only tests
    without a GPU were asked for.
    """
    baseline = gate.baseline or Baseline()
    ids = _by_route(selected)
    only_own_tests = ids.keys() == {OWN_TESTS}
    used = [*ids, *filter(is_own_route, run.routes)]
    held = baseline.held_routes(run.routes)
    required = [*gate.named]
    required += [
        name
        for name in sorted(held.difference(gate.named))
        if _is_down(run, name) or _expects_work(baseline, ids.get(name, []))
    ]
    unfinished = _by_route(set(selected).difference(case.id for case in cases))
    # An unavailable route has its own message, and needs no record for each case.
    unfinished = {name: left for name, left in unfinished.items() if not _is_down(run, name)}

    problems = [
        f"{name}: {some(sorted(left), 'selected case')} did not run."
        for name, left in unfinished.items()
    ]
    problems += untested_routes(run, cases, [name for name in required if name not in unfinished])
    if not (gate.named or only_own_tests):
        problems += _dropped_routes(gate, baseline, held.difference(ids), known_routes)
    problems += _changed_drivers(baseline, run, used)
    problems += hidden_by_flakes(cases)
    new_deaths, known_deaths = _deaths_after_others(gate, run, cases)
    problems += new_deaths
    if must_test and not problems:
        problems += nothing_tested(run, cases)

    notes = [*notes_on_cases(cases), *known_deaths, *notes_on_routes(gate, run, used)]
    notes += notes_on_variants(run, cases)
    stale, left_out = _not_selected(gate, set(selected), known_routes, exists)
    lost = [each for each in stale if is_own_test(each) and baseline.expected.get(each) == "pass"]
    stale = [each for each in stale if each not in lost]
    outdated = [f"Stale entries: found no case for {some(stale, 'listed name')}."] if stale else []
    if gate.baseline:
        counted = [case for case in cases if gate.strict or case.gate != "new"]
        if not (baseline.holds_own_tests or only_own_tests):  # It may be older than that feature.
            notes += _without_a_line(baseline, run, [c for c in counted if is_own_test(c.id)])
            counted = [case for case in counted if not is_own_test(case.id)]
        (notes if baseline.is_fails_file else outdated).extend(
            _without_a_line(baseline, run, counted)
        )
    if not gate.strict:
        notes, outdated = notes + outdated, []
    if lost:
        outdated.append(
            f"pytest no longer collects {some(lost, 'GPU test')} that the baseline has as passing. "
            "If that is meant, update the baseline."
        )
    problems += outdated
    if left_out and not run.shard:
        notes.append(f"The selection leaves out {left_out} of the baseline's cases.")
    passed = not problems and not any(case.fails_run for case in cases)
    end = EndRecord(seconds, passed, problems, notes, len(cases), required, gate.digest(), outdated)
    if gate.baseline:
        end.baseline = {
            name: identity.drivers or identity.vendors
            for name, identity in baseline.routes.items()
            if identity.available
        }
        end.left_out = [] if only_own_tests else sorted(held.difference(used, run.routes))
    return end


def untested_routes(
    run: RunRecord, cases: Sequence[CaseRecord], required: Iterable[str]
) -> Iterator[str]:
    """One message for each reason why a route that had to test something did not."""
    tested = {case.route for case in cases if case.status in TESTED}
    # Where the suite runs, an own test does not make up for a route on which it tested nothing.
    only_own_tests = all(is_own_test(case.id) for case in cases)
    if only_own_tests:
        tested = {name for case in cases if case.status != "unsupported" for name in _used(case)}
    by_reason = defaultdict(list)
    for name in required:
        if _is_down(run, name):
            by_reason[f"unavailable: {_why_down(run, name)}"].append(name)
        elif name not in tested and not run.shard:  # Other shards may have tested it.
            reason = _commonest_reason([case for case in cases if case.route == name])
            by_reason["" if cases and only_own_tests else f"untested: {reason}"].append(name)
    for reason, names in by_reason.items():
        verb = "is" if len(names) == 1 else "are"
        why = f"{verb} {reason}" if reason else "no test ran on it."
        yield f"{', '.join(names)} must be tested, but {why}"


def _used(test: CaseRecord) -> list[str]:
    """The routes of an own test, even if it crashed before it could say what they opened."""
    return test.route.partition(":")[2].split("+")


def nothing_tested(run: RunRecord, cases: Sequence[CaseRecord]) -> list[str]:
    """The suite and the user's own tests must each test something, if they run."""
    own = [case.status for case in cases if is_own_test(case.id)]
    generated = [case for case in cases if not is_own_test(case.id)]
    problems = _no_case_tested(run, generated) if generated or not own else []
    if set(own) == {"unsupported"} and not run.shard:
        problems.append(
            f"{NOTHING_TESTED} by your own GPU tests: {len(own):,} skipped, and none ran. "
            "-rs shows why, and --gpu-route leaves other routes' tests out."
        )
    return problems


def _no_case_tested(run: RunRecord, cases: Sequence[CaseRecord]) -> list[str]:
    tested = [case for case in cases if case.status in TESTED]
    excused = any(case.status in FAILING and not case.fails_run for case in tested)
    if excused and all(case.gate == "new" for case in tested) and not run.shard:
        return [f"{NOTHING_TESTED} that the baseline holds, and some of the rest failed."]
    if tested:
        return []
    routes = [name for name in run.routes if not is_own_route(name)]
    if routes and all(_is_down(run, name) for name in routes):
        reasons = dict.fromkeys(_why_down(run, name) for name in routes)
        return [f"{NOTHING_TESTED}, because no route is available: {' '.join(reasons)}"]
    return [f"{NOTHING_TESTED}: {_commonest_reason(cases)}"]


def _by_route(case_ids: Iterable[str]) -> dict[str, list[str]]:
    routes = defaultdict(list)
    for case_id in case_ids:
        routes[route_of(case_id)].append(case_id)
    return dict(sorted(routes.items()))


def _expects_work(baseline: Baseline, ids: list[str]) -> bool:
    """A working route may test nothing if only its known skips were selected."""
    return any(baseline.expected.get(each) != "unsupported" for each in ids)


def _is_down(run: RunRecord, route: str) -> bool:
    return route in run.routes and not run.routes[route].available


def _why_down(run: RunRecord, name: str) -> str:
    """The same text for all routes that are down for one reason, with the fullest remedy."""
    reason = run.routes[name].reason
    remedy = max((each.remedy for each in run.routes.values() if each.reason == reason), key=len)
    return " ".join(f"{text.rstrip('.')}." for text in (reason, remedy) if text)


def _commonest_reason(cases: Sequence[CaseRecord]) -> str:
    if not cases:
        return "no case was selected."
    status, reason = Counter((case.status, case.diagnosis) for case in cases).most_common(1)[0][0]
    because = f" ({reason.rstrip('.')})" if reason else ""
    return f"no case gave a verdict. The commonest result is {status}{because}."


def _dropped_routes(
    gate: Gate, baseline: Baseline, unselected: set[str], known_routes: Collection[str]
) -> Iterator[str]:
    """Held routes that are out of the run, though no option left them out."""
    passing = _by_route(each for each, status in baseline.expected.items() if status == "pass")
    for name in sorted(unselected):
        if name not in known_routes:
            why = "is not installed"
        elif name in passing and all(case_id in gate.skips for case_id in passing[name]):
            why = "the skips files remove altogether"
        else:
            continue
        yield (
            f"The baseline holds the route {name}, which {why}. If that is meant, name the other "
            "routes with --gpu-route."
        )


def _changed_drivers(baseline: Baseline, run: RunRecord, routes: Iterable[str]) -> Iterator[str]:
    for name in routes:
        old, new = baseline.routes.get(name), run.routes.get(name)
        if old and old.available and new and new.available:
            changes = old.lost_by(as_recorded(baseline, name, Identity.of(new)))
            if changes:
                yield (
                    f"{name} is not on the baseline's driver: {', and '.join(changes)}. Check that "
                    "the driver loads, or record a baseline for this one."
                )


def hidden_by_flakes(cases: Sequence[CaseRecord]) -> Iterator[str]:
    alive = {case.route for case in cases if case.status == "pass"}
    tested = {case.route for case in cases if case.status in TESTED}
    excused = Counter(case.route for case in cases if case.gate == "known-flake")
    for name, count in excused.items():
        if count >= TOO_MANY_FLAKES and name in tested - alive:
            yield f"No case of {name} passes. Flakes ({count}) do not excuse a lost route."


def _deaths_after_others(
    gate: Gate, run: RunRecord, cases: Sequence[CaseRecord]
) -> tuple[list[str], list[str]]:
    """Messages on deaths that no one case is to blame for: the new ones, and the excused."""
    groups = defaultdict(list)
    for case in (case for case in cases if case.death_after_others):
        topic = f"{case.route}/crash-after-others"
        listed = any(gate.allows(case.id, status) for status in ("crash", "timeout"))
        groups[topic, listed or bool(gate.excuse_for(topic))].append(case)
    new, known = [], []
    for (topic, excused), found in groups.items():
        first = min(found, key=lambda case: len(case.led_by) or len(cases))
        text = (
            f"{first.route}: the driver died in {some([case.id for case in found], 'case')}, "
            f"after earlier cases and not alone. In {first.id}, {first.death_after_others}. "
            f"{_how_to_repeat(run, first)}"
        )
        if excused:
            known.append(text)
        else:
            new.append(f"{text} {how_to_allow(topic)}")
    return new, known


def _how_to_repeat(run: RunRecord, case: CaseRecord) -> str:
    if not case.led_by:
        return "That was not seen twice, so it may be intermittent. See its record's details."
    if len(case.led_by) > _LONGEST_RECIPE:
        return f"It died again after {some(case.led_by, 'case')}, which its record lists."
    ids = ",".join([*case.led_by, case.id])
    return f"This shows it: `{shlex.join(['pytest', '--gpu', *run.again, '--gpu-case', ids])}`."


def _not_selected(
    gate: Gate, selected: set[str], known_routes: Collection[str], exists: Callable[[str], bool]
) -> tuple[list[str], int]:
    """The listed names of no case, and how many of the baseline's real cases were left out."""
    baseline = gate.baseline or Baseline()
    stale, left_out = [*baseline.foreign], 0
    for case_id in dict.fromkeys([*baseline.expected, *gate.flakes.ids, *gate.skips.ids]):
        if case_id in selected:
            continue
        if not ((is_own_test(case_id) or route_of(case_id) in known_routes) and exists(case_id)):
            stale.append(case_id)
        elif case_id in baseline.expected:
            left_out += 1
    return stale, left_out


def _without_a_line(baseline: Baseline, run: RunRecord, cases: Sequence[CaseRecord]) -> list[str]:
    """A message on the cases that the baseline cannot vouch for, if there are any."""
    unlisted = [c for c in cases if c.id not in baseline.expected and not _is_down(run, c.route)]
    unsupported = sum(case.status == "unsupported" for case in unlisted)
    if not (unsupported if baseline.is_fails_file else unlisted):
        return []
    kind = "fails file" if baseline.is_fails_file else "baseline"
    text = f"The {kind} has no line for {some([case.id for case in unlisted], 'case')}."
    blind = f" It cannot show whether the {unsupported} that are unsupported used to pass."
    return [text + (blind if unsupported else "")]
