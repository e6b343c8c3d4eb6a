"""The words for how a case differs from a baseline. The gate and `compare` both use them."""

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.cost import DOUBLED, QUADRUPLED, Cost
from pytest_gpuinterop.base.records import FAILING, CaseRecord, RunRecord
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import EITHER_FAILURE, WORDS, Expectation
from pytest_gpuinterop.gate.corrections import correction_of
from pytest_gpuinterop.suite.scenarios.rounds import NEVER_BUSY

REGRESSIONS = (
    "new-failure",
    "changed-failure",
    "now-unsupported",
    "lost-modifier",
    "changed-layout",
    "lost-subtest",
    "costlier",
)
IMPROVEMENTS = ("fixed", "now-supported", "withdrawn", "cheaper")
HARMLESS = ("changed-cause", "unraced", "noisy")
UPGRADES = ("new", "corrected")  # These come from this package, and not from the driver.

MEANINGS = {
    "new-failure": "a new failure",
    "changed-failure": "a known failure that now fails in another way",
    "now-unsupported": "a pass that is now unsupported",
    "lost-modifier": "a modifier that passed, and now fails or is not listed",
    "changed-layout": "a format that the driver now lays out in another way",
    "lost-subtest": "a test of which fewer subtests pass",
    "costlier": "sharing that has a worse word, or costs twice as much",
    "cheaper": "sharing that has a better word, or costs half as much",
    "noisy": "a cost that was measured too roughly, now or earlier, to judge its ratios",
    "changed-cause": "known wrong data that now shows in a related way",
    "unraced": "a race that passed, and this time never caught the writer at work",
    "fixed": "a known failure that now passes",
    "now-supported": "an unsupported case that now passes",
    "withdrawn": "a known failure that is now unsupported",
    "new": "a case that is newer than the baseline, and counts once it is saved",
    "corrected": "a verdict that pytest-gpuinterop has corrected since the baseline",
    "flake": "an unexpected result that did not repeat",
    "known-flake": "an unexpected result of a listed flake",
    "route-lost": "not run, because its route is unavailable",
}
_KINDS = {cause.value: cause.kind for cause in Cause}
_SHOW_OTHER_DATA = (Cause.OTHER_OBJECT, Cause.CONSTANT_CHANNEL, Cause.TRUNCATED)


def change(expected: str | None, status: str) -> str | None:
    """The word for `status` where `expected` was listed, or None if it is no news."""
    statuses = {expected, status}
    if EITHER_FAILURE in statuses:
        statuses = {EITHER_FAILURE if WORDS.get(s or "") == "Fail" else s for s in statuses}
    if len(statuses) == 1:
        return None
    known_failure = expected not in (None, "pass", "unsupported")
    if status in FAILING or status == EITHER_FAILURE:
        return "changed-failure" if known_failure else "new-failure"
    if expected is None:
        return None
    if status == "pass":
        return "fixed" if known_failure else "now-supported"
    return "withdrawn" if known_failure else "now-unsupported"


def _family(cause: str) -> str:
    """Causes that one fault may show in turn, as the memory's earlier contents happen to be."""
    kind = _KINDS.get(cause, cause)
    if cause in _SHOW_OTHER_DATA or kind in ("stale", "data", "subres"):
        return "data"
    return cause if cause == Cause.WRONG_DESCRIPTOR or kind in ("state", "leak") else kind


def _is_related(was: str, now: str) -> bool:
    """Whether one fault could show as both. A later release may explain what an earlier did not."""
    about_texels = _family(now) in ("channel", "pitch", "tiling", "conversion")
    return _family(was) == _family(now) or (was == Cause.UNEXPLAINED and about_texels)


def lost_modifiers(held: Expectation, case: CaseRecord) -> list[str]:
    return [name for name in held.modifiers if name not in case.modifiers]


def other_layout(held: Expectation, case: CaseRecord) -> str | None:
    """The baseline's, if the driver has now chosen another."""
    return held.layout if case.layout not in (None, held.layout) else None


def cost_difference(held: Cost | None, case: CaseRecord) -> str | None:
    """A ratio that only one process has measured may be that process's luck."""
    if not (now := case.cost):
        return None
    if not held:
        return "noisy" if now.noise else None
    factor = QUADRUPLED if now.microseconds and not case.rerun else DOUBLED
    if now.excess_over(held, factor):
        return "costlier"
    if held.excess_over(now, factor):
        return "cheaper"
    return "noisy" if now.noise or held.noise or now.excess_over(held) else None


def plain_difference(held: Expectation | None, case: CaseRecord) -> str | None:
    """As `change`, and with all else that the line holds."""
    word = change(held and held.status, case.status)
    if word == "now-unsupported" and case.diagnosis == NEVER_BUSY:
        return "unraced"  # That is a matter of chance, and the data was right.
    if not held or word in REGRESSIONS:
        return word
    if lost_modifiers(held, case):
        return "lost-modifier"
    if other_layout(held, case):
        return "changed-layout"
    if case.subtests < held.subtests:
        return "lost-subtest"
    if not word and case.cost:
        return cost_difference(held.cost, case)
    if not word and held.cause and case.cause not in (None, held.cause):
        return "changed-cause" if _is_related(held.cause, str(case.cause)) else "changed-failure"
    return word


def difference(baseline: Baseline, case: CaseRecord, run: RunRecord) -> str | None:
    """As `plain_difference`, unless an upgrade of this package explains it."""
    if not (held := baseline.cases.get(case.id)):
        if baseline.is_new_case(case.id, run):
            return "new"
        return None if case.xfail else plain_difference(None, case)
    word = plain_difference(held, case)
    return "corrected" if word and correction_of(baseline, case) else word
