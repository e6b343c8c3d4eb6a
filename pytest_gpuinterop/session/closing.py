"""The end of a run: closing its account, and giving pytest the verdict as a test and a status."""

import time
from contextlib import suppress
from typing import Any

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import FAILING, SESSION, Remark, Results
from pytest_gpuinterop.gate.judge import judge
from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.plan.plan import Plan
from pytest_gpuinterop.pytest_internals import add_junit_property
from pytest_gpuinterop.reports.summary import partial
from pytest_gpuinterop.reports.text import printable_problem
from pytest_gpuinterop.results import journal
from pytest_gpuinterop.session.earlier_runs import LastRun
from pytest_gpuinterop.session.recorder import Recorder

CANNOT_BE_JUDGED = 125
_NO_VERDICT = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
_RUN_ITSELF = "the-run-itself"


class Closer:
    """The plugin that has the run judged, when pytest has finished."""

    def __init__(self, config: pytest.Config, plan: Plan, recorder: Recorder) -> None:
        self.results = recorder.results
        self.passed = False
        self.file_for_bug = str(plan.settings.results or "RESULTS")
        self._config, self._plan, self._recorder = config, plan, recorder
        self._started = time.monotonic()
        self._last_run = LastRun(config, plan)
        self._last_run.note(self.results)  # In case this one is killed.

    @property
    def suite_ran(self) -> bool:
        return len(self.results.owed) > len(self._recorder.own_tests)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        """This comes before JUnit is written and pytest's last line is printed."""
        if exitstatus in _NO_VERDICT:
            return
        results, notes = self.results, self._plan.notes
        self._close_steps(session, exitstatus)
        if self._recorder.earlier_end:
            notes.insert(
                0, "Nothing ran: --gpu-resume found a finished run. Delete it to run anew."
            )
        results.remarks += map(Remark.note, notes)
        self._recorder.outputs.finish(self._conclude)
        self._last_run.note(results)
        self._keep_for_bug()
        if narrowed := partial(results):
            add_junit_property(self._config, "selection", narrowed)
        # A run of a few tests that has failed already needs no more reasons.
        if results.problems and (self._plan.gated or exitstatus == pytest.ExitCode.OK):
            _report_as_a_test(session, results)
        session.exitstatus = self.exit_status(exitstatus)

    def exit_status(self, status: int) -> int:
        """pytest's own, unless that would pass a run that has not."""
        # Many pipelines let "no tests" through.
        harmless = not status or (
            status == pytest.ExitCode.NO_TESTS_COLLECTED and self.results.owed
        )
        return pytest.ExitCode.TESTS_FAILED if harmless and not self.passed else status

    def bisection_status(self) -> int:
        """The verdict as `git bisect run` expects it."""
        results = self.results
        statuses = {case.status for case in results.cases}
        failed = any(case.fails_run for case in results.cases)
        if results.problems or "error" in statuses or not (results.complete or failed):
            return CANNOT_BE_JUDGED
        only_failures = "pass" not in statuses and not FAILING.isdisjoint(statuses)  # Even excused.
        return int(only_failures or not results.passed)

    def _close_steps(self, session: pytest.Session, status: int) -> None:
        """pytest's own, and one for each failure with no record: plain tests, or collection."""
        results, recorder = self.results, self._recorder
        failed = {case.id for case in results.cases if case.fails_run}
        others = [each for each in recorder.failed_nodes if each not in failed]
        results.steps |= dict.fromkeys(others, "failed")
        cut_short = session.shouldfail or session.shouldstop or status not in (0, 1, 5)
        left = len(results.cases) < len(results.owed)
        if not recorder.began or status == pytest.ExitCode.INTERRUPTED or (cut_short and left):
            results.steps[SESSION] = "stopped"
        elif status in (0, 5) or failed or others:
            results.steps[SESSION] = "done"
        else:
            results.steps[SESSION] = "failed"  # As for a check of another plugin's.

    def _conclude(self) -> None:
        results = self.results
        results.end = self._recorder.earlier_end
        results.end = end = judge(results, self._plan.gate)
        end.seconds, self.passed = time.monotonic() - self._started, end.passed
        if end.passed and not results.run.selected:  # Only tests without a GPU were asked for.
            end.whole = False  # No file may show such a pass.

    def _keep_for_bug(self) -> None:
        if self.suite_ran and (cache := getattr(self._config, "cache", None)):
            with suppress(OSError, BadInput):  # pytest, too, does without a cache that fails.
                kept = journal.keep_last_run(cache.mkdir(journal.FOLDER), self.results)
                usual = self._config.invocation_params.dir / journal.USUAL_PATH
                self.file_for_bug = "" if kept == usual else str(kept)  # As under tox.


class _Problems:
    """A failure's text. JUnit gets it all, and the terminal gets it in the closing section."""

    def __init__(self, results: Results) -> None:
        self._text = "\n".join(map(printable_problem, results.problems))

    def __str__(self) -> str:
        return self._text

    def toterminal(self, writer: Any) -> None:
        writer.line('See "GPU interop" below.')


class _NoProgressLetter:
    """The plugin that keeps a report out of the finished line of progress."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str]:
        return "failed" if report.failed else "", "", ""


def _report_as_a_test(session: pytest.Session, results: Results) -> None:
    """The run's own problems are one failed test, for JUnit and pytest's last line."""
    config = session.config
    nodeid, location = f"{SUITE}::{_RUN_ITSELF}", (SUITE, None, _RUN_ITSELF)
    longrepr: Any = _Problems(results)
    quiet = _NoProgressLetter()
    config.pluginmanager.register(quiet)
    config.option.maxfail = 0  # There is nothing left to stop.
    for report in (
        pytest.TestReport(nodeid, location, {}, "failed", longrepr, "call"),
        pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"),
    ):
        config.hook.pytest_runtest_logreport(report=report)
    config.pluginmanager.unregister(quiet)
