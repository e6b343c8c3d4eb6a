"""What runs in the child that holds isolated tests: pytest, whose loop takes the parent's calls.

Each message to the parent is a word and its content. The child exits before its session ends, so
no plugin in it writes a report or a cache over its parent's.
"""

import faulthandler
import os
import sys
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import WarningMessage

import pytest

from pytest_gpuinterop.base import trace
from pytest_gpuinterop.base.child_main import serve_from_here, tell
from pytest_gpuinterop.own_tests.reports import attached_record
from pytest_gpuinterop.plan.plan import PLAN, Plan
from pytest_gpuinterop.pytest_internals import pass_over

IS_ISOLATED = pytest.StashKey[bool]()
STREAMS = {"stdout": 1, "stderr": 2}

# Options that are the parent's business.
_LEFT_TO_THE_PARENT = {
    **dict.fromkeys(("lf", "stepwise", "stepwise_skip", "cacheclear", "distload"), False),
    "numprocesses": 0,
    "dist": "no",
    "maxfail": 0,
    "log_file_mode": "a",
    "report_log": None,
}
_NOT_COLLECTED = (
    "the child did not collect this test: an isolated test's id must be the same in each process"
)
_server: "_Server"


@dataclass
class Start:
    """How the parent was started, and what the child is to do otherwise."""

    folder: Path
    arguments: list[str]
    plugins: list[str]
    paths: list[str]
    plan: Plan
    output: Path | None  # The folder for a file of each stream. None with -s.
    captures: bool  # Whether pytest has its plugin for that.
    basetemp: str | None
    workerinput: dict[str, Any] | None
    patience: float  # The limit for a set-up or a teardown.


def run_pytest(start: Start) -> int:
    """The call gives None once the tests are collected, or else pytest's exit code."""
    global _server
    os.chdir(start.folder)
    trace.stop()  # The fixtures start it again.
    # pytest's own capture would lose what was printed just before a crash.
    if start.output:
        for name, number in STREAMS.items():
            os.dup2(os.open(start.output / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    arguments = start.arguments
    if start.captures:
        arguments.insert(arguments.index("--") if "--" in arguments else len(arguments), "-s")
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        _server = _Server(start)
        sys.stdout = nowhere  # Until the terminal's plugin has taken hold of it.
        return int(pytest.main(arguments, [_server, *start.plugins]))


def run_test(nodeid: str, next_nodeid: str | None) -> tuple[str, Any]:
    """How it ended, as a word and its content."""
    return _server.run(nodeid, next_nodeid)


def tear_down() -> str | None:
    """What went wrong with the fixtures that were left, if anything."""
    if not (failed := _server.last and pass_over(_server.last, None)):
        return None
    lines = failed.longreprtext.splitlines()
    return next((line[1:].strip() for line in lines if line.startswith("E ")), "".join(lines[-1:]))


class _Server:
    """The plugin that runs the tests which the parent asks for, and tells it what happens."""

    def __init__(self, start: Start) -> None:
        self._start = start
        self._stdout = sys.stdout
        self._items: dict[str, pytest.Item] = {}
        self._collection_errors: list[str] = []
        self._time_limit = float("inf")  # From pytest-timeout.
        self._spoiled = False
        self.last: pytest.Item | None = None  # The test that it ran last.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        self._config = config
        config.stash[IS_ISOLATED], config.stash[PLAN] = True, self._start.plan
        config.args = self._start.paths
        vars(config.option).update(_LEFT_TO_THE_PARENT, basetemp=self._start.basetemp)
        return (yield)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items[item.nodeid] = item

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._collection_errors += report.longreprtext.splitlines()[-1:]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        sys.stdout = self._stdout
        self._items |= {item.nodeid: item for item in session.items}
        if self._start.workerinput:  # For the `worker_id` fixture.
            vars(self._config)["workerinput"] = self._start.workerinput
        # pytest's plugin for this may be switched off.
        faulthandler.enable(sys.__stderr__ or STREAMS["stderr"])
        self._printed()
        serve_from_here()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool:
        self._time_limit = settings.timeout
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        self._begin("setup", self._start.patience)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._begin("call", min(self._start.plan.settings.timeout, self._time_limit))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Generator[None]:
        self._begin("teardown", self._start.patience)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        for stream, text in self._printed().items():
            item.add_report_section(call.when, stream, text)
        report = yield
        if record := attached_record(report):
            self._spoiled |= record.sticky
            tell(("record", record))  # In case the next step is this process's last.
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        # Such as an array, or an object that only this process can make sense of.
        data["user_properties"] = [
            (name, value if type(value) in (int, float, bool) else str(value))
            for name, value in report.user_properties
        ]
        tell(("report", data))

    def pytest_warning_recorded(self, warning_message: WarningMessage, when: str) -> None:
        if when == "runtest":
            it = warning_message
            tell(("warning", (it.category.__name__, str(it.message), it.filename, it.lineno)))

    def run(self, nodeid: str, next_nodeid: str | None) -> tuple[str, Any]:
        if not (item := self._items.get(nodeid)):
            return "unknown", "; ".join([_NOT_COLLECTED, *self._collection_errors])
        self.last, session, self._time_limit = item, item.session, float("inf")
        # With the session in place of a next test, only the session's fixtures stay.
        nextitem = self._items.get(next_nodeid or "", session)
        try:
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        except pytest.exit.Exception as wish:
            return "exit", (wish.msg, wish.returncode)
        except KeyboardInterrupt:
            return "exit", ("an isolated test raised KeyboardInterrupt", None)
        finally:
            faulthandler.cancel_dump_traceback_later()
        return "done", (session.shouldfail, session.shouldstop, self._spoiled)

    def _begin(self, step: str, limit: float) -> None:
        tell(("step", (step, limit)))
        faulthandler.dump_traceback_later(min(limit, 1e6), file=STREAMS["stderr"])

    def _printed(self) -> dict[str, str]:
        """What each stream has got since the last time."""
        texts = {}
        for name in STREAMS:
            if self._start.output and (data := (self._start.output / name).read_bytes()):
                texts[name] = data.decode(errors="replace")
                os.truncate(self._start.output / name, 0)
        return texts
