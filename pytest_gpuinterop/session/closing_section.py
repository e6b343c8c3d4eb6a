"""The "GPU interop" section at the end of pytest's output."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.pytest_internals import forget_passed_steps, terminal_width
from pytest_gpuinterop.reports.terminal import closing_lines
from pytest_gpuinterop.session.judge import Judge


class ClosingSection:
    """The plugin that prints the judge's verdict on the suite."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: Any, config: pytest.Config
    ) -> Generator[None]:
        forget_passed_steps(terminalreporter, _is_a_silent_case)
        yield  # After pytest's own sections, however long those are.
        recorder, verdict = self._judge.recorder, self._judge.verdict
        if recorder and verdict and (recorder.selected or verdict.problems):
            terminalreporter.write_sep("=", "GPU interop")
            width, verbose = terminal_width(config), config.get_verbosity() > 0
            for text, colour in closing_lines(recorder.results, verdict, width, verbose):
                terminalreporter.write_line(text, **({colour: True} if colour else {}))


def _is_a_silent_case(report: pytest.TestReport) -> bool:
    return report.nodeid.startswith(f"{SUITE}::") and not report.sections
