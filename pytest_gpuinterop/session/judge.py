"""The one place that decides a run's problems and its exit status."""

import time
from dataclasses import replace

import pytest

from pytest_gpuinterop.options import is_typed
from pytest_gpuinterop.records import FAILING, EndRecord
from pytest_gpuinterop.reports.text import counted
from pytest_gpuinterop.results.flakes_and_skips import route_of
from pytest_gpuinterop.results.run_verdict import close_run
from pytest_gpuinterop.session import resume
from pytest_gpuinterop.session.arguments import runs_no_test
from pytest_gpuinterop.session.last_failed import LastRun, builds_on_last_run
from pytest_gpuinterop.session.own_tests import OwnTests
from pytest_gpuinterop.session.plan import ROUTES, Plan
from pytest_gpuinterop.session.recorder import Recorder
from pytest_gpuinterop.session.run_failure import report_run_failure
from pytest_gpuinterop.suite.matrix import find_case

JUDGE = pytest.StashKey["Judge"]()  # Under xdist, only the controller has one.

_NO_VERDICT = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
CANNOT_BE_JUDGED = 125


class Judge:
    """The plugin that gives the verdict, from the suite's records and the user's own tests.

    It has a recorder if the suite runs. The fixtures fill in `own_tests`.
    """

    def __init__(self, config: pytest.Config, plan: Plan, recorder: Recorder | None) -> None:
        self.recorder = recorder
        self.own_tests = OwnTests()
        self.verdict: EndRecord | None = None  # On the suite.
        self.own_problems: list[str] = []
        self._config = config
        self._plan = plan
        self._started = time.monotonic()
        self._about_the_driver = False  # Whether the verdict is, with nothing else amiss.
        self._last_run = LastRun(config, plan.settings)
        if recorder:
            self._last_run.note(sound=False)  # In case this one is killed.

    @property
    def suite_ran(self) -> bool:
        return bool(self.recorder and self.recorder.selected)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        """This comes before JUnit is written and pytest's last line is printed."""
        if exitstatus in _NO_VERDICT:
            return
        problems, passed = [], True
        if self.recorder:
            self.verdict = self._judge_suite(self.recorder, session, exitstatus)
            problems, passed = self.verdict.problems, self.verdict.passed
        green = exitstatus == pytest.ExitCode.OK
        # The tests that can run may all be in other shards.
        exempt = runs_no_test(self._config) or self._plan.settings.shard
        if green and passed and not (problems or exempt):
            problems = self.own_problems = self.own_tests.problems(
                self._config, self._plan, suite_ran=self.suite_ran
            )
        if problems:
            report_run_failure(session, problems)
        wrong_renderer = self.recorder and self.recorder.has_remark("renderer")
        if (green and (problems or not passed)) or wrong_renderer:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def bisection_status(self, status: int) -> int:
        """pytest's exit status as `git bisect run` expects it."""
        if not (self.recorder and self._about_the_driver):
            return CANNOT_BE_JUDGED
        statuses = {case.status for case in self.recorder.results.cases}
        only_failures = "pass" not in statuses and not FAILING.isdisjoint(statuses)  # Even excused.
        good = status == pytest.ExitCode.OK and not only_failures
        return pytest.ExitCode.OK if good else pytest.ExitCode.TESTS_FAILED

    def _judge_suite(self, recorder: Recorder, session: pytest.Session, status: int) -> EndRecord:
        """The verdict on the suite, which the run's files get too."""
        results, outputs, selected = recorder.results, recorder.outputs, recorder.selected
        left = set(selected or ()).difference(case.id for case in results.cases)
        # After an interruption, the drivers have not been closed, though every case may have run.
        complete = selected is not None and not left and status != pytest.ExitCode.INTERRUPTED
        stopped = bool(session.shouldfail or session.shouldstop) or status not in (0, 1, 5)
        if complete or not (stopped or selected is None):
            verdict = self._hold_to_gate(recorder, session)
        else:
            note = f"The run stopped early, after {counted(len(results.cases), 'case')}."
            verdict = EndRecord(self._seconds(), passed=False, notes=[note])
        verdict.problems[:0] = [each.text for each in results.remarks if each.fails_run]
        verdict.problems += outputs.problems
        verdict.notes += [each.text for each in results.remarks if not each.fails_run]
        verdict.passed &= not verdict.problems
        if recorder.earlier_end and complete:
            resume.keep_verdict(recorder.earlier_end, verdict)
        verdict.notes += self._plan.notes
        hollow = verdict.passed and not results.run.selected  # No file may show such a pass.
        results.end = verdict if complete and not hollow else recorder.earlier_end
        verdict.notes += outputs.finish()
        verdict.problems += [each for each in outputs.problems if each not in verdict.problems]
        self._last_run.note(sound=complete and not verdict.problems)
        amiss = verdict.problems or any(case.status == "error" for case in results.cases)
        self._about_the_driver = not amiss and (complete or bool(session.testsfailed))
        return verdict

    def _hold_to_gate(self, recorder: Recorder, session: pytest.Session) -> EndRecord:
        gate, selected = self._plan.gate, recorder.selected or []
        routes = self._config.stash[ROUTES]
        insisted = gate.saving or is_typed(self._config, "baseline")
        # As when -k or --lf chose only tests of the user's.
        only_own_tests = not selected and session.testscollected and not insisted
        if only_own_tests:
            gate = replace(gate, named=[], baseline=None)
        elif builds_on_last_run(self._config):
            gate = replace(gate, named=self._still_required(recorder))
        return close_run(
            gate,
            recorder.results.run,
            recorder.results.cases,
            selected=selected,
            known_routes=routes,
            exists=lambda case_id: find_case(routes[route_of(case_id)], case_id) is not None,
            seconds=self._seconds(),
            must_test=not only_own_tests,
        )

    def _still_required(self, recorder: Recorder) -> list[str]:
        """A route with no case left to run need only open. One that failed last time must test."""
        chosen = set(map(route_of, recorder.selected or ()))
        down = {name for name, route in recorder.results.run.routes.items() if not route.available}
        retried = self._plan.last_failed if self._config.getoption("lf", False) else ()
        named = (chosen | down).intersection(self._plan.gate.named)
        return sorted(named | chosen.intersection(map(route_of, retried)))

    def _seconds(self) -> float:
        return time.monotonic() - self._started
