"""Reporting a case without pytest's set-up, call and teardown, where nobody can tell.

Those capture output, logs and warnings several times over, which costs more than most cases do,
and nothing of a case runs in this process. A plugin that listens still gets all three reports.
"""

import os
import time
from collections.abc import Iterable
from itertools import zip_longest
from typing import Literal

import pytest

from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.pytest_internals import INDIFFERENT_PLUGINS, OWN_PACKAGE, StepRunner
from pytest_gpuinterop.reports.summary import failure_text
from pytest_gpuinterop.session.items import CaseItem

WATCHED = "gpuinterop watched"  # Tells a worker whether anyone does so in the controller.

_STEPS = ("runtest_setup", "runtest_call", "runtest_teardown", "runtest_makereport")
_AROUND_THE_STEPS = (
    "runtest_protocol",
    "runtest_logstart",
    "runtest_logreport",
    "runtest_logfinish",
    "report_teststatus",
    "exception_interact",
)
_MARKS_THAT_DECIDE = ("skip", "skipif", "xfail")
# What these packages do in the steps has no effect on a case.
_UNAFFECTED = (OWN_PACKAGE, "pytest_gpuinterop", "pytest_timeout", "_hypothesis_pytestplugin")
_PASSING_ON = ("pytest_timeout", "xdist.dsession", "xdist.remote", "__channelexec__")


def _modules(config: pytest.Config, hooks: Iterable[str], *, wrappers: bool = True) -> set[str]:
    """The modules of the plugins that implement any of these hooks."""
    modules = {
        str(getattr(each.function, "__module__", ""))
        for hook in hooks
        for each in getattr(config.hook, f"pytest_{hook}").get_hookimpls()
        if wrappers or not (each.wrapper or each.hookwrapper)
    }
    if not config.getoption("reruns", None):  # Being installed is no reason to slow every case.
        modules.discard("pytest_rerunfailures")
    return modules


def _someone_needs_the_steps(config: pytest.Config) -> bool:
    modules = _modules(config, _STEPS) | _modules(config, ["runtest_protocol"], wrappers=False)
    packages = {module.partition(".")[0] for module in modules}
    return bool(packages.difference(_UNAFFECTED) or config.getoption("--setup-show", False))


def someone_watches(config: pytest.Config) -> bool:
    """Whether more than the report of a case's call matters to anyone, as it does to JUnit."""
    modules = _modules(config, _AROUND_THE_STEPS) | _modules(
        config, ["runtestloop"], wrappers=False
    )
    strangers = modules.difference(INDIFFERENT_PLUGINS, _PASSING_ON)
    return (
        any(not module.startswith("pytest_gpuinterop.") for module in strangers)
        or _has_a_timer(config)
        or _ini(config, "console_output_style") == "times"
    )


def _has_a_timer(config: pytest.Config) -> bool:
    names = ("timeout", "session_timeout", "faulthandler_timeout")
    limits = [config.getoption(name, None) or _ini(config, name) for name in names]
    return any(limits) or "PYTEST_TIMEOUT" in os.environ


def _ini(config: pytest.Config, name: str) -> object:
    try:
        return config.getini(name)
    except ValueError:  # Its plugin is not there.
        return None


class FastReports:
    """The plugin that makes the reports of plain cases. `run_steps` is for all the others."""

    def __init__(self, run_steps: StepRunner) -> None:
        self._run_steps = run_steps
        self._steps_needed = self._watched = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """If nobody watches, take pytest's place, to spare each case the hooks around a test."""
        config = session.config
        self._hook = session.ihook
        self._steps_needed = _someone_needs_the_steps(config)
        controller = getattr(config, "workerinput", {})
        self._watched = controller.get(WATCHED) or someone_watches(config)
        if self._steps_needed or self._watched or controller:
            return None
        if session.testsfailed or config.getoption("--collect-only"):
            return None
        suite = next((item.parent for item in session.items if isinstance(item, CaseItem)), None)
        if not suite or any(mark.name != "gpu_interop" for mark in suite.iter_markers()):
            return None
        for item, nextitem in zip_longest(session.items, session.items[1:]):
            if type(item) is type(nextitem) is CaseItem and not item.own_markers:
                self._report(item, nextitem)
            else:
                config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        return True

    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        # The last case before other tests, or the end, must tear down what they had set up.
        if self._steps_needed or not (type(item) is CaseItem and type(nextitem) is CaseItem):
            return None
        if any(mark.name in _MARKS_THAT_DECIDE for mark in item.iter_markers()):
            return None
        self._report(item, nextitem)
        return True

    def _report(self, item: CaseItem, nextitem: CaseItem) -> None:
        hook, nodeid, location, watched = self._hook, item.nodeid, item.location, self._watched
        hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
        start = time.time()
        record = item.run_early()
        stop = time.time()
        # A failure that may stop the run must tear down what other tests had set up.
        plain = record and record.outcome == "failed" and not (watched or _may_stop(item.config))
        if record and (plain or record.outcome in ("passed", "skipped")):
            call = _passed(item, "call", stop, stop)
            call.duration = record.seconds
            if record.outcome == "skipped":
                call.outcome, call.longrepr = "skipped", (SUITE, 0, f"Skipped: {item.why_skipped}")
            elif record.outcome == "failed":
                call.outcome, call.longrepr = "failed", failure_text(record, item.parent.run)
            if watched:
                hook.pytest_runtest_logreport(report=_passed(item, "setup", start, stop))
            hook.pytest_runtest_logreport(report=call)
            if watched:
                hook.pytest_runtest_logreport(report=_passed(item, "teardown", stop, stop))
        else:
            self._run_steps(item, log=True, nextitem=nextitem)
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)


def _may_stop(config: pytest.Config) -> bool:
    return any(config.getoption(flag, None) for flag in ("--maxfail", "--stepwise"))


def _passed(
    item: CaseItem, when: Literal["setup", "call", "teardown"], start: float, stop: float
) -> pytest.TestReport:
    return pytest.TestReport(
        item.nodeid,
        item.location,
        dict.fromkeys(item.keywords, 1),
        "passed",
        None,
        when,
        duration=0.0,
        start=start,
        stop=stop,
        user_properties=item.user_properties,
    )
