"""pytest-xdist: the plan travels out to workers, and event travels back on their reports."""

import pickle
from collections.abc import Generator, Iterator, Sequence
from itertools import count, islice
from typing import Any

import pytest

from pytest_gpuinterop.session.events import Event
from pytest_gpuinterop.session.plan import Plan
from pytest_gpuinterop.session.recorder import Recorder

WORKER_KEY = "gpuinterop"


class WorkerLink:
    """The controller's end."""

    def __init__(self, plan: Plan, recorder: Recorder | None) -> None:
        self._plan = plan
        self._recorder = recorder
        self._indexes = count()

    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        if self._plan.suite and config.option.dist == "each":
            raise pytest.UsageError(
                "--dist=each would mix several drivers' results in one verdict. Run pytest once "
                "for each driver, and use `gpuinterop compare`."
            )
        if (devices := len(self._plan.settings.devices)) > len(specs):
            raise pytest.UsageError(f"{devices} devices in --gpu-device need as many workers")

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[WORKER_KEY] = self._plan.for_worker(next(self._indexes))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if parcel := vars(report).pop(WORKER_KEY, None):
            self._deliver(parcel, report.node)

    def pytest_testnodedown(self, node: Any) -> None:
        if parcel := getattr(node, "workeroutput", {}).pop(WORKER_KEY, None):
            self._deliver(parcel, node)

    def _deliver(self, parcel: bytes, node: Any) -> None:
        assert self._recorder
        for event in pickle.loads(parcel):
            self._recorder.hear(event, worker=node.gateway.id)


class Outbox:
    """A worker's end."""

    def __init__(self, config: Any) -> None:
        self._output = config.workeroutput
        self._waiting: list[Event] = []

    def hear(self, event: Event) -> None:
        self._waiting.append(event)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_to_serializable(self, report: Any) -> Generator[None, Any, Any]:
        data = yield
        if self._waiting and isinstance(report, pytest.TestReport):
            data[WORKER_KEY] = self._parcel()
        return data

    def pytest_sessionfinish(self) -> None:
        self._output[WORKER_KEY] = self._parcel()

    def _parcel(self) -> bytes:
        waiting, self._waiting = self._waiting, []
        return pickle.dumps(waiting)


def queued_items(session: pytest.Session, most: int) -> Iterator[pytest.Item]:
    """The next items in this worker's queue, short of those that another may yet steal."""
    for plugin in session.config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "WorkerInteractor":
            indexes = [getattr(plugin, "nextitem_index", None)]
            # xdist has no public view of its queue. Without this one, little is done ahead.
            if lock := getattr(getattr(plugin, "torun", None), "lock", None):
                with lock() as queue:
                    indexes += islice(queue, min(most, len(queue) // 2))
            yield from (session.items[index] for index in indexes if isinstance(index, int))
