"""A case as a pytest item: how its record becomes an outcome, a message and JUnit properties."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.records import CaseRecord, RunRecord
from pytest_gpuinterop.reports.summary import again_command, blame_phrase, driver_lines, route_marks
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.gate import explain
from pytest_gpuinterop.suite.case import Case

if TYPE_CHECKING:
    from pytest_gpuinterop.session.executor import Executor


class Suite(pytest.Collector):
    """The generated cases, which belong to no file."""

    def __init__(self, *, executor: "Executor", cases: list[Case], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.add_marker("gpu_interop")
        self.executor = executor
        self._cases = cases

    def collect(self) -> Iterator["CaseItem"]:
        for case in self._cases:
            yield CaseItem.from_parent(self, name=case.id, case=case, executor=self.executor)


class CaseItem(pytest.Item):
    """The case runs during set-up, because JUnit counts an error only if it is raised there."""

    def __init__(self, *, case: Case, executor: "Executor", **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.record: CaseRecord | None = None
        self.time_limit: float | None = None  # From pytest-timeout.
        self.early: pytest.CallInfo[CaseRecord] | None = None  # For `setup`, if the case has run.
        self._executor = executor
        # With the bare id as its third part, -v would print the id's dots as "::".
        self.location = (SUITE, None, f"[{SUITE}] {case.id}")

    @property
    def skipped_by_mark(self) -> bool:
        return any(mark.name in ("skip", "skipif") for mark in self.own_markers)

    @property
    def why_skipped(self) -> str:
        assert self.record
        return printable(self.record.diagnosis or self.record.status)

    def set_up_early(self) -> pytest.CallInfo[CaseRecord]:
        """Run the case now. A later `setup` only repeats how that went."""
        stops = (KeyboardInterrupt, pytest.exit.Exception)
        self.early = pytest.CallInfo.from_call(self._run_case, "setup", reraise=stops)
        return self.early

    def setup(self) -> None:
        if not self.early:
            self._run_case()
        elif self.early.excinfo:
            raise self.early.excinfo.value

    def _run_case(self) -> CaseRecord:
        self.record = record = self._executor.record_of(self)
        if self.config.getoption("xmlpath", None):
            self.user_properties += _junit_properties(record, self._executor.run)
        if record.outcome == "error":
            pytest.fail(failure_text(record, self._executor.run), pytrace=False)
        return record

    def runtest(self) -> None:
        record = self.record
        assert record
        if record.outcome == "skipped":
            pytest.skip(self.why_skipped)
        if record.outcome == "xfailed":
            pytest.xfail(printable(f"{explain(record)}: {record.diagnosis}"))
        if record.outcome in ("failed", "xfailed"):  # --runxfail disarms the call above.
            pytest.fail(failure_text(record, self._executor.run), pytrace=False)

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


def failure_text(record: CaseRecord, run: RunRecord) -> str:
    """What, where, whose, and what next."""
    route = run.routes[record.route]
    lines = [*record.details]
    if record.blame:
        lines.append(f"blame: {blame_phrase(record.blame)}")
    if record.status == "error":
        lines.append("this is a fault in the test code, and no verdict on the driver")
    if news := explain(record):
        lines.append(f"gate: {news}")
    if marks := route_marks(route):
        lines.append(f"driver: {', '.join(marks)}")
    lines.append(f"again: {again_command(run, record.id)}")
    headline = printable(f"{record.id}: {record.diagnosis or record.status}")
    return "\n  ".join(
        [headline, *(printable(each) for line in lines for each in line.splitlines())]
    )


def _junit_properties(record: CaseRecord, run: RunRecord) -> list[tuple[str, object]]:
    route = run.routes[record.route]
    facts = {
        "status": record.status,
        "blame": record.blame,
        "diagnosis": record.diagnosis,
        "cause": record.cause,
        "gate": record.gate,
        "note": record.note,
        "label": run.label,
        "drivers": "; ".join(driver_lines(route)),
        "emulated": str(record.emulated).lower(),
        "software": str(route.software).lower(),
        "stand_ins": "; ".join(route.stand_ins),
    }
    return [(name, printable(value)) for name, value in facts.items() if value]
