"""The plugin that collects and runs cases: in a serial run, and in each xdist worker."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable
from itertools import takewhile
from typing import Any

import pytest

from pytest_gpuinterop.base.records import CaseRecord, StepRecord, route_of
from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.plan.plan import ROUTES, Plan
from pytest_gpuinterop.plan.settings import WRONG_DRIVER
from pytest_gpuinterop.pytest_internals import forget_items, queued_items, step_runner
from pytest_gpuinterop.reports.outline import Outline
from pytest_gpuinterop.reports.run import add_route
from pytest_gpuinterop.runner.route_process import RouteLost
from pytest_gpuinterop.session.debt import collection_is_broken
from pytest_gpuinterop.session.items import CaseItem, Suite
from pytest_gpuinterop.session.resets import ResetWatch
from pytest_gpuinterop.session.route_pool import RoutePool, why_absent
from pytest_gpuinterop.suite.case import Case


def choose_representatives(
    items: Iterable[CaseItem], kept_apart: Collection[str]
) -> set[pytest.Item]:
    """Let each route's first item stand for its others, and return those others.

    One skip then tells of an unavailable route. Each case is still collected and recorded.
    """
    by_route = defaultdict(list)
    for item in items:
        if not (item.name in kept_apart or item.skipped_by_mark):
            by_route[item.case.route].append(item)
    represented: set[pytest.Item] = set()
    for first, *others in by_route.values():
        first.stands_for = [item.case for item in others]
        represented.update(others)
    return represented


def drop_items(session: pytest.Session, dropped: Collection[pytest.Item]) -> None:
    session.items[:] = [item for item in session.items if item not in dropped]
    forget_items(session, len(dropped))


class SilentItems:
    """A worker's plugin that passes over represented items: xdist lets no worker drop any."""

    def __init__(self, pool: RoutePool, represented: Collection[pytest.Item]) -> None:
        self._pool = pool
        self._represented = represented

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if not (isinstance(item, CaseItem) and item in self._represented):
            return None
        if not why_absent(item.case, self._pool.opened(item.case.route)):
            return None
        if isinstance(nextitem, CaseItem):
            return True
        # The last case before other tests, or the end, must tear down what they had set up.
        if not (run_steps := step_runner()):
            return None
        for report in run_steps(item, log=False, nextitem=nextitem):
            if report.failed:
                item.ihook.pytest_runtest_logreport(report=report)
        return True


# Cases that a child may run before pytest asks for them. Cheap cases come in long stretches, and
# only a wide window keeps both processes busy. A worker's work may be stolen, and is then wasted.
_WORK_AHEAD = 4096
_WORK_AHEAD_IN_A_WORKER = 128


class SuitePlugin:
    """The plugin that adds the generated suite to a session, and gets each case its record.

    Without a listener it only collects, and loads no driver.
    """

    def __init__(
        self, config: pytest.Config, plan: Plan, cases: list[Case], listener: ResetWatch | None
    ) -> None:
        self._run = plan.new_run()
        self._plan = plan
        self._cases = cases
        self._listener = listener
        self._is_worker = hasattr(config, "workerinput")
        self._pool = listener and RoutePool(plan, config.stash[ROUTES], self._run, listener)
        self._positions: dict[pytest.Item, int] = {}

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            if self._pool and not self._is_worker:
                self._pool.warm_up({case.route for case in self._cases})
            suite = Suite.from_parent(
                collector,
                name=SUITE,
                nodeid=SUITE,
                cases=self._cases,
                run=self._run,
                record_of=self._record_of,
            )
            report.result.append(suite)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if collection_is_broken(session) or not self._pool:
            return (yield)
        items = [item for item in session.items if isinstance(item, CaseItem)]
        self._open_routes(session, items)
        if self._pool.soak:
            workers = getattr(session.config, "workerinput", {}).get("workercount", 1)
            left = sum(isinstance(item, CaseItem) for item in session.items)
            self._pool.soak.cases_left = (left - len(self._plan.earlier)) // workers
        self._positions = {item: position for position, item in enumerate(session.items)}
        try:
            result = yield
        except session.Failed:  # -x
            self._finish()
            raise
        if self._plan.settings.explore:
            self._pool.explore(dict.fromkeys(item.case.route for item in items))
        self._finish(*(["exploring"] if self._plan.settings.explore else []))
        return result

    def _finish(self, *steps: str) -> None:
        assert self._pool
        assert self._listener
        self._pool.finish()
        for name in (*steps, *(f"{route}/teardown" for route in self._run.routes)):
            self._listener.hear(StepRecord(name))

    def pytest_unconfigure(self) -> None:
        if self._pool:
            self._pool.abandon()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CaseItem):
            item.amend(report)
        return report

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> bool | None:
        """Enforce pytest-timeout's limit by ending the child, so that the run goes on."""
        if not isinstance(item, CaseItem):
            return None
        item.time_limit = settings.timeout
        return True

    def _record_of(self, item: CaseItem) -> CaseRecord:
        """Run the item's case, or skip the item if that cannot be done."""
        if not self._pool:
            pytest.skip("not run: only the set-up was asked for")
        try:
            record = self._pool.record_of(item.case, lambda: self._after(item), item.time_limit)
        except RouteLost as reason:
            if self._pool.wrong_driver:
                item.session.shouldfail = WRONG_DRIVER
            pytest.skip(f"not run: {reason}")
        route = self._run.routes[record.route]
        if item.stands_for and (route.lacks or not route.available):
            self._pool.record_unreported(route, item.stands_for)
        return record

    def _open_routes(self, session: pytest.Session, items: list[CaseItem]) -> None:
        assert self._pool
        config, plan = session.config, self._plan
        # A route that had no failure has no case here, and must still be there.
        kept = self._routes_that_must_work() if plan.narrowing.retries else set()
        # Only a report of its own takes a case off pytest's list of failures.
        represented = choose_representatives(items, plan.last_failed.union(plan.settings.cases))
        if self._is_worker:
            self._pool.open_only(kept)  # It opens others when it first needs them, if ever.
            config.pluginmanager.register(SilentItems(self._pool, represented))
            return
        self._pool.open_only(kept | {item.case.route for item in items})
        absent = {
            item for item in items if why_absent(item.case, self._run.routes[item.case.route])
        }
        # Under -x, the routes whose cases come first get the processor.
        if not (plan.settings.in_lock_step or config.getoption("maxfail")):
            present = (item for item in items if not (item.skipped_by_mark or item in absent))
            self._pool.start_software_routes([it.case for it in present if not it.case.is_timed])
        if absent:
            drop_items(session, represented & absent)
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal and config.get_verbosity() >= 0 and not config.getoption("--no-header", False):
            header = Outline()
            for name, route in self._run.routes.items():
                add_route(header, name, route)
            terminal.write_line(f"\n{header}".rstrip())

    def _routes_that_must_work(self) -> set[str]:
        gate = self._plan.gate
        held = gate.baseline.held_routes() if gate.baseline else set()
        return held.union(gate.named).intersection(case.route for case in self._cases)

    def _after(self, item: CaseItem) -> Iterable[str]:
        """The cases of the same route that pytest will ask for soon."""
        if self._plan.settings.in_lock_step:
            return ()
        if self._is_worker:
            upcoming: Iterable[pytest.Item] = queued_items(item.session, _WORK_AHEAD_IN_A_WORKER)
        else:
            start = self._positions[item] + 1
            upcoming = item.session.items[start : start + _WORK_AHEAD]
        name, route = item.case.route, self._run.routes[item.case.route]
        if route.uses_a_gpu:  # Its child must rest while another route's cases run.
            upcoming = takewhile(lambda it: route_of(it.name) == name, upcoming)
        return [
            each.name
            for each in upcoming
            if isinstance(each, CaseItem) and each.case.route == name and not each.skipped_by_mark
            if each.case.spec.variant not in route.lacks and not each.case.is_timed
        ]
