"""The verdict on a run. It is green only if all that the run owed has ended with a good word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_gpuinterop.base.records import (
    FAILING,
    OWN_TESTS,
    SESSION,
    TESTED,
    CaseRecord,
    EndRecord,
    Remark,
    Results,
    RunRecord,
    is_own_route,
    route_of,
)
from pytest_gpuinterop.gate.findings import GATE_KINDS, held_to, notes_on_records, why_down
from pytest_gpuinterop.gate.lists import some
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import read_results
from pytest_gpuinterop.results.journal import remarks_on_age

# When this many expected passes all fail, with none left passing, the cause is not intermittent.
_TOO_MANY_FLAKES = 20
_CLOSED = ("done", "failed")


def judge(results: Results, gate: Gate | None = None) -> EndRecord:
    """The verdict on a run whose cases have their words.

    Without a `gate`, what its own gate found stands as recorded. A recorded failure always does.
    """
    recorded = results.end
    end = held_to(gate, results) if gate else replace(recorded or EndRecord())
    findings, ended = [*results.remarks], results.steps.get(SESSION) in _CLOSED
    unsettled = list(_unsettled(results)) if ended else []
    end.whole = ended and not unsettled and bool(gate or recorded)
    if ended:
        findings += [*unsettled, *(each for each in end.findings if each.kind in GATE_KINDS)]
        findings += [] if unsettled else [*_untested_routes(results), *_hidden_by_flakes(results)]
        if not any(each.fails_run and each.kind != "outdated" for each in findings):
            findings += _nothing_tested(results)
        findings += notes_on_records(results)
    else:
        text = f"The run stopped early, with {len(results.cases):,} of its records."
        findings.append(Remark("stopped", text, fails_run=False, kind="unfinished"))

    end.other_failures = [name for name, word in results.steps.items() if word == "failed"]
    failed = any(it.fails_run for it in findings) or any(it.fails_run for it in results.cases)
    end.passed = end.whole and not (failed or end.other_failures)
    if end.passed and recorded and not recorded.passed:
        stands = Remark("verdict", "That run failed, and its verdict stands.", kind="recorded")
        findings += results.failings or [stands]
        end.passed = False
    first = {(each.kind, each.topic): each for each in reversed(findings)}
    end.findings = [
        first.pop(key) for each in findings if (key := (each.kind, each.topic)) in first
    ]
    end.cases = len(results.cases)
    return end


def read_judged(path: Path) -> Results:
    return judged(path, read_results(path))


def judged(path: Path, results: Results) -> Results:
    """What was read from a file, with today's verdict on it."""
    if results.end:
        results.remarks[:0] = remarks_on_age(path)
    results.end = judge(results)
    return results


def _unsettled(results: Results) -> Iterator[Remark]:
    """What was owed and has no word, and what has a word too many."""
    recorded, owed = Counter(case.id for case in results.cases), set(results.owed)
    left = defaultdict(list)
    for case_id in sorted(owed.difference(recorded)):
        left[route_of(case_id)].append(case_id)
    for name, ids in left.items():
        yield Remark(name, f"{name}: {some(ids, 'selected case')} did not run.", kind="unfinished")
    if extra := [name for name, count in recorded.items() if count > (name in owed)]:
        text = f"The run has {some(extra, 'record')} that it did not owe."
        yield Remark("not owed", text, kind="unfinished")
    steps = dict.fromkeys([*results.run.debt.steps, *results.steps])
    if (open_steps := [it for it in steps if results.steps.get(it) not in _CLOSED]) and not left:
        yield Remark("steps", f"{some(open_steps, 'step')} never ended.", kind="unfinished")


def _parts(cases: Sequence[CaseRecord]) -> tuple[list[CaseRecord], list[CaseRecord]]:
    """The suite's cases, and the user's own tests."""
    own = set(filter(is_own_route, {case.route for case in cases}))
    return [it for it in cases if it.route not in own], [it for it in cases if it.route in own]


def _untested_routes(results: Results) -> Iterator[Remark]:
    """One problem for each reason why a route that had to test something did not."""
    run, (suite, own) = results.run, _parts(results.cases)
    # Where the suite runs, an own test does not make up for a route on which it tested nothing.
    tested = {case.route for case in suite if case.status in TESTED}
    for test in () if suite else (test for test in own if test.status != "unsupported"):
        tested.update(test.route.partition(":")[2].split("+"))
    by_reason = defaultdict(list)
    for name in () if run.shard else run.debt.routes:  # Other shards may have tested it.
        if name not in tested and not why_down(run, name):  # The gate tells of those.
            cases = [case for case in suite if case.route == name]
            by_reason[_commonest_reason(cases) if suite else "no test ran on it."].append(name)
    for reason, names in by_reason.items():
        yield Remark(names[0], f"{', '.join(names)} must be tested, but {reason}", kind="untested")


def _hidden_by_flakes(results: Results) -> Iterator[Remark]:
    alive = {case.route for case in results.cases if case.status == "pass"}
    tested = {case.route for case in results.cases if case.status in TESTED}
    excused = Counter(case.route for case in results.cases if case.gate == "known-flake")
    for name, count in excused.items():
        if count >= _TOO_MANY_FLAKES and name in tested - alive:
            text = f"No case of {name} passes. Flakes ({count}) do not excuse a lost route."
            yield Remark(name, text, kind="untested")


def _nothing_tested(results: Results) -> Iterator[Remark]:
    """The suite and the user's own tests must each test something, if they run."""
    run, (suite, own) = results.run, _parts(results.cases)
    tested = [case for case in results.cases if case.status in TESTED]
    others_may_test = own or (run.shard and run.selected)
    if (suite or (run.debt.must_test and not others_may_test)) and not _parts(tested)[0]:
        yield _why_no_case_was_tested(run, suite)
    elif run.shard:
        return
    elif own and all(test.status == "unsupported" for test in own):
        text = (
            f"Nothing was tested by your own GPU tests: {len(own):,} skipped, and none ran. "
            "-rs shows why, and --gpu-route leaves other routes' tests out."
        )
        yield Remark(OWN_TESTS, text, kind="untested")
    elif tested and not any(case.expected for case in tested):
        excused = any(case.gate == "new" and case.status in FAILING for case in tested)
        if excused or run.debt.must_meet_baseline:
            text = "Nothing was tested that the baseline holds."
            yield Remark("baseline", text, kind="outdated")


def _why_no_case_was_tested(run: RunRecord, cases: Sequence[CaseRecord]) -> Remark:
    routes = [name for name in run.routes if not is_own_route(name)]
    reasons = dict.fromkeys(why_down(run, name) for name in routes)
    if routes and all(reasons):
        text = f"Nothing was tested, because no route is available: {' '.join(reasons)}"
        return Remark("suite", text, kind="untested", routes=routes)
    no_test = (
        "no case was selected, and no selected test uses a GPU interop fixture or the gpu_interop "
        "marker. To run the generated suite, give no path."
    )
    text = f"Nothing was tested: {_commonest_reason(cases) if cases else no_test}"
    return Remark("suite", text, kind="untested")


def _commonest_reason(cases: Iterable[CaseRecord]) -> str:
    counts = Counter((case.status, case.diagnosis) for case in cases)
    if not counts:
        return "none of its cases ran. If that is meant, name the other routes with --gpu-route."
    status, reason = counts.most_common(1)[0][0]
    because = f" ({reason.rstrip('.')})" if reason else ""
    return f"no case gave a verdict. The commonest result is {status}{because}."
