"""The words for how a case differs from a baseline. The gate and `compare` both use them."""

from pytest_gpuinterop.base.records import FAILING, CaseRecord
from pytest_gpuinterop.results.baseline import Baseline
from pytest_gpuinterop.results.baseline_file import EITHER_FAILURE, WORDS
from pytest_gpuinterop.results.corrections import correction_of

REGRESSIONS = (
    "new-failure",
    "changed-failure",
    "now-unsupported",
    "lost-modifier",
    "changed-layout",
)
IMPROVEMENTS = ("fixed", "now-supported", "withdrawn")
UPGRADES = ("new", "corrected")  # These come from this package, and not from the driver.

MEANINGS = {
    "new-failure": "a new failure",
    "changed-failure": "a known failure that now fails in another way",
    "now-unsupported": "a pass that is now unsupported",
    "lost-modifier": "a modifier that passed, and now fails or is not listed",
    "changed-layout": "a format that the driver now lays out in another way",
    "changed-cause": "known wrong data that is now wrong in another way",
    "fixed": "a known failure that now passes",
    "now-supported": "an unsupported case that now passes",
    "withdrawn": "a known failure that is now unsupported",
    "new": "a case that is newer than the baseline, and counts once it is saved",
    "corrected": "a verdict that pytest-gpuinterop has corrected since the baseline",
    "flake": "an unexpected result that did not repeat",
    "known-flake": "an unexpected result of a listed flake",
    "route-lost": "not run, because its route is unavailable",
}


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


def plain_difference(baseline: Baseline, case: CaseRecord) -> str | None:
    """As `change`, and with the cause of wrong data, where both have one."""
    word = change(baseline.expected.get(case.id), case.status)
    if word not in REGRESSIONS and baseline.lost_modifiers(case):
        return "lost-modifier"
    if word not in REGRESSIONS and baseline.other_layout(case):
        return "changed-layout"
    if not word and case.cause and case.status == "mismatch":
        return None if baseline.causes.get(case.id, case.cause) == case.cause else "changed-cause"
    return word


def difference(baseline: Baseline, case: CaseRecord, level: str) -> str | None:
    """As `plain_difference`, unless an upgrade of this package explains it."""
    if baseline.is_new_case(case.id, level):
        return "new"
    if case.xfail and case.id not in baseline.expected:
        return None
    word = plain_difference(baseline, case)
    if word and case.id in baseline.expected and correction_of(baseline, case):
        return "corrected"
    return word
