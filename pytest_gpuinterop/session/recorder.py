"""The plugin that keeps a run's results and gives its verdict. Under xdist, the controller's."""

import time
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest

from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.options import SUITE, is_typed
from pytest_gpuinterop.records import FAILING, CaseRecord, EndRecord, Remark, Results
from pytest_gpuinterop.reports.terminal import closing_lines
from pytest_gpuinterop.reports.text import counted, printable
from pytest_gpuinterop.results.flakes_and_skips import route_of
from pytest_gpuinterop.results.run_verdict import NOTHING_TESTED, close_run
from pytest_gpuinterop.session import resume
from pytest_gpuinterop.session.events import Collected, Event, Opened, Rerun
from pytest_gpuinterop.session.last_failed import LastRun, builds_on_last_run
from pytest_gpuinterop.session.outputs import Outputs
from pytest_gpuinterop.session.plan import ROUTES, Plan
from pytest_gpuinterop.session.run_failure import report_run_failure
from pytest_gpuinterop.suite.matrix import find_case

_CASE_PREFIX = f"{SUITE}::"
_NO_VERDICT = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)


class Recorder:
    def __init__(self, config: pytest.Config, plan: Plan, earlier: Results | None) -> None:
        self.judged = False  # Whether the verdict is about the driver, with nothing else amiss.
        self._last_run = LastRun(config, plan.settings)
        self._failed_routes = self._last_run.routes_that_failed()
        self._last_run.note(sound=False)  # In case this one is killed.
        self._config = config
        self._plan = plan
        self._resumed = earlier is not None
        self._finished = earlier.end if earlier else None
        self._results = replace(earlier, end=None) if earlier else Results(plan.new_run(), [])
        self._positions = {case.id: index for index, case in enumerate(self._results.cases)}
        self._outputs = Outputs(plan.settings, self._results)
        self._selected: list[str] | None = None
        self._running: list[str] = []
        self._strangers: set[tuple[str, str]] = set()  # Workers and routes with other drivers.
        self._started = time.monotonic()
        self._verdict: EndRecord | None = None

    def hear(self, event: Event, worker: str = "") -> None:
        try:
            match event:
                case CaseRecord() if (worker, event.route) not in self._strangers:
                    self._keep(event)
                case Collected() if self._selected is None:
                    self._begin(event)
                case Opened():
                    self._meet(event, worker)
                case Rerun():
                    self._judge_again(event)
                case Remark() if not self._has_remark(event.topic):
                    self._results.remarks.append(event)
                    self._outputs.append(event)
        except BadInput as problem:
            raise pytest.UsageError(printable(problem)) from None

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        case_id = nodeid.removeprefix(_CASE_PREFIX)
        if case_id != nodeid and case_id not in self._positions:
            self._running.append(case_id)
            self._outputs.note_running(self._running)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        case_id = nodeid.removeprefix(_CASE_PREFIX)
        if case_id in self._running:
            self._running.remove(case_id)
            if case_id not in self._positions:  # With a record, it cannot be blamed anyway.
                self._outputs.note_running(self._running)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        """This comes before JUnit is written and pytest's last line is printed."""
        if exitstatus in _NO_VERDICT:
            return
        left = len(set(self._selected or ()).difference(self._positions))
        # After an interruption, the drivers have not been closed, though every case may have run.
        interrupted = exitstatus == pytest.ExitCode.INTERRUPTED
        complete = self._selected is not None and not left and not interrupted
        stopped = bool(session.shouldfail or session.shouldstop) or exitstatus not in (0, 1, 5)
        if complete or not (stopped or self._selected is None):
            verdict = self._close(session)
        else:
            verdict = EndRecord(self._seconds(), passed=False)
            verdict.notes.append(
                f"The run stopped early, after {counted(len(self._positions), 'case')}."
            )
        remarks = self._results.remarks
        verdict.problems[:0] = [each.text for each in remarks if each.fails_run]
        verdict.problems += self._outputs.problems
        verdict.notes += [each.text for each in remarks if not each.fails_run]
        verdict.passed &= not verdict.problems
        if self._finished and complete:
            resume.keep_verdict(self._finished, verdict)
        verdict.notes += self._plan.notes
        hollow = verdict.passed and not self._results.run.selected  # No file may show such a pass.
        self._results.end = verdict if complete and not hollow else self._finished
        verdict.notes += self._outputs.finish()
        verdict.problems += [
            each for each in self._outputs.problems if each not in verdict.problems
        ]
        self._verdict = verdict
        self._last_run.note(sound=complete and not verdict.problems)

        errors = any(case.status == "error" for case in self._results.cases)
        self.judged = not (verdict.problems or errors) and (complete or bool(session.testsfailed))
        if verdict.problems:
            report_run_failure(session, verdict.problems)
        if (exitstatus == pytest.ExitCode.OK and not verdict.passed) or self._has_remark(
            "renderer"
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None]:
        # For each failure, pytest searches all the passed set-ups and teardowns for output.
        if uneventful := terminalreporter.stats.get(""):
            uneventful[:] = [
                report
                for report in uneventful
                if not report.nodeid.startswith(_CASE_PREFIX) or report.sections
            ]
        yield  # After pytest's own sections, however long those are.
        if self._verdict and (self._selected or self._verdict.problems):
            terminalreporter.write_sep("=", "GPU interop")
            for text, colour in closing_lines(
                self._results,
                self._verdict,
                width=self._config.get_terminal_writer().fullwidth,
                verbose=self._config.get_verbosity() > 0,
            ):
                terminalreporter.write_line(text, **({colour: True} if colour else {}))

    def pytest_unconfigure(self) -> None:
        self._outputs.close()

    @property
    def only_failures(self) -> bool:
        """Whether every case that gave a verdict failed, with an excuse or without."""
        statuses = {case.status for case in self._results.cases}
        return "pass" not in statuses and not FAILING.isdisjoint(statuses)

    def _has_remark(self, topic: str) -> bool:
        return any(each.topic == topic for each in self._results.remarks)

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _begin(self, collected: Collected) -> None:
        run = self._results.run
        now = self._plan.new_run()
        now.selection, now.selected = collected.digest, collected.count
        now.environment = collected.environment
        if self._resumed and run.selection:
            resume.check_same_run(run, now)
        else:
            self._results.run = replace(now, platform=collected.platform)
            self._outputs.forget_last_run()
        if self._outputs.problems:
            raise BadInput(self._outputs.problems[0])
        self._selected = collected.ids

    def _meet(self, opened: Opened, worker: str) -> None:
        run, name = self._results.run, opened.name
        if name not in run.routes:
            # In the routes' own order, whichever worker was quickest.
            routes = {**run.routes, name: opened.route}
            run.routes = {
                each: routes[each] for each in self._config.stash[ROUTES] if each in routes
            }
            run.emulated |= opened.route.emulated
            self._outputs.rewrite()
            return
        first, other = map(resume.drivers_in_words, (run.routes[name], opened.route))
        if first == other:
            return
        if self._resumed:
            raise resume.refusal(f"the drivers changed: {name} was {first}, and is {other}")
        self._strangers.add((worker, name))
        down = [each for each in (run.routes[name], opened.route) if not each.available]
        advice = f"Why: {down[0].reason}" if down else "Give each driver a run of its own"
        text = (
            f"Workers have different drivers on {name}: {first}, but on {worker} {other}. {advice}."
        )
        self.hear(Remark(f"{name} mixed", text))

    def _keep(self, record: CaseRecord) -> None:
        cases = self._results.cases
        position = self._positions.setdefault(record.id, len(cases))
        if position < len(cases):
            cases[position] = record  # An earlier record, judged by this run's gate.
        else:
            cases.append(record)
            self._outputs.append(record)

    def _judge_again(self, rerun: Rerun) -> None:
        for case_id in rerun.statuses.keys() & self._positions.keys():
            record = self._results.cases[self._positions[case_id]]
            record.rerun = rerun.statuses[case_id]
            self._plan.gate.judge(record, self._results.run.routes[record.route])

    def _close(self, session: pytest.Session) -> EndRecord:
        gate, selected = self._plan.gate, self._selected or []
        routes = self._config.stash[ROUTES]
        # Then -k or --lf chose only tests of the user's, which the fixtures judge.
        insisted = gate.saving or is_typed(self._config, "baseline")
        own_tests = not selected and session.testscollected and not insisted
        if own_tests:
            gate = replace(gate, named=[], baseline=None)
        elif builds_on_last_run(self._config):
            gate = replace(gate, named=self._still_required(gate.named))
        verdict = close_run(
            gate,
            self._results.run,
            self._results.cases,
            selected=selected,
            known_routes=routes,
            exists=lambda case_id: find_case(routes[route_of(case_id)], case_id) is not None,
            seconds=self._seconds(),
        )
        if own_tests:
            verdict.problems = [p for p in verdict.problems if not p.startswith(NOTHING_TESTED)]
            verdict.passed = not verdict.problems
        return verdict

    def _still_required(self, named: list[str]) -> list[str]:
        """A route with no case left to run need only open. One that failed last time must test."""
        chosen = set(map(route_of, self._selected or ()))
        down = {name for name, route in self._results.run.routes.items() if not route.available}
        return sorted((chosen | down).intersection(named) | (chosen & self._failed_routes))
