"""A case as a pytest item: how its record becomes an outcome, a message and JUnit properties."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pytest

from pytest_gpuinterop.base.records import CaseRecord, RunRecord
from pytest_gpuinterop.gate.rules import explain
from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.reports.summary import (
    failure_text,
    junit_properties,
)
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.suite.case import Case


class Suite(pytest.Collector):
    """The collector of the generated cases, which belong to no file.

    `record_of` runs an item's case, or skips the item. `run` has the routes that are open.
    """

    def __init__(
        self,
        *,
        cases: list[Case],
        run: RunRecord,
        record_of: Callable[["CaseItem"], CaseRecord],
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.add_marker("gpu_interop")
        self.run = run
        self.record_of = record_of
        self.writes_junit = bool(self.config.getoption("--junitxml", None))
        self._cases = cases

    def collect(self) -> Iterator["CaseItem"]:
        for case in self._cases:
            yield CaseItem.from_parent(self, name=case.id, case=case)


class CaseItem(pytest.Item):
    """One case as a test. It runs in set-up, because JUnit counts an error only if raised there."""

    parent: Suite
    record: CaseRecord | None = None
    time_limit: float | None = None  # From pytest-timeout.
    stands_for: Sequence[Case] = ()  # Other cases, should their route be unavailable.
    _ran_early = False
    _raised_early: BaseException | None = None

    def __init__(self, *, case: Case, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case

    @property
    def location(self) -> tuple[str, None, str]:
        # With the bare id as its third part, -v would print the id's dots as "::".
        return SUITE, None, f"[{SUITE}] {self.name}"

    @property
    def skipped_by_mark(self) -> bool:
        marks = self.own_markers
        return bool(marks) and any(mark.name in ("skip", "skipif") for mark in marks)

    @property
    def why_skipped(self) -> str:
        assert self.record
        reason = printable(self.record.diagnosis or self.record.status)
        if self.stands_for and not self.parent.run.routes[self.case.route].available:
            return f"this case and {len(self.stands_for):,} more: {reason}"
        return reason

    def run_early(self) -> CaseRecord | None:
        """Run the case now. If `setup` comes next, it only repeats how that went."""
        self._ran_early = False
        try:
            self.setup()
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:
            self._raised_early = error
        self._ran_early = True
        return None if self._raised_early else self.record

    def setup(self) -> None:
        if self._ran_early:
            error, self._raised_early, self._ran_early = self._raised_early, None, False
            if error:
                raise error
            return
        suite = self.parent
        self.record = record = suite.record_of(self)
        if suite.writes_junit:
            self.user_properties += junit_properties(
                record, suite.run, suite.run.routes[record.route]
            )
        if record.outcome == "error":
            pytest.fail(failure_text(record, suite.run), pytrace=False)

    def runtest(self) -> None:
        record = self.record
        assert record
        if record.outcome == "skipped":
            pytest.skip(self.why_skipped)
        if record.outcome == "xfailed":
            pytest.xfail(printable(f"{explain(record)}: {record.diagnosis}"))
        if record.outcome in ("failed", "xfailed"):  # --runxfail disarms the call above.
            pytest.fail(failure_text(record, self.parent.run), pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[str, int, str]:
        return SUITE, 0, self.location[2]

    def amend(self, report: pytest.TestReport) -> None:
        """Make the report tell of the case, and not of this file or of the wait for the child."""
        if isinstance(report.longrepr, tuple):
            report.longrepr = (SUITE, 0, report.longrepr[2])
        if self.record:
            report.duration = self.record.seconds if report.when == "call" else 0.0
            if report.when == "call" and self.record.outcome == "xpassed":
                report.wasxfail = explain(self.record)
