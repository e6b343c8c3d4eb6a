"""The child process in which isolated tests run, as its parent sees it."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import takewhile
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any
from warnings import WarningMessage

import pytest

from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.emulator.misuse import LOG_VARIABLE, MisuseLog
from pytest_gpuinterop.fixtures.step_record import blank_record
from pytest_gpuinterop.own_tests import child_main
from pytest_gpuinterop.own_tests.reports import reports_of
from pytest_gpuinterop.pytest_internals import OWN_PACKAGE, temporary_folder
from pytest_gpuinterop.runner.case_queue import fatal
from pytest_gpuinterop.runner.process import Child, ChildDied, ChildRaised
from pytest_gpuinterop.session.plan import ROUTES, Plan

_START_SECONDS = 600  # The child collects the project's tests, which this process has done too.
_LEAST_FOR_FIXTURES = 10  # Seconds. They open and close the drivers.
_GRACE_SECONDS = 0.5  # For the child to say where it hangs, or to finish dying.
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
        self._held: ExitStack | None = None  # All that belongs to a running child.
        self._cannot_start: _Lost | None = None
        self._patience = max(plan.settings.timeout, _LEAST_FOR_FIXTURES)

    def run(self, item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
        """The test's reports. Only fixtures of the session and of `nextitem` stay set up."""
        started = time.monotonic()
        self._record, self._step = blank_record(item, {}), ""
        try:
            self._make_ready()
            started = time.monotonic()
            return list(self._reports(item, nextitem))
        except _Lost as lost:
            return list(reports_of(item, self._record_of(lost, time.monotonic() - started)))

    def close(self) -> None:
        """Let the child tear down the session's fixtures, and end it."""
        try:
            if self._held:
                self._send("finish")
                *_, (_, error) = self._messages(self._patience, until="finished")
                if error is not None:
                    self._report_fault(f"After your isolated tests, a teardown failed: {error}.")
        except _Lost as lost:
            self._report_fault(f"After your isolated tests, {lost}.")
        self.discard()

    def discard(self) -> None:
        """End the child and its descendants at once."""
        if self._held:
            self._held.close()
            self._held = None

    def _make_ready(self) -> None:
        if self._held:
            try:
                self._send("ping")
                list(self._messages(self._patience, until="ready"))
            except _Lost as lost:  # The next test is not to blame.
                self._report_fault(f"Between two of your isolated tests, {lost}.")
        if not (self._held or self._cannot_start):
            try:
                self._start()
            except (_Lost, ChildDied, ChildRaised, OSError) as error:
                self.discard()
                details = error.details if isinstance(error, _Lost) else []
                message = f"pytest did not start in a child: {error}"
                self._cannot_start = _Lost(message, "error", details)
        if self._cannot_start:
            raise self._cannot_start

    def _start(self) -> None:
        held = self._held = ExitStack()
        config, settings = self._config, self._plan.settings
        self._folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        self._log = MisuseLog(self._folder / "misuse")  # The child could not delete its own.
        self._log.path.touch()
        variables = {LOG_VARIABLE: str(self._log.path) if settings.emulate else ""}
        self._child = held.enter_context(closing(Child(variables, capture=settings.capture)))
        # A child answers only when a call returns, and pytest's session is one long call.
        with Listener() as listener:
            self._child.call(child_main.connect, listener.address, timeout=_START_SECONDS)
            self._pipe = held.enter_context(listener.accept())
        self._child.send(child_main.run_pytest, [[]])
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
        self._send("start", start)
        list(self._messages(_START_SECONDS, until="ready"))

    def _reports(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Iterator[pytest.TestReport]:
        config, session = self._config, item.session
        self._send("run", (item.nodeid, nextitem and nextitem.nodeid))
        for kind, content in self._messages(self._patience, until="done"):
            if kind == "report":
                yield config.hook.pytest_report_from_serializable(config=config, data=content)
            elif kind == "record":
                self._record = content
            elif kind == "warning":
                _warn(item, *content)
            elif kind == "unknown":
                raise _Lost(content, "error")
            elif kind == "exit":
                self.close()
                pytest.exit(*content)
            elif kind == "done":
                should_fail, should_stop, spoiled = content
                session.shouldfail = session.shouldfail or should_fail
                session.shouldstop = session.shouldstop or should_stop
                if spoiled:
                    self.discard()

    def _send(self, kind: str, content: object = None) -> None:
        with suppress(OSError):  # Awaiting the answer will tell how the child died.
            self._pipe.send((kind, content))

    def _messages(self, limit: float, until: str) -> Iterator[tuple[str, Any]]:
        """What the child says. Each step of a test has a time limit of its own. Raises `_Lost`."""
        deadline, kind = time.monotonic() + limit, ""
        while kind != until:
            try:
                while not self._pipe.poll(_GRACE_SECONDS):
                    if time.monotonic() > deadline + _GRACE_SECONDS:
                        raise self._loss(limit, wait=0)
                kind, content = self._pipe.recv()
            except (EOFError, OSError):
                raise self._loss(limit, wait=_LEAST_FOR_FIXTURES) from None
            if kind == "step":
                self._step, limit = content
                deadline = time.monotonic() + limit
            yield kind, content

    def _loss(self, limit: float, wait: float) -> _Lost:
        try:
            lost = _Lost(f"its pytest ended with exit code {self._child.receive(wait)}", "error")
        except ChildRaised as error:
            lost = _Lost(f"its pytest raised {error}", "error", error.traceback)
        except ChildDied as death:
            ending = f"gave no answer in {limit:g} s" if death.hung else death.ending
            # The test's own driver calls leave no name behind.
            if death.last_call and _was_in_our_code(self._folder):
                ending += f"; the last driver call was {death.last_call}"
            lost = _Lost(f"the process {ending}", "timeout" if death.hung else "crash")
        lost.details += _last_words(self._folder)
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
