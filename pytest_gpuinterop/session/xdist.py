"""pytest-xdist: the plan travels out to workers, and events travel back on their reports."""

import pickle
from collections.abc import Generator, Sequence
from itertools import count
from typing import Any

import pytest

from pytest_gpuinterop.base.records import OWN_TESTS, StepRecord
from pytest_gpuinterop.own_tests.records import OwnTests
from pytest_gpuinterop.own_tests.reports import attach_record
from pytest_gpuinterop.plan.plan import Plan, RunEvent, Unreported
from pytest_gpuinterop.pytest_internals import end_workers, forget_items
from pytest_gpuinterop.results.own_records import without_group
from pytest_gpuinterop.runner.case_queue import fatal
from pytest_gpuinterop.session.fast_reports import WATCHED, someone_watches
from pytest_gpuinterop.session.recorder import Recorder

WORKER_KEY = "gpuinterop"
_Data = dict[str, object]


class WorkerLink:
    """The controller's plugin, which sends the plan to workers and hears their events."""

    def __init__(self, plan: Plan, recorder: Recorder | None) -> None:
        self._plan = plan
        self._recorder = recorder
        self._indexes = count()
        self._finished: list[Any] = []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[object]) -> None:
        if self._plan.gated and config.option.dist == "each":
            raise pytest.UsageError(
                "--dist=each would mix several drivers' results in one verdict. Run pytest once "
                "for each driver, and use `gpuinterop compare`."
            )
        if (devices := len(self._plan.settings.devices)) > len(specs):
            raise pytest.UsageError(f"{devices} devices in --gpu-device need as many workers")

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[WORKER_KEY] = self._plan.for_worker(next(self._indexes))
        node.workerinput[WATCHED] = someone_watches(node.config)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if parcel := vars(report).pop(WORKER_KEY, None):
            self._deliver(parcel, report.node)

    def pytest_testnodeready(self, node: Any) -> None:
        self._hear(StepRecord(f"worker {node.gateway.id}", "begun"))

    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        """A test has taken its worker with it, and that test's failure accounts for the loss."""
        self._hear(StepRecord(f"worker {report.node.gateway.id}"))
        if self._recorder and without_group(crashitem) in self._recorder.own_tests:
            why = "an xdist worker died in this test; --gpu-isolate would say how"
            attach_record(report, fatal(crashitem, why, 0.0, hung=False))
            OwnTests(self._plan, self._recorder, [crashitem]).take(report)

    def pytest_testnodedown(self, node: Any) -> None:
        if parcel := getattr(node, "workeroutput", {}).pop(WORKER_KEY, None):
            self._deliver(parcel, node)
            self._hear(StepRecord(f"worker {node.gateway.id}"))
            self._finished.append(node)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Own tests have loaded drivers in the workers, which may crash as those exit."""
        result = yield
        nodes = self._finished if self._recorder and self._recorder.own_tests else []
        for name, status in end_workers(nodes, max(self._plan.settings.timeout, 10)):
            if status != 0:
                text = f"The xdist worker {name} {'crashed' if status else 'hung'} as it exited."
                self._hear(self._plan.gate.remark_on_fault(f"{OWN_TESTS}/teardown", text))
        return result

    def _hear(self, event: RunEvent) -> None:
        if self._recorder:
            self._recorder.hear(event)

    def _deliver(self, parcel: bytes, node: Any) -> None:
        assert self._recorder
        for event in pickle.loads(parcel):
            self._recorder.hear(event, worker=node.gateway.id)
            if isinstance(event, Unreported):  # So that the progress still ends at 100%.
                forget_items(self._session, len(event.records))


class Outbox:
    """A worker's plugin, which holds its events until a report can carry them."""

    def __init__(self, config: Any) -> None:
        self._output = config.workeroutput
        self._waiting: list[RunEvent] = []

    def hear(self, event: RunEvent) -> None:
        self._waiting.append(event)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_to_serializable(self, report: object) -> Generator[None, _Data, _Data]:
        data = yield
        if self._waiting and isinstance(report, pytest.TestReport):
            data[WORKER_KEY] = self._parcel()
        return data

    def pytest_sessionfinish(self) -> None:
        self._output[WORKER_KEY] = self._parcel()

    def _parcel(self) -> bytes:
        waiting, self._waiting = self._waiting, []
        return pickle.dumps(waiting)
