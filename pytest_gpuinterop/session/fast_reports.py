"""Reporting a passed or unsupported case without pytest's set-up, call and teardown.

Those capture output and logs three times over, which costs more than most cases do, and nothing
of a case runs in this process. Every listener still gets the same three reports.
"""

from collections.abc import Generator
from typing import Any, Literal

import pytest
from _pytest.runner import runtestprotocol

from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.session.items import CaseItem

_STEPS = ("setup", "call", "teardown", "makereport")
_MARKS_THAT_DECIDE = ("skip", "skipif", "xfail")
# What these packages do in those steps has no effect on such a case.
_UNAFFECTED = ("_pytest", "pytest_gpuinterop", "pytest_timeout", "_hypothesis_pytestplugin")


def _someone_needs_the_steps(config: pytest.Config) -> bool:
    hooks = [
        *(each for each in config.hook.pytest_runtest_protocol.get_hookimpls() if _replaces(each)),
        *(
            each
            for step in _STEPS
            for each in getattr(config.hook, f"pytest_runtest_{step}").get_hookimpls()
        ),
    ]
    packages = {str(getattr(each.function, "__module__", "")).partition(".")[0] for each in hooks}
    if not config.getoption("reruns", None):  # Being installed is no reason to slow every case.
        packages.discard("pytest_rerunfailures")
    return bool(packages.difference(_UNAFFECTED) or config.getoption("setupshow", False))


def _replaces(implementation: Any) -> bool:
    return not (implementation.wrapper or implementation.hookwrapper)


class FastReports:
    def __init__(self) -> None:
        self._hook: Any = None  # The hooks that apply to cases, if the shortcut may be taken.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if not _someone_needs_the_steps(session.config):
            self._hook = session.ihook
        return (yield)

    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        hook = self._hook
        # The last case before other tests, or the end, must tear down what they had set up.
        if not (hook and isinstance(item, CaseItem) and isinstance(nextitem, CaseItem)):
            return None
        if any(mark.name in _MARKS_THAT_DECIDE for mark in item.iter_markers()):
            return None
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        early = item.set_up_early()
        if not early.excinfo and early.result.outcome in ("passed", "skipped"):
            for report in _reports(item, early):
                hook.pytest_runtest_logreport(report=report)
        else:
            runtestprotocol(item, nextitem=nextitem)
        item.early = None
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


def _reports(item: CaseItem, early: pytest.CallInfo[Any]) -> list[pytest.TestReport]:
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    phases: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
    setup, call, teardown = (
        pytest.TestReport(
            item.nodeid,
            item.location,
            keywords,
            "passed",
            None,
            when,
            duration=early.result.seconds if when == "call" else 0.0,
            start=early.start if when == "setup" else early.stop,
            stop=early.stop,
            user_properties=item.user_properties,
        )
        for when in phases
    )
    if early.result.outcome == "skipped":
        call.outcome, call.longrepr = "skipped", (SUITE, 0, f"Skipped: {item.why_skipped}")
    return [setup, call, teardown]
