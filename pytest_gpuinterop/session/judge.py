"""The one place that decides a run's problems and its exit status."""

import time
from contextlib import suppress
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import FAILING, EndRecord, is_own_test, route_of
from pytest_gpuinterop.options import SUITE, SWITCHES, is_typed, typed
from pytest_gpuinterop.reports.text import counted
from pytest_gpuinterop.results import last_run
from pytest_gpuinterop.results.run_verdict import NOTHING_TESTED, close_run
from pytest_gpuinterop.session import resume
from pytest_gpuinterop.session.last_failed import LastRun, builds_on_last_run
from pytest_gpuinterop.session.plan import ROUTES, Plan
from pytest_gpuinterop.session.recorder import Recorder
from pytest_gpuinterop.session.run_failure import report_run_failure
from pytest_gpuinterop.suite.matrix import find_case

JUDGE = pytest.StashKey["Judge"]()  # Under xdist, only the controller has one.

_NO_VERDICT = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
CANNOT_BE_JUDGED = 125


class Judge:
    """The plugin that gives the verdict, from the records of cases and of the user's own tests.

    It has no recorder if no test is to run, as with --collect-only.
    """

    def __init__(self, config: pytest.Config, plan: Plan, recorder: Recorder | None) -> None:
        self.recorder = recorder
        self.verdict: EndRecord | None = None
        self.file_for_bug = str(plan.settings.results or "RESULTS")
        self._config = config
        self._plan = plan
        self._started = time.monotonic()
        self._about_the_driver = False  # Whether the verdict is, with nothing else amiss.
        self._last_run = LastRun(config, plan)
        if recorder:
            self._last_run.note(sound=False)  # In case this one is killed.

    @property
    def suite_ran(self) -> bool:
        return bool(
            self.recorder and len(self.recorder.selected or ()) > len(self.recorder.own_tests)
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        """This comes before JUnit is written and pytest's last line is printed."""
        if exitstatus in _NO_VERDICT or not self.recorder:
            return
        verdict = self.verdict = self._judge(self.recorder, session, exitstatus)
        if self.suite_ran and (cache := getattr(self._config, "cache", None)):
            with suppress(OSError, BadInput):  # pytest, too, does without a cache that fails.
                kept = last_run.keep_last_run(cache.mkdir(last_run.FOLDER), self.recorder.results)
                usual = self._config.invocation_params.dir / last_run.USUAL_PATH
                self.file_for_bug = "" if kept == usual else str(kept)  # As under tox.
        if verdict.problems:
            report_run_failure(session, verdict.problems)
        failed = verdict.problems or not verdict.passed
        if (exitstatus == pytest.ExitCode.OK and failed) or self.recorder.has_remark("renderer"):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def bisection_status(self, status: int) -> int:
        """pytest's exit status as `git bisect run` expects it."""
        if not (self.recorder and self._about_the_driver):
            return CANNOT_BE_JUDGED
        statuses = {case.status for case in self.recorder.results.cases}
        only_failures = "pass" not in statuses and not FAILING.isdisjoint(statuses)  # Even excused.
        good = status == pytest.ExitCode.OK and not only_failures
        return pytest.ExitCode.OK if good else pytest.ExitCode.TESTS_FAILED

    def _judge(self, recorder: Recorder, session: pytest.Session, status: int) -> EndRecord:
        """The verdict, which the run's files get too."""
        results, outputs, selected = recorder.results, recorder.outputs, recorder.selected
        left = set(selected or ()).difference(case.id for case in results.cases)
        # After an interruption, the drivers have not been closed, though every case may have run.
        complete = selected is not None and not left and status != pytest.ExitCode.INTERRUPTED
        stopped = bool(session.shouldfail or session.shouldstop) or status not in (0, 1, 5)
        if complete or not (stopped or selected is None):
            verdict = self._hold_to_gate(recorder, session, status)
        else:
            note = f"The run stopped early, after {counted(len(results.cases), 'case')}."
            verdict = EndRecord(self._seconds(), passed=False, notes=[note])
        verdict.problems[:0] = [each.text for each in results.remarks if each.fails_run]
        verdict.problems += outputs.problems
        verdict.notes += [each.text for each in results.remarks if not each.fails_run]
        verdict.other_failures = _other_failures(recorder)
        verdict.passed &= not (verdict.problems or verdict.other_failures)
        if verdict.passed and status == pytest.ExitCode.TESTS_FAILED:
            verdict.passed, verdict.other_failures = False, ["a check of another plugin"]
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

    def _hold_to_gate(self, recorder: Recorder, session: pytest.Session, status: int) -> EndRecord:
        config, plan, selected = self._config, self._plan, recorder.selected or []
        gate, routes, missing = plan.gate, config.stash[ROUTES], set(recorder.missing)
        # As when paths, -k or --lf chose only tests of the user's.
        without_cases = not self.suite_ran and bool(session.testscollected or not plan.suite)
        idle_gate = without_cases and self._gate_is_idle(recorder)
        # A run of a few tests that has failed already needs no more reasons.
        settled = not plan.gated and status != pytest.ExitCode.OK
        if builds_on_last_run(config):
            gate = replace(gate, named=self._still_required(recorder))
        elif without_cases and not idle_gate and (settled or not is_typed(config, "route")):
            gate = replace(gate, named=[])  # One test need not use all of the ini file's routes.
        if without_cases and not (selected or idle_gate or missing):
            gate = replace(gate, baseline=None)

        def exists(case_id: str) -> bool:
            if is_own_test(case_id) or not plan.suite:
                return case_id not in missing
            return find_case(routes[route_of(case_id)], case_id) is not None

        verdict = close_run(
            gate,
            recorder.results.run,
            recorder.results.cases,
            selected=selected,
            known_routes=routes,
            exists=exists,
            seconds=self._seconds(),
            must_test=not settled and bool(selected or idle_gate or not without_cases),
        )
        verdict.vanished = recorder.vanished
        if idle_gate and selected and not verdict.problems:
            verdict.problems.append(f"{NOTHING_TESTED} that the baseline holds.")
        if not (selected or settled or verdict.problems) and self._needs_an_own_test():
            verdict.problems.append(
                f"{NOTHING_TESTED}: no selected test uses a GPU interop fixture or the gpu_interop "
                "marker. To run the generated suite, give no path."
            )
        return verdict

    def _gate_is_idle(self, recorder: Recorder) -> bool:
        """Whether the user asked for the suite's gate, and selected nothing that it would hold."""
        plan, own = self._plan, recorder.own_tests
        if not plan.suite or (plan.settings.shard and own):
            return False
        if plan.gate.saving:
            return not own
        return is_typed(self._config, "baseline") and own.isdisjoint(plan.listed_tests)

    def _needs_an_own_test(self) -> bool:
        """With the switch in `addopts`, it is normal to run a file of ordinary tests."""
        config, settings = self._config, self._plan.settings
        if self._plan.suite or settings.shard or config.getoption("lf", False):
            return False
        return bool(typed((*SWITCHES, "--gpu-no-suite"), config.invocation_params.args))

    def _still_required(self, recorder: Recorder) -> list[str]:
        """A route with no case left to run need only open. One that failed last time must test."""
        chosen = set(map(route_of, recorder.selected or ()))
        down = {name for name, route in recorder.results.run.routes.items() if not route.available}
        retried = self._plan.last_failed if self._config.getoption("lf", False) else ()
        named = (chosen | down).intersection(self._plan.gate.named)
        return sorted(named | chosen.intersection(map(route_of, retried)))

    def _seconds(self) -> float:
        return time.monotonic() - self._started


def _other_failures(recorder: Recorder) -> list[str]:
    """What pytest saw fail beyond the records: plain tests, collection, a fixture's teardown."""
    recorded = {case.id for case in recorder.results.cases if case.fails_run}
    failed = recorder.failed_nodes
    return [each or "." for each in failed if each.removeprefix(f"{SUITE}::") not in recorded]
