"""What a run's verdict says about its cases and routes without failing for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pytest_gpuinterop.base.records import FAILING, CaseRecord, Remark, Results, RunRecord
from pytest_gpuinterop.results.baseline_header import Identity
from pytest_gpuinterop.results.differences import IMPROVEMENTS, MEANINGS
from pytest_gpuinterop.results.flakes_and_skips import some
from pytest_gpuinterop.results.gate import Gate

_WORDS = (*IMPROVEMENTS, "changed-cause", "flake", "known-flake", "new")


def notes_on_records(results: Results) -> Iterator[Remark]:
    for text in (*_on_cases(results.cases), *_on_variants(results.run, results.cases)):
        yield Remark(text, text, fails_run=False, kind="note")


def notes_on_routes(gate: Gate, run: RunRecord) -> Iterator[Remark]:
    return (Remark(text, text, fails_run=False, kind="baseline") for text in _on_routes(gate, run))


def _on_cases(cases: Sequence[CaseRecord]) -> Iterator[str]:
    by_word, by_correction = defaultdict(list), defaultdict(list)
    for case in cases:
        by_word[case.gate].append(case.id)
        by_correction[case.correction].append(case.id)
    for word in _WORDS:
        if by_word[word]:
            yield f"{word}, {MEANINGS[word]}: {some(by_word[word], 'case')}."
    if failing := [case.id for case in cases if case.gate == "new" and case.status in FAILING]:
        yield f"Among the new cases: {some(failing, 'failure')}."
    for reason, ids in by_correction.items():
        if reason:
            yield f"corrected, by this package and not the driver ({reason}): {some(ids, 'case')}."
    yield from _outlived_notes(cases)


def _outlived_notes(cases: Sequence[CaseRecord]) -> Iterator[str]:
    failing = Counter(case.note for case in cases if case.status in FAILING)
    mended = Counter(case.note for case in cases if case.gate in ("fixed", "now-supported"))
    for note, count in mended.items():
        if note:
            rest = f"{failing[note]:,} still fail" if failing[note] else "none here still fails"
            yield f'Fixed: {count:,} of the cases with the note "{note}" pass now, and {rest}.'


def _on_variants(run: RunRecord, cases: Sequence[CaseRecord]) -> Iterator[str]:
    for name, route in run.routes.items():
        for variant, reason in route.lacks.items():
            if count := sum(case.route == name and case.diagnosis == reason for case in cases):
                yield f"{name} did not run its {count:,} cases with /{variant}: {reason}"


def _on_routes(gate: Gate, run: RunRecord) -> Iterator[str]:
    for name, route in run.routes.items():
        if not (gate.baseline and route.available):
            continue
        window = gate.window(name)
        if window and window != route.window:
            yield f"{name} ran on {route.window}, and its baseline was recorded on {window}."
        if gate.baseline.is_new_route(name, run):
            yield f"{name} is newer than the baseline."
        elif window is None and (route.software or route.emulated):
            kind = "an emulated" if route.emulated else "a software"
            yield f"{name} ran on {kind} driver, and the baseline does not say which was meant."
        now = Identity.of(route).drivers
        if window is not None and (
            old := [x for x in gate.baseline.routes[name].drivers if x not in now]
        ):
            yield f"The baseline of {name} was recorded on {'; '.join(old)}."
