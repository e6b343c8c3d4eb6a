"""Failures of the run itself, as one failed test for JUnit and pytest's last line."""

from typing import Any

import pytest

from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.reports.text import printable_problem

_NAME = "the-run-itself"


class _Problems:
    """A failure's text. JUnit gets it all, and the terminal gets it in the closing section."""

    def __init__(self, problems: list[str]) -> None:
        self._text = "\n".join(map(printable_problem, problems))

    def __str__(self) -> str:
        return self._text

    def toterminal(self, writer: Any) -> None:
        writer.line('See "GPU interop" below.')


class _NoProgressLetter:
    """The plugin that keeps this report out of the finished line of progress."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str]:
        return "failed" if report.failed else "", "", ""


def report_run_failure(session: pytest.Session, problems: list[str]) -> None:
    config = session.config
    nodeid, location = f"{SUITE}::{_NAME}", (SUITE, None, _NAME)
    longrepr: Any = _Problems(problems)
    quiet = _NoProgressLetter()
    config.pluginmanager.register(quiet)
    config.option.maxfail = 0  # There is nothing left to stop.
    for report in (
        pytest.TestReport(nodeid, location, {}, "failed", longrepr, "call"),
        pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"),
    ):
        config.hook.pytest_runtest_logreport(report=report)
    config.pluginmanager.unregister(quiet)
