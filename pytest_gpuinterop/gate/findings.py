"""What a gate finds in a run as a whole, such as a lost route, and the notes of a verdict."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_gpuinterop.base.records import (
    FAILING,
    OWN_TESTS,
    CaseRecord,
    EndRecord,
    Remark,
    Results,
    RunRecord,
    is_own_route,
    route_of,
)
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import Identity
from pytest_gpuinterop.gate.corrections import as_recorded
from pytest_gpuinterop.gate.differences import HARMLESS, IMPROVEMENTS, MEANINGS
from pytest_gpuinterop.gate.lists import some
from pytest_gpuinterop.gate.rules import Gate, how_to_allow, rate_of

_WORDS = (*IMPROVEMENTS, *HARMLESS, "flake", "known-flake", "new")

# Only a gate can find these, so a verdict without it takes them from the results file.
GATE_KINDS = ("lost-route", "other-driver", "late-crash", "outdated", "baseline", "recorded")
_LONGEST_RECIPE = 12  # Cases.
_MOST_RATES = 20  # The others are in their records.
_CHOOSES_SOFTWARE = re.compile(
    "^LIBGL_ALWAYS_SOFTWARE=[1ty]|llvmpipe|softpipe|swrast|lavapipe|lvp_|swiftshader",
    re.IGNORECASE,
)


def notes_on_records(results: Results) -> Iterator[Remark]:
    cases = results.cases
    return map(
        Remark.note, (*_on_cases(cases), *_on_soak(results), *_on_variants(results.run, cases))
    )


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
    if troubled := [case.id for case in cases if case.kernel_log]:
        yield f"The kernel's log is in the records of {some(troubled, 'case')}."


def _on_soak(results: Results) -> Iterator[str]:
    soaked = [case for case in results.cases if case.runs > 1]
    varied = [case for case in soaked if 0 < case.failures < case.runs]
    if soaked:
        runs = sum(case.runs for case in soaked)
        yield f"Repeated {len(soaked):,} cases, in {runs:,} runs. Intermittent: {len(varied):,}."
    for case in sorted(varied, key=lambda it: not it.fails_run)[:_MOST_RATES]:
        seed = results.run.seed if case.seed is None else case.seed
        yield f"{case.id} failed in {rate_of(case)}, as with --gpu-seed={seed}."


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


def held_to(gate: Gate, results: Results) -> EndRecord:
    """The gate's part of the verdict."""
    run, baseline = results.run, gate.baseline or Baseline()
    findings = [
        *_lost_routes(gate, baseline, run),
        *_other_drivers(gate, baseline, run),
        *_fallbacks(gate, baseline, run),
        *_late_crashes(gate, results),
        *_stale_lines(gate, baseline, run),
        *(_cases_without_a_line(gate, baseline, results) if gate.baseline else ()),
        *(Remark.note(text, "baseline") for text in _on_routes(gate, run)),
    ]
    end = EndRecord(findings=findings, expectations=gate.digest())
    if gate.baseline:
        working = {name: it for name, it in baseline.routes.items() if it.available}
        end.baseline = {name: it.drivers or it.vendors for name, it in working.items()}
        end.left_out = sorted(baseline.held_routes(run.routes).difference(run.routes))
    return end


def why_down(run: RunRecord, name: str) -> str:
    """Empty unless the route did not open. Those that are down for one reason share the text."""
    if name not in run.routes or run.routes[name].available:
        return ""
    reason = run.routes[name].reason
    remedy = max((each.remedy for each in run.routes.values() if each.reason == reason), key=len)
    return " ".join(
        f"{text.rstrip('.')}." for text in (reason or "it did not open", remedy) if text
    )


def _lost_routes(gate: Gate, baseline: Baseline, run: RunRecord) -> Iterator[Remark]:
    owed = (
        name for name in run.debt.routes if not baseline.never_shared(name, run.routes.get(name))
    )
    by_reason = defaultdict(list)
    for name in dict.fromkeys([*gate.named, *sorted({*baseline.held_routes(run.routes), *owed})]):
        if reason := why_down(run, name):
            by_reason[reason].append(name)
    for reason, names in by_reason.items():
        verb = "is" if len(names) == 1 else "are"
        text = f"{', '.join(names)} must be tested, but {verb} unavailable: {reason}"
        yield Remark(names[0], text, kind="lost-route", routes=names)


def _other_drivers(gate: Gate, baseline: Baseline, run: RunRecord) -> Iterator[Remark]:
    for name, route in run.routes.items():
        old = baseline.routes.get(name)
        if old and old.available and route.available:
            now = as_recorded(baseline, name, Identity.of(route))
            if changes := old.fallbacks_of(now) if gate.any_vendor else old.lost_by(now):
                text = (
                    f"{name} is not on the baseline's driver: {', and '.join(changes)}. Check that "
                    "the driver loads, or record a baseline for this one."
                )
                yield Remark(name, text, kind="other-driver")


def _fallbacks(gate: Gate, baseline: Baseline, run: RunRecord) -> Iterator[Remark]:
    """Routes at home on a software driver beside a GPU, where nobody has chosen that."""
    real = {name: it for name, it in run.routes.items() if it.drivers and not it.emulated}
    gpus = [*run.gpus, *(it.drivers[0]["device"] for it in real.values() if not it.marks)]
    if gate.any_renderer or not gpus or any(each.software for each in baseline.routes.values()):
        return
    homes = {name: it.drivers[0] for name, it in real.items() if gate.window(name) is None}
    if fallen := [name for name, it in homes.items() if it.get("software") and not _chose(run, it)]:
        text = (
            f"{', '.join(fallen)} fell back to the software driver "
            f"{homes[fallen[0]]['device']}, although the machine has a GPU ({gpus[0]}). "
            "Check that its driver loads. To test software, name it with --gpu-expect-renderer."
        )
        yield Remark("software", text, kind="other-driver")


def _chose(run: RunRecord, driver: dict[str, Any]) -> bool:
    """Whether an option or a variable asks for software, and bears on this driver."""
    on_vulkan = "vulkan" in f"{driver['api']} {driver['device']}".lower()
    unrelated = ("LD_",) if on_vulkan else ("LD_", "VK_")
    variables = (f"{name}={value}" for name, value in run.environment.items())
    choices = (each for each in (*run.again, *variables) if not each.startswith(unrelated))
    return any(map(_CHOOSES_SOFTWARE.search, choices))


def _late_crashes(gate: Gate, results: Results) -> Iterator[Remark]:
    """Deaths that no one case is to blame for."""
    groups = defaultdict(list)
    for case in (case for case in results.cases if case.death_after_others):
        topic = f"{case.route}/crash-after-others"
        listed = any(gate.allows(case.id, status) for status in ("crash", "timeout"))
        groups[topic, listed or bool(gate.excuse_for(topic))].append(case)
    for (topic, excused), found in groups.items():
        first = min(found, key=lambda case: len(case.led_by) or len(results.cases))
        text = (
            f"{first.route}: the driver died in {some([case.id for case in found], 'case')}, "
            f"after earlier cases and not alone. In {first.id}, {first.death_after_others}. "
            f"{_how_to_repeat(results.run, first)}"
        )
        text += "" if excused else f" {how_to_allow(topic)}"
        yield Remark(first.id, text, not excused, "late-crash")


def _how_to_repeat(run: RunRecord, case: CaseRecord) -> str:
    if not case.led_by:
        return "That was not seen twice, so it may be intermittent. See its record's details."
    if len(case.led_by) > _LONGEST_RECIPE:
        return f"It died again after {some(case.led_by, 'case')}, which its record lists."
    ids = ",".join([*case.led_by, case.id])
    return f"This shows it: `{shlex.join(['pytest', '--gpu', *run.again, '--gpu-case', ids])}`."


def _stale_lines(gate: Gate, baseline: Baseline, run: RunRecord) -> Iterator[Remark]:
    """A pass that cannot be run is owed all the same. Other such lines only clutter."""
    lost: dict[str, list[str]] = defaultdict(list)
    stale = [*baseline.foreign]
    for name in run.debt.stale:
        (lost[route_of(name)] if baseline.expected(name) == "pass" else stale).append(name)
    for route, ids in lost.items():
        text = (
            f"pytest no longer collects {some(ids, 'GPU test')} that the baseline has as passing. "
            "If that is meant, update the baseline."
            if route == OWN_TESTS
            else f"{route} is not installed, or lacks {some(ids, 'case')} that the baseline has as "
            "passing. If that is meant, delete those lines, or name other routes with --gpu-route."
        )
        yield Remark(f"{route} lacks", text, kind="outdated")
    if stale:
        text = f"Stale entries: found no case for {some(stale, 'listed name')}."
        yield Remark("stale", text, gate.strict, "outdated")


def _cases_without_a_line(gate: Gate, baseline: Baseline, results: Results) -> Iterator[Remark]:
    """Those that the baseline cannot vouch for."""
    unlisted = [
        case
        for case in results.cases
        if case.id not in baseline.cases and not why_down(results.run, case.route)
        if gate.strict or case.gate != "new"
    ]
    unsupported = sum(case.status == "unsupported" for case in unlisted)
    if not (unsupported if baseline.is_fails_file else unlisted):
        return
    kind = "fails file" if baseline.is_fails_file else "baseline"
    text = f"The {kind} has no line for {some([case.id for case in unlisted], 'case')}."
    if baseline.lost_lines:
        text += " Lines have been deleted since it was saved."
    if unsupported:
        text += f" It cannot show whether the {unsupported} that are unsupported used to pass."
    # A baseline with no own test may be older than that feature.
    asked = OWN_TESTS in baseline.listed_routes or not all(is_own_route(c.route) for c in unlisted)
    fails = (gate.strict and asked) or (baseline.lost_lines and unsupported > 0)
    yield Remark(unlisted[0].id, text, fails and not baseline.is_fails_file, "outdated")
