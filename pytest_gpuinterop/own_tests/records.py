"""The user's own tests in the gate: their reports become one record each, and follow its fate."""

from collections.abc import Collection, Generator
from dataclasses import dataclass, replace

import pytest

from pytest_gpuinterop.base.causes import EXCEPTION
from pytest_gpuinterop.base.records import FAILING, CaseRecord
from pytest_gpuinterop.gate.rules import explain
from pytest_gpuinterop.own_tests import reports
from pytest_gpuinterop.plan.plan import EventSink, Plan
from pytest_gpuinterop.reports.summary import junit_properties
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.own_records import own_route, without_group

_MILDEST_FIRST = ("pass", "unsupported", "mismatch", "refused", "timeout", "crash", "error")
_LONGEST_REASON = 1000


@dataclass
class _Progress:
    """What the reports of one test have shown so far."""

    record: CaseRecord | None = None  # Of this attempt.
    first_failure: CaseRecord | None = None  # If a plugin runs the test again.
    between_attempts: bool = False
    subtests: int = 0  # That have passed.
    shows_failure: bool = False  # Whether pytest has been told of one.


class OwnTests:
    """The plugin that judges the tests with these node ids, before any other plugin hears of them.

    It is in the process that runs them, so that a known failure does not count for -x.
    """

    def __init__(self, plan: Plan, listener: EventSink, node_ids: Collection[str]) -> None:
        self._plan = plan
        self._run = plan.new_run()
        self._listener = listener
        self._node_ids = node_ids
        self._running: dict[str, _Progress] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if report.nodeid in self._node_ids:
            self.take(report)
        reports.detach_record(report)
        return (yield)

    def take(self, report: pytest.TestReport) -> None:
        progress = self._running.setdefault(report.nodeid, _Progress())
        if type(report) is not pytest.TestReport:
            self._take_subtest(report, progress)
            return
        if progress.between_attempts and report.when != "setup":
            return
        progress.between_attempts = False
        progress.record = _joined(progress.record, _record_of(report, progress.record))
        if str(report.outcome) == "rerun":  # From pytest-rerunfailures.
            first = progress.first_failure or progress.record
            self._running[report.nodeid] = _Progress(first_failure=first, between_attempts=True)
        elif not (report.when == "setup" and report.passed):
            record = self._judged(progress, progress.record)
            self._amend(report, record, progress)
            if report.when not in ("setup", "call"):
                del self._running[report.nodeid]
                report.user_properties += junit_properties(record, self._run, own_route(record))
                self._listener.hear(record)

    def _take_subtest(self, report: pytest.TestReport, progress: _Progress) -> None:
        """The test's own report has the verdict, since a later subtest may do worse."""
        step = replace(_record_of(report, None), seconds=0.0)
        progress.subtests += step.status == "pass"
        if step.status in FAILING:
            progress.record = _joined(progress.record, step)
            self._plan.gate.settle(step)
            known = step.outcome == "xfailed" or step.gate in ("changed-failure", "lost-subtest")
            if report.failed and known:
                _excuse(report, step)

    def _judged(self, progress: _Progress, record: CaseRecord) -> CaseRecord:
        if progress.first_failure and self._plan.gated and record.status != "error":
            record = progress.first_failure.after_retry(record)
        record = replace(record, subtests=max(record.subtests, progress.subtests))
        self._plan.gate.settle(record)
        return record

    def _amend(self, report: pytest.TestReport, record: CaseRecord, progress: _Progress) -> None:
        """Make pytest's outcome that of the gate."""
        if record.fails_run and not (report.failed or progress.shows_failure):
            report.outcome, report.longrepr = "failed", reports.failure_text(record)
            vars(report).pop("wasxfail", None)
            if report.when == "setup":  # pytest would call a lost pass an error.
                report.when = "call"
        elif report.when != "teardown":
            if record.outcome == "xfailed" and not hasattr(report, "wasxfail"):
                _excuse(report, record)
            elif record.outcome == "xpassed" and not hasattr(report, "wasxfail"):
                report.wasxfail = printable(explain(record))
        if report.failed:
            progress.shows_failure = True
            report.sections.append(reports.closing_section(record, self._run))


def _excuse(report: pytest.TestReport, record: CaseRecord) -> None:
    report.outcome = "skipped"
    report.longrepr = report.longrepr or reports.failure_text(record)
    report.wasxfail = printable(f"{explain(record)}: {record.diagnosis}")


def _record_of(report: pytest.TestReport, so_far: CaseRecord | None) -> CaseRecord:
    """One step's record. pytest and its plugins have the last word on whether the step failed."""
    record = reports.attached_record(report) or CaseRecord.named(report.nodeid, "pass")
    record.id, record.seconds = without_group(record.id), report.duration
    record.xfail |= hasattr(report, "wasxfail")
    blank = replace(record, diagnosis=None, cause=None, kind=None, details=[], pictures={})
    if report.passed or (report.skipped and report.when == "teardown"):
        return replace(blank, status="pass", xfail=record.xfail and report.when == "call")
    if report.skipped and not record.xfail:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        return replace(blank, status="unsupported", diagnosis=_short(reason, "Skipped: "))
    for_its_subtests = report.when == "call" and so_far and so_far.status in FAILING
    if record.status == "pass" and not for_its_subtests:  # As when a strict xfail passes.
        record.status, record.diagnosis = "error", _short(report.longrepr)
    if record.status == "error" and record.xfail:
        record.status, record.cause = "refused", EXCEPTION
    return record


def _short(text: object, prefix: str = "") -> str:
    return printable(str(text).removeprefix(prefix)[:_LONGEST_REASON])


def _joined(so_far: CaseRecord | None, step: CaseRecord) -> CaseRecord:
    """The worse of the two, or the earlier, with the latest that is known of the drivers."""
    if not so_far:
        return step

    def rank(record: CaseRecord) -> tuple[bool, int, bool]:
        unexpected = record.status in FAILING and not record.xfail
        return unexpected, _MILDEST_FIRST.index(record.status), record.xfail

    latest = so_far if step.ran_on is None else step
    return replace(
        max(so_far, step, key=rank),
        route=latest.route,
        format=latest.format,
        ran_on=latest.ran_on,
        emulated=latest.emulated,
        seconds=round(so_far.seconds + step.seconds, 6),
    )
