"""Own tests that run in a child, or that a resumed run has, as this process sees them."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any
from warnings import WarningMessage

import pytest

from pytest_gpuinterop.base.child import ChildDied, ChildFailed, RestartingChild
from pytest_gpuinterop.base.records import OWN_TESTS, CaseRecord
from pytest_gpuinterop.emulator.misuse import LOG_VARIABLE, MisuseLog
from pytest_gpuinterop.fixtures.marker import wishes_of
from pytest_gpuinterop.fixtures.usage import is_gpu_test
from pytest_gpuinterop.own_tests import child_main
from pytest_gpuinterop.own_tests.reports import reports_of
from pytest_gpuinterop.own_tests.step_record import blank_record
from pytest_gpuinterop.plan.plan import ROUTES, EventSink, Plan
from pytest_gpuinterop.pytest_internals import OWN_PACKAGE, pass_over, temporary_folder
from pytest_gpuinterop.results.own_records import without_group
from pytest_gpuinterop.runner.case_queue import fatal

_START_SECONDS = 600  # The child collects the project's tests, which this process has done too.
_LEAST_FOR_FIXTURES = 10  # Seconds. They open and close the drivers.
_GRACE_SECONDS = 0.5  # For the child to say where it hangs.
_TAIL_BYTES, _MOST_LINES, _LONGEST_LINE = 1 << 16, 12, 1000
_BINDING_DEPTH = 3  # Frames from our call to the driver, through a binding.
_PYTHON_S_STACK = re.compile(r"^(?:Fatal Python error|Windows fatal exception|Timeout \().*", re.M)


class _Lost(Exception):
    """The error for a child that is gone. The message is a sentence without its full stop."""

    def __init__(self, message: str, status: str, details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.status, self.details = status, list(details)
        self.emulated = False  # Whether the child had shared through the emulator.


class IsolatedProcess:
    """A second pytest that runs tests on request. It starts on first use, and after each death.

    `report_fault` gets what goes wrong outside any test.
    """

    def __init__(
        self, config: pytest.Config, plan: Plan, report_fault: Callable[[str], None]
    ) -> None:
        self._config = config
        self._plan = plan
        self._report_fault = report_fault
        self._cannot_start: _Lost | None = None
        self._patience = self._limit = max(plan.settings.timeout, _LEAST_FOR_FIXTURES)
        self._variables: dict[str, str] = {}
        self._child = RestartingChild(
            self._variables, self._patience, capture=plan.settings.capture
        )
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def run(self, item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
        """The test's reports. Only fixtures of the session and of `nextitem` stay set up."""
        started = time.monotonic()
        self._item, self._record, self._step = item, blank_record(item, {}), ""
        self._reports: list[pytest.TestReport] = []
        try:
            self._make_ready()
            started = time.monotonic()
            self._run(item, nextitem)
        except _Lost as lost:
            return list(reports_of(item, self._record_of(lost, time.monotonic() - started)))
        return self._reports

    def close(self) -> None:
        """Let the child tear down the session's fixtures, and exit."""
        try:
            if self._child.is_started:
                if (error := self._call(self._patience, child_main.tear_down)) is not None:
                    self._report_fault(f"After your isolated tests, a teardown failed: {error}.")
                self._child.finish()
        except _Lost as lost:
            self._report_fault(f"After your isolated tests, {lost}.")
        except ChildDied as death:
            self._report_fault(f"After your isolated tests, the process {death}.")
        self.discard()

    def discard(self) -> None:
        """End the child and its descendants at once."""
        self._child.close()
        if self._scratch:
            self._scratch.cleanup()

    def _make_ready(self) -> None:
        try:
            if self._child.is_started:
                self._call(self._patience, os.getpid)
        except _Lost as lost:  # The next test is not to blame.
            self._report_fault(f"Between two of your isolated tests, {lost}.")
        try:
            if not (self._child.is_started or self._cannot_start):
                self._start()
        except (_Lost, OSError) as error:
            self.discard()
            details = error.details if isinstance(error, _Lost) else []
            message = f"pytest did not start in a child: {error}"
            self._cannot_start = _Lost(message, "error", details)
        if self._cannot_start:
            raise self._cannot_start

    def _start(self) -> None:
        config, settings = self._config, self._plan.settings
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = Path(self._scratch.name)
        self._log = MisuseLog(self._folder / "misuse")  # The child could not delete its own.
        self._log.path.touch()
        self._variables[LOG_VARIABLE] = str(self._log.path) if settings.emulate else ""
        parent_s_folder = temporary_folder(config)
        start = child_main.Start(
            folder=config.invocation_params.dir,
            arguments=[str(argument) for argument in config.invocation_params.args],
            plugins=[x for x in config.invocation_params.plugins or () if isinstance(x, str)],
            paths=config.args,
            plan=replace(self._plan, suite=False, earlier={}),
            output=self._folder if settings.capture else None,
            captures=config.pluginmanager.hasplugin("capture"),
            basetemp=parent_s_folder and tempfile.mkdtemp(prefix="isolated-", dir=parent_s_folder),
            workerinput=getattr(config, "workerinput", None),
            patience=self._patience,
        )
        if (code := self._call(_START_SECONDS, child_main.run_pytest, start)) is not None:
            raise self._loss(f"its pytest ended with exit code {code}", "error")

    def _run(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        ids = without_group(item.nodeid), nextitem and without_group(nextitem.nodeid)
        match self._call(self._patience, child_main.run_test, *ids):
            case "unknown", why:
                raise _Lost(why, "error")
            case "exit", (reason, code):
                self.close()
                pytest.exit(reason, code)
            case "done", (should_fail, should_stop, spoiled):
                item.session.shouldfail = item.session.shouldfail or should_fail
                item.session.shouldstop = item.session.shouldstop or should_stop
                if spoiled:
                    self.discard()

    def _call(self, limit: float, function: Callable[..., Any], *arguments: object) -> Any:
        """Raises `_Lost`."""
        self._limit, child = limit, self._child.start()
        child.send(function, [arguments])
        try:
            return child.receive(limit, self._hear)
        except ChildDied as death:
            ending = f"gave no answer in {self._limit:g} s" if death.hung else death.ending
            # The test's own driver calls leave no name behind.
            if death.last_call and _was_in_our_code(self._folder):
                ending += f"; the last driver call was {death.last_call}"
            raise self._loss(
                f"the process {ending}", "timeout" if death.hung else "crash"
            ) from None
        except ChildFailed as error:
            raise self._loss(f"its pytest raised {error}", "error", error.output) from None

    def _hear(self, message: tuple[str, Any]) -> float | None:
        config = self._config
        match message:
            case "step", (step, limit):  # Each has a time limit of its own.
                self._step, self._limit = step, limit
                return float(limit) + _GRACE_SECONDS
            case "report", data:
                report = config.hook.pytest_report_from_serializable(config=config, data=data)
                report.nodeid = self._item.nodeid  # With its xdist group, if it has one.
                self._reports.append(report)
            case "record", record:
                self._record = record
            case "warning", facts:
                _warn(self._item, *facts)
        return None

    def _loss(self, message: str, status: str, details: Iterable[str] = ()) -> _Lost:
        lost = _Lost(message, status, [*details, *_last_words(self._folder)])
        lost.emulated = self._log.read().used
        self.discard()
        return lost

    def _record_of(self, lost: _Lost, seconds: float) -> CaseRecord:
        known = self._record
        diagnosis = str(lost) if self._step in ("", "call") else f"in {self._step}: {lost}"
        record = fatal(known.id, diagnosis, round(seconds, 6), hung=lost.status == "timeout")
        if lost.status == "error":
            record = CaseRecord.named(known.id, "error", diagnosis=diagnosis)
        earlier = [f"before that: {known.diagnosis}"] if known.diagnosis else []
        names_a_route = self._config.stash[ROUTES].keys() & (known.ran_on or {})
        return replace(
            record,
            route=known.route,
            format=known.format,
            ran_on=known.ran_on,
            # It may have died in sharing of which it had not yet told.
            emulated=known.emulated or (lost.emulated and not names_a_route),
            details=[*earlier, *lost.details],
        )


def _warn(item: pytest.Item, category: str, text: str, filename: str, line: int) -> None:
    """Under a class of the same name, since importing the real one might load a driver."""
    kind = type(category, (Warning,), {"__module__": "builtins"})
    message = WarningMessage(text, kind, filename, line)
    facts = {"warning_message": message, "when": "runtest", "nodeid": item.nodeid, "location": None}
    item.ihook.pytest_warning_recorded.call_historic(kwargs=facts)


def _printed(folder: Path, stream: str) -> tuple[list[str], list[str]]:
    """The end of what the child printed in its last step, and where in Python it was."""
    with suppress(OSError), (folder / stream).open("rb") as file:
        file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
        printed, *stacks = _PYTHON_S_STACK.split(file.read().decode(errors="replace"))
        lines = [line[:_LONGEST_LINE] for line in printed.splitlines() if line.strip()]
        return lines[-_MOST_LINES:], _frames("".join(stacks))
    return [], []


def _last_words(folder: Path) -> Iterator[str]:
    for stream in child_main.STREAMS:
        lines, frames = _printed(folder, stream)
        yield from (f"{stream}: {line}" for line in lines)
        yield from (f"stack: {frame}" for frame in frames)


def _was_in_our_code(folder: Path) -> bool:
    _, frames = _printed(folder, "stderr")
    return any(f"{os.sep}pytest_gpuinterop{os.sep}" in frame for frame in frames[:_BINDING_DEPTH])


def _frames(stacks: str) -> list[str]:
    """The stack of the thread that crashed, or else of pytest's, from the innermost frame."""
    pytest_s_files = f"{os.sep}{OWN_PACKAGE}{os.sep}"
    threads = stacks.split("\n\n")
    chosen = [x for x in threads if "Current thread" in x] or [
        x for x in threads if pytest_s_files in x
    ]
    frames = (
        line.strip() for line in "".join(chosen[:1]).splitlines() if line.startswith("  File")
    )
    return list(takewhile(lambda frame: pytest_s_files not in frame, frames))[:_MOST_LINES]


class Elsewhere:
    """The plugin that reports such tests as if they had run here."""

    def __init__(self, plan: Plan, listener: EventSink) -> None:
        self._plan = plan
        self._listener = listener
        self._resumed: set[pytest.Item] = set()
        self._isolated: dict[pytest.Item, pytest.Item | None] = {}  # Each with the next of them.
        self._may_hold_fixtures = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        config = session.config
        own = list(filter(is_gpu_test, session.items))
        self._resumed = {item for item in own if without_group(item.nodeid) in self._plan.earlier}
        # A debugger needs the test in the process that has the terminal.
        if not (config.getoption("usepdb", False) or config.getoption("trace", False)):
            isolated = [x for x in own if x not in self._resumed and self._wants_isolation(x)]
            self._isolated = dict(zip_longest(isolated, isolated[1:]))
        self._process = IsolatedProcess(config, self._plan, self._report_fault)
        try:
            result = yield
            self._process.close()
        except (session.Failed, pytest.exit.Exception):  # -x
            self._process.close()
            raise
        finally:
            self._process.discard()
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if item not in self._isolated and item not in self._resumed:
            self._may_hold_fixtures = True
            return None
        hook = item.ihook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        if item in self._resumed:
            reports = list(reports_of(item, self._plan.earlier[without_group(item.nodeid)]))
        else:
            reports = self._run_isolated(item, nextitem)
        if self._may_hold_fixtures and (failed := pass_over(item, nextitem)):
            reports[-1] = failed if reports[-1].passed else reports[-1]  # A test has one teardown.
        for report in reports:
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> bool | None:
        """The child tells of pytest-timeout's limit, which then ends that process, not this."""
        return item in self._isolated or None

    def _run_isolated(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> list[pytest.TestReport]:
        if hasattr(item.config, "workerinput"):  # It knows only the next of its tests.
            return self._process.run(item, nextitem if nextitem in self._isolated else None)
        reports = self._process.run(item, self._isolated[item])
        if not self._isolated[item]:
            self._process.close()  # It must not hold the GPU while the suite runs.
        return reports

    def _wants_isolation(self, item: pytest.Item) -> bool:
        try:
            wish = wishes_of(item).isolate
        except pytest.fail.Exception:
            return False  # Its marker is wrong, which running it will say.
        return self._plan.settings.isolate if wish is None else wish

    def _report_fault(self, text: str) -> None:
        self._listener.hear(self._plan.gate.remark_on_fault(f"{OWN_TESTS}/teardown", text))
