"""Progress that fits a screen, however many cases there are."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_gpuinterop.options import SUITE

_MOST_MARKS = 1000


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
