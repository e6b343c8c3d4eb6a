"""pytest's reports of the user's own tests: the record that each carries, and what each shows."""

from collections.abc import Iterator
from typing import Any, Literal

import pytest

from pytest_gpuinterop.base.records import FAILING, CaseRecord, RunRecord
from pytest_gpuinterop.gate.rules import explain
from pytest_gpuinterop.reports.summary import again_command, describe_route
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.file import from_data, to_data
from pytest_gpuinterop.results.own_records import opened_by

_RECORD = "gpuinterop_record"
_TITLE = "GPU interop"


def attach_record(report: pytest.TestReport, record: CaseRecord) -> None:
    """As plain data, which survives any plugin that sends reports between processes."""
    setattr(report, _RECORD, to_data(record))


def attached_record(report: pytest.TestReport) -> CaseRecord | None:
    data = getattr(report, _RECORD, None)
    record = data and from_data(data)
    return record if isinstance(record, CaseRecord) else None


def detach_record(report: pytest.TestReport) -> None:
    vars(report).pop(_RECORD, None)


def reports_of(item: pytest.Item, record: CaseRecord) -> Iterator[pytest.TestReport]:
    """The reports of a test that could make none: its process died, or it ran in an earlier one."""
    steps: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
    decisive = "setup" if record.status == "error" else "call"
    for when in steps if decisive == "call" else steps[::2]:
        keywords: Any = dict.fromkeys(item.keywords, 1)
        report = pytest.TestReport(item.nodeid, item.location, keywords, "passed", None, when)
        if when == decisive:
            report.duration = record.seconds
            attach_record(report, record)
            if record.status in FAILING:
                report.outcome, report.longrepr = "failed", failure_text(record)
            elif record.status == "unsupported":
                path, line, _ = item.location
                reason = f"Skipped: {printable(record.diagnosis)}"
                report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, reason)
        yield report


def failure_text(record: CaseRecord) -> str:
    headline = record.diagnosis or record.status
    if record.status not in FAILING:
        headline = ": ".join(filter(None, (explain(record), record.diagnosis)))
    return "\n  ".join(map(printable, [headline, *record.details]))


def closing_section(record: CaseRecord, run: RunRecord) -> tuple[str, str]:
    """What stands below a failure's traceback."""
    lines = [describe_route(name, route) for name, route in opened_by(record).items()]
    if news := explain(record):
        lines.append(printable(f"gate: {news}"))
    lines.append(printable(f"again: {again_command(run, record.id)}"))
    return _TITLE, "\n".join(lines)
