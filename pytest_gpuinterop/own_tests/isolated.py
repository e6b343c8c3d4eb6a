"""Own tests that do not run in this process: isolated ones, and those that a resumed run has."""

from collections.abc import Generator
from itertools import zip_longest
from typing import Any

import pytest

from pytest_gpuinterop.base.records import OWN_TESTS
from pytest_gpuinterop.fixtures.marker import wishes_of
from pytest_gpuinterop.fixtures.usage import is_gpu_test
from pytest_gpuinterop.own_tests.process import IsolatedProcess
from pytest_gpuinterop.own_tests.reports import reports_of
from pytest_gpuinterop.plan.events import Listener
from pytest_gpuinterop.plan.plan import Plan
from pytest_gpuinterop.pytest_internals import pass_over
from pytest_gpuinterop.results.node_ids import without_group


class Elsewhere:
    """The plugin that reports such tests as if they had run here."""

    def __init__(self, plan: Plan, listener: Listener) -> None:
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
