"""What a run adds to pytest's output: short progress, and the section on GPU interop."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.plan.arguments import why_the_suite_joins
from pytest_gpuinterop.plan.plan import Plan
from pytest_gpuinterop.pytest_internals import (
    failures_left_out,
    forget_passed_steps,
    terminal_width,
)
from pytest_gpuinterop.reports.run import closing_section
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.session.closing import Closer

_MOST_MARKS = 1000

_MOST_FAILURES_IN_FULL = 5  # Of more, only the faults are shown, unless -v asks for each.


class ShortProgress:
    """The plugin that gives several cases one mark between them."""

    def __init__(self) -> None:
        self._session: pytest.Session | None = None
        self._reporting: pytest.TestReport | None = None
        self._cases = 0
        self._shown: set[str] = set()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reporting = report  # Summaries ask for a status too, and must not count.

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        status = yield
        if not (status and self._session and report is self._reporting):
            return status
        category, mark, word = status
        at_once = -(-self._session.testscollected // _MOST_MARKS)
        if at_once < 2 or not mark or not report.nodeid.startswith(f"{SUITE}::"):
            return status
        self._reporting, self._cases = None, self._cases + 1
        if self._cases % at_once == 1:
            self._shown.clear()
        # Each stretch of cases shows its first failure, and otherwise how its last case went.
        wanted = mark in "FE" or (self._cases % at_once == 0 and not self._shown)
        if not wanted or mark in self._shown:
            return category, "", word
        self._shown.add(mark)
        return status


class ClosingSection:
    """The plugin that prints the verdict."""

    def __init__(self, closer: Closer | None, plan: Plan) -> None:
        self._closer = closer
        self._plan = plan

    def pytest_report_header(self, config: pytest.Config) -> list[str]:
        if self._plan.suite and (flag := why_the_suite_joins(config)):
            return [f"GPU interop: {flag} adds the generated suite. --gpu-no-suite leaves it out."]
        return []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: Any, config: pytest.Config
    ) -> Generator[None]:
        forget_passed_steps(terminalreporter, _is_a_silent_case)
        closer = self._closer if self._closer and self._closer.results.end else None
        cases = closer.results.cases if closer else ()
        failed = {f"{SUITE}::{case.id}" for case in cases if case.outcome == "failed"}
        brief = len(failed) > _MOST_FAILURES_IN_FULL and config.get_verbosity() <= 0
        with failures_left_out(terminalreporter, lambda report: brief and report.nodeid in failed):
            yield  # After pytest's own sections, however long those are.
        if closer and (closer.results.owed or closer.results.problems):
            terminalreporter.write_sep("=", "GPU interop")
            width, verbose = terminal_width(config), config.get_verbosity() > 0
            section = closing_section(closer.results, width, verbose, closer.file_for_bug)
            for text, colour in section.lines():
                terminalreporter.write_line(text, **({colour: True} if colour else {}))
        if closer and not closer.suite_ran and self._has_a_gate_for_the_suite():
            names = printable(", ".join(path.name for path in self._plan.settings.baselines))
            line = f"The GPU gate did not run the suite: no case was held to {names}."
            terminalreporter.write_line(f"{line} `pytest --gpu` runs it.", yellow=True)

    def _has_a_gate_for_the_suite(self) -> bool:
        settings, baseline = self._plan.settings, self._plan.gate.baseline
        has_cases = baseline.held_routes() if baseline else settings.baselines
        return bool(has_cases) and not settings.no_suite


def _is_a_silent_case(report: pytest.TestReport) -> bool:
    return report.nodeid.startswith(f"{SUITE}::") and not report.sections
