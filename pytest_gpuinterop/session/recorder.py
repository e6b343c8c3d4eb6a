"""Keeping a run's results as they arrive. Under xdist, the controller does."""

from collections.abc import Iterable
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord, Remark, Results, StepRecord
from pytest_gpuinterop.gate.lists import check_list, notes_on_node_ids
from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.plan.plan import ROUTES, Collected, Opened, Plan, Rerun, RunEvent, Unreported
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results import own_records
from pytest_gpuinterop.results.builds import build_of, builds_in, differences, set_up_build
from pytest_gpuinterop.results.own_records import least_real, own_route
from pytest_gpuinterop.session import earlier_runs
from pytest_gpuinterop.session.outputs import Outputs

_CASE_PREFIX = f"{SUITE}::"


def _id_of(nodeid: str) -> str:
    return own_records.without_group(nodeid).removeprefix(_CASE_PREFIX)


class Recorder:
    """The plugin that gathers a run's events into `results`, and writes those as they grow."""

    def __init__(self, config: pytest.Config, plan: Plan, earlier: Results | None) -> None:
        self.results = replace(earlier, end=None) if earlier else Results(plan.new_run())
        self.earlier_end = earlier.end if earlier else None  # If a finished run was resumed.
        self.began = False  # Whether the debt is known.
        self.own_tests: set[str] = set()  # Those that it owes.
        self.failed_nodes: dict[str, None] = {}  # All that pytest reported as failed, in order.
        self.outputs = Outputs(plan.settings, self.results)
        self._config = config
        self._plan = plan
        self._resumed = earlier is not None
        self._positions = {case.id: index for index, case in enumerate(self.results.cases)}
        self._earlier_drivers = builds_in(self.results)
        self._running: list[str] = []
        self._strangers: set[tuple[str, str]] = set()  # Workers and routes with other drivers.

    def hear(self, event: RunEvent, worker: str = "") -> None:
        try:
            match event:
                case CaseRecord():
                    self._meet_own(event)
                    self._keep([event], worker)
                case Unreported():
                    self._keep(event.records, worker)
                case Collected() if not self.began:
                    self._begin(event)
                case Opened():
                    self._meet(event, worker)
                    self.hear(StepRecord(f"{event.name}/opening"))
                case StepRecord():
                    self.results.steps[event.name] = event.word
                    self.outputs.note_step(event)
                case Rerun():
                    self._judge_again(event)
                case Remark() if not self.has_remark(event.topic):
                    self.results.remarks.append(event)
                    self.outputs.append(event)
        except BadInput as problem:
            raise pytest.UsageError(printable(problem)) from None

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        case_id = _id_of(nodeid)
        if (
            nodeid.startswith(_CASE_PREFIX) or case_id in self.own_tests
        ) and case_id not in self._positions:
            self._running.append(case_id)
            self._note_running()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if report.failed:
            self.failed_nodes[_id_of(report.nodeid) or "."] = None

    pytest_collectreport = pytest_runtest_logreport

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        case_id = _id_of(nodeid)
        if case_id in self._running:
            self._running.remove(case_id)
            if case_id not in self._positions:  # With a record, it cannot be blamed anyway.
                self._note_running()

    def pytest_unconfigure(self) -> None:
        self.outputs.close()

    def has_remark(self, topic: str) -> bool:
        return any(each.topic == topic for each in self.results.remarks)

    def _note_running(self) -> None:
        self.outputs.note_running(list(map(own_records.escaped, self._running)))

    def _begin(self, collected: Collected) -> None:
        run, gate = self.results.run, self._plan.gate
        if own := collected.own_tests:
            for kind, listed in (("flakes", gate.flakes), ("skips", gate.skips)):
                self._plan.notes += check_list(listed, own, (), own=True)
                self._plan.notes += notes_on_node_ids(kind, listed, own)
        if self._resumed and run.selection:
            earlier_runs.check_same_run(run, collected.run)
        self.results.run = replace(
            collected.run, started=run.started, routes=run.routes, emulated=run.emulated
        )
        self.results.owed, self.began = collected.owed, True
        self.own_tests = set(collected.own_tests).intersection(collected.owed)
        if not self._resumed:  # Or else the file stays as it is until the drivers are known.
            self.outputs.rewrite()
        if problem := next((it for it in self.results.remarks if it.kind == "output"), None):
            raise BadInput(problem.text)

    def _meet_own(self, test: CaseRecord) -> None:
        if not test.ran_on:
            return
        opened = {name: build_of(route) for name, route in own_records.opened_by(test).items()}
        for change in differences(self._earlier_drivers, opened):
            raise earlier_runs.refusal(f"the drivers changed: {change}")
        run, route = self.results.run, own_route(test)
        known = run.routes.get(test.route)
        if route and known != (route := least_real([known or route, route])):
            run.routes[test.route] = route
            run.emulated |= route.emulated
            self.outputs.rewrite()

    def _meet(self, opened: Opened, worker: str) -> None:
        run, name = self.results.run, opened.name
        if name not in run.routes:
            # In the routes' own order, whichever worker was quickest.
            routes = {**run.routes, name: opened.route}
            order = [*self._config.stash[ROUTES], *routes]
            run.routes = {each: routes[each] for each in order if each in routes}
            run.emulated |= opened.route.emulated
            self.outputs.rewrite()
            return
        first, other = ({name: set_up_build(it)} for it in (run.routes[name], opened.route))
        if not (change := next(differences(first, other), "")):
            return
        if self._resumed:
            raise earlier_runs.refusal(f"the drivers changed: {change}")
        self._strangers.add((worker, name))
        down = [each for each in (run.routes[name], opened.route) if not each.available]
        advice = f"Why: {down[0].reason}" if down else "Give each driver a run of its own"
        text = f"Workers have different drivers: {change} on {worker}. {advice}."
        self.hear(Remark(f"{name} mixed", text))

    def _keep(self, records: Iterable[CaseRecord], worker: str) -> None:
        cases, new = self.results.cases, []
        for record in records:
            if (worker, record.route) in self._strangers:
                continue
            position = self._positions.setdefault(record.id, len(cases))
            if position < len(cases):
                cases[position] = record  # An earlier record, judged by this run's gate.
            else:
                cases.append(record)
                new.append(record)
        if new:
            self.outputs.append(*new)

    def _judge_again(self, rerun: Rerun) -> None:
        for case_id in rerun.statuses.keys() & self._positions.keys():
            cases, position = self.results.cases, self._positions[case_id]
            record = cases[position] = replace(cases[position], rerun=rerun.statuses[case_id])
            self._plan.gate.settle(record, self.results.run.routes[record.route])
