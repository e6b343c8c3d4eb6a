"""The gate: what a run is expected to show, and its word on each case."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_gpuinterop.base.causes import SYNCHRONISATION
from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord, Remark, RouteRecord, RunRecord, route_of
from pytest_gpuinterop.gate.baseline import Baseline, load_baseline
from pytest_gpuinterop.gate.baseline_file import Expectation
from pytest_gpuinterop.gate.corrections import correction_of, hid_fault
from pytest_gpuinterop.gate.differences import (
    HARMLESS,
    IMPROVEMENTS,
    MEANINGS,
    REGRESSIONS,
    UPGRADES,
    change,
    difference,
    lost_modifiers,
    other_layout,
)
from pytest_gpuinterop.gate.lists import CaseList, load_case_list
from pytest_gpuinterop.version import VERSION

_NO_BASELINE, _NO_LINE = Baseline(), Expectation("")


def how_to_allow(topic: str) -> str:
    return f'To allow this, list "{topic}" in a --gpu-flakes file.'


def rate_of(case: CaseRecord) -> str:
    """Empty unless --gpu-repeat saw it fail."""
    share = f"{100 * case.failures / max(case.runs, 1):.3g}%"
    return f"{case.failures:,} of {case.runs:,} runs ({share})" if case.failures else ""


def explain(case: CaseRecord) -> str:
    """What the gate makes of a case, as a phrase. Empty where there is nothing to add."""
    if case.gate:
        meaning = MEANINGS.get(case.gate, case.gate)
    elif case.xfail and not case.expected:
        return "the test is marked xfail"
    elif case.outcome == "xfailed":
        meaning = "a known failure" if case.expected else "a failure recorded in a new baseline"
    else:
        return ""
    expected = ", ".join(filter(None, (case.expected, case.expected_cause)))
    facts = {
        "expected": case.gate and not case.expected_cost and expected,
        "lost": ", ".join(case.lost_modifiers),
        "layout": case.expected_layout and f"{case.expected_layout}, and now {case.layout}",
        "subtests": case.gate == "lost-subtest" and f"{case.subtests} pass",
        "was": case.expected_cost,
        "failed in": rate_of(case),
        "second run": not (case.failures or case.cost) and case.rerun,
        "why": case.correction,
        "note": case.note,
    }
    listed = "; ".join(f"{name}: {value}" for name, value in facts.items() if value)
    return f"{meaning} ({listed})" if listed else meaning


@dataclass
class Gate:
    """What a run is held to. The default holds it to no failure and to testing something."""

    baseline: Baseline | None = None
    flakes: CaseList = field(default_factory=CaseList)
    skips: CaseList = field(default_factory=CaseList)
    named: list[str] = field(default_factory=list)  # Routes that the user asked for.
    strict: bool = False
    saving: bool = False  # Without a baseline, failures are then recorded and fail nothing.
    # The release, level and scope of the run, which decide what is new to the baseline.
    run: RunRecord = field(default_factory=lambda: RunRecord("", VERSION, "", "default", 0))
    any_vendor: bool = False  # As in a comparison.
    any_renderer: bool = False  # Whether the user has named one, which may then be software.
    saved_costs: dict[str, Cost] = field(default_factory=dict, repr=False)  # In the file to save.
    excuses_failures: bool = True  # Not in a bisection, which looks for where a failure began.

    @classmethod
    def load(
        cls,
        baselines: Sequence[Path] = (),
        flakes: Iterable[Path] = (),
        skips: Iterable[Path] = (),
        *,
        named: Iterable[str] = (),
        strict: bool = False,
        saving: bool = False,
    ) -> "Gate":
        baseline = load_baseline(baselines) if baselines else None
        gate = cls(
            baseline, load_case_list(flakes), load_case_list(skips), [*named], strict, saving
        )
        if baseline and not gate.named and not _shows_a_working_route(baseline):
            raise BadInput(
                f"{', '.join(map(str, baselines))} lists no pass, so it cannot show that a route "
                "was lost. Name the routes that must work with --gpu-route, or record a full "
                "baseline with --gpu-save-baseline."
            )
        return gate

    def digest(self) -> str:
        """Equal for gates that judge alike, wherever their files were."""
        facts = replace(self, flakes=CaseList(), skips=CaseList(), named=sorted(self.named))
        text = ascii((facts, self.flakes.contents, self.skips.contents))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def window(self, route: str) -> str | None:
        """The set-up that the baseline was recorded in, or None if it has no header for that."""
        identity = self.baseline.routes.get(route) if self.baseline else None
        return identity.window if identity and identity.available else None

    def allows(self, case_id: str, status: str) -> bool:
        """Whether the baseline or a flakes file excuses this failure of a case."""
        if case_id in self.flakes:
            return True
        if not self.baseline:
            return False
        new = not self.strict and self.baseline.is_new_case(case_id, self.run)
        return new or self.baseline.expected(case_id) == status

    def excuse_for(self, topic: str) -> str | None:
        """Why a fault outside any case, such as "vk-gl/teardown", does not fail the run."""
        if topic in self.flakes:
            return "A flakes file allows this."
        if self.baseline and not self.strict:
            if self.baseline.is_new_route(route_of(topic), self.run):
                return "The route is newer than the baseline, so this does not count yet."
            if hid_fault(self.baseline, topic):
                return "The baseline's release did not report this, so it does not count yet."
        return None

    def knows_it_shares_nothing(self, name: str, route: RouteRecord) -> bool:
        """Whether the baseline holds that, or a first one is to."""
        if self.baseline:
            return self.baseline.never_shared(name, route)
        return self.saving and route.shares_nothing

    def remark_on_fault(self, topic: str, text: str) -> Remark:
        """Of a fault outside any case, with its excuse or with how to give it one."""
        excuse = self.excuse_for(topic)
        return Remark(topic, f"{text} {excuse or how_to_allow(topic)}", fails_run=not excuse)

    def settle(self, case: CaseRecord, route: RouteRecord | None = None) -> None:
        """Set the gate's fields of a record. Call it again after setting `rerun`.

        An own test is judged without its route: if it passed, it may not skip for any reason.
        """
        baseline = self.baseline or _NO_BASELINE
        held = baseline.cases.get(case.id, _NO_LINE)
        case.expected, case.expected_cause, case.note = held.status or None, held.cause, held.note
        case.lost_modifiers = lost_modifiers(held, case)
        case.expected_layout = other_layout(held, case)
        case.gate, case.outcome = self._verdict(baseline, case, route)
        if case.cost:
            case.expected_cost = held.cost.summary if held.cost and case.gate else None
            cause = case.cost.excess_over(held.cost) if held.cost and case.fails_run else None
            case.cause, case.kind = (cause.value, cause.kind) if cause else (None, None)
        case.correction = correction_of(baseline, case) if case.gate == "corrected" else None
        if case.outcome == "xfailed" and case.gate != "known-flake" and not self.excuses_failures:
            case.outcome = "failed"

    def finds_another_cost(self, case: CaseRecord) -> bool:
        """Whether it differs from one on record, so that it must be measured again."""
        line = (self.baseline or _NO_BASELINE).cases.get(case.id, _NO_LINE)
        held, now = line.cost or self.saved_costs.get(case.id), case.cost
        return bool(held and now and (now.excess_over(held) or held.excess_over(now)))

    def unexpected(self, case: CaseRecord) -> bool:
        """Whether a judged case is worth a second run."""
        return case.outcome == "failed" or case.gate == "fixed"

    def _verdict(
        self, baseline: Baseline, case: CaseRecord, route: RouteRecord | None
    ) -> tuple[str | None, str]:
        if case.status == "error":
            return None, "error"
        if route and not route.available:  # The run fails once for the route, if it must.
            return (None if case.expected in (None, "unsupported") else "route-lost"), "skipped"
        excused = {"pass": "passed", "unsupported": "skipped"}.get(case.status, "xfailed")
        word = difference(baseline, case, self.run)
        if word is None and case.xfail and case.status == "pass":
            return None, "xpassed"
        if word is None or (word == "new" and excused != "xfailed"):
            return word, excused
        # Which cases lose a race changes from run to run, so no list of them would do.
        racing = case.blame == SYNCHRONISATION and f"{case.route}/{case.blame}" in self.flakes
        if racing or case.id in self.flakes:
            return "known-flake", excused
        if word in (*UPGRADES, *HARMLESS):
            return word, "failed" if self.strict and word != "noisy" else excused
        flaky = _did_not_repeat(case)
        if word in IMPROVEMENTS:
            outcome = "failed" if self.strict else "xpassed" if word == "fixed" else excused
            return "flake" if flaky else word, outcome
        if self.baseline:
            return "flake" if flaky else word, "failed"
        return "flake" if flaky else None, excused if self.saving else "failed"


def _did_not_repeat(case: CaseRecord) -> bool:
    if case.rerun in (None, "error", case.status):
        return False
    return change(case.expected, str(case.rerun)) not in REGRESSIONS or case.status == "pass"


def _shows_a_working_route(baseline: Baseline) -> bool:
    passes = any(held.status == "pass" for held in baseline.cases.values())
    return passes or any(identity.available for identity in baseline.routes.values())
