"""The gate: what a run is expected to show, and the verdict on each case."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pytest_gpuinterop.causes import SYNCHRONISATION
from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.results.baseline import EITHER_FAILURE, WORDS, Baseline, load_baseline
from pytest_gpuinterop.results.identity import Identity
from pytest_gpuinterop.results.lists import CaseList, load_case_list
from pytest_gpuinterop.results.records import FAILING, CaseRecord, RouteRecord

REGRESSIONS = ("new-failure", "changed-failure", "now-unsupported")
IMPROVEMENTS = ("fixed", "now-supported", "withdrawn")

MEANINGS = {
    "new-failure": "a new failure",
    "changed-failure": "a known failure that now fails in another way",
    "now-unsupported": "a pass that is now unsupported",
    "fixed": "a known failure that now passes",
    "now-supported": "an unsupported case that now passes",
    "withdrawn": "a known failure that is now unsupported",
    "flake": "an unexpected result that did not repeat",
    "known-flake": "an unexpected result of a listed flake",
    "route-lost": "not run, because its route is unavailable",
}


def change(expected: str | None, status: str) -> str | None:
    """The word for `status` where `expected` was listed, or None if it is no news."""
    if status == expected or (expected == EITHER_FAILURE and WORDS.get(status) == "Fail"):
        return None
    known_failure = expected not in (None, "pass", "unsupported")
    if status in FAILING:
        return "changed-failure" if known_failure else "new-failure"
    if expected is None:
        return None
    if status == "pass":
        return "fixed" if known_failure else "now-supported"
    return "withdrawn" if known_failure else "now-unsupported"


def how_to_allow(topic: str) -> str:
    return f'To allow this, list "{topic}" in a --gpu-flakes file.'


def explain(case: CaseRecord) -> str:
    """What the gate makes of a case, as a phrase. Empty where there is nothing to add."""
    if case.gate:
        meaning = MEANINGS.get(case.gate, case.gate)
    elif case.outcome == "xfailed":
        meaning = "a known failure" if case.expected else "a failure recorded in a new baseline"
    else:
        return ""
    facts = [f"expected: {case.expected}"] if case.expected and case.gate else []
    facts += [f"second run: {case.rerun}"] if case.rerun else []
    return f"{meaning} ({', '.join(facts)})" if facts else meaning


@dataclass
class Gate:
    """What a run is held to. The default holds it to no failure and to testing something."""

    baseline: Baseline | None = None
    flakes: CaseList = field(default_factory=CaseList)
    skips: CaseList = field(default_factory=CaseList)
    named: list[str] = field(default_factory=list)  # Routes that the user asked for.
    strict: bool = False
    saving: bool = False  # Without a baseline, failures are then recorded and fail nothing.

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

    def to_data(self) -> dict[str, Any]:
        """Plain data for a worker on another machine."""
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Gate":
        gate = cls(**data)
        gate.flakes, gate.skips = CaseList(**data["flakes"]), CaseList(**data["skips"])
        if saved := data["baseline"]:
            routes = {name: Identity(**each) for name, each in saved["routes"].items()}
            gate.baseline = Baseline(**{**saved, "routes": routes})
        return gate

    def digest(self) -> str:
        """Equal for gates that judge alike, wherever their files were."""
        facts = {**self.to_data(), "named": sorted(self.named)}
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]

    def window(self, route: str) -> str | None:
        """The window system that the baseline was recorded on."""
        identity = self.baseline.routes.get(route) if self.baseline else None
        return identity.window if identity and identity.available else None

    def allows(self, case_id: str, status: str) -> bool:
        """Whether the baseline or a flakes file excuses this failure of a case."""
        expected = self.baseline.expected.get(case_id) if self.baseline else None
        return expected == status or case_id in self.flakes

    def judge(self, case: CaseRecord, route: RouteRecord) -> None:
        """Set `expected`, `gate` and `outcome`. Call it again after setting `rerun`."""
        case.expected = self.baseline.expected.get(case.id) if self.baseline else None
        case.gate, case.outcome = self._verdict(case, route)

    def unexpected(self, case: CaseRecord) -> bool:
        """Whether a judged case is worth a second run."""
        return case.outcome == "failed" or case.gate == "fixed"

    def _verdict(self, case: CaseRecord, route: RouteRecord) -> tuple[str | None, str]:
        if case.status == "error":
            return None, "error"
        if not route.available:  # The run fails once for the route, if it must.
            return (None if case.expected in (None, "unsupported") else "route-lost"), "skipped"
        excused = {"pass": "passed", "unsupported": "skipped"}.get(case.status, "xfailed")
        word = change(case.expected, case.status)
        if word is None:
            return None, excused
        # Which cases lose a race changes from run to run, so no list of them would do.
        racing = case.blame == SYNCHRONISATION and f"{case.route}/{case.blame}" in self.flakes
        if racing or case.id in self.flakes:
            return "known-flake", excused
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
    return "pass" in baseline.expected.values() or any(
        identity.available for identity in baseline.routes.values()
    )
