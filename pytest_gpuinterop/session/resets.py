"""Watching the kernel's log during a run, so that a GPU's trouble fails it and blames no other."""

from collections.abc import Callable, Generator

import pytest

from pytest_gpuinterop.base.records import OWN_TESTS, CaseRecord, Remark, RouteRecord
from pytest_gpuinterop.plan.plan import EventSink, Opened, Plan, RunEvent
from pytest_gpuinterop.runner.kernel_log import USUAL_PATH, KernelLog


class ResetWatch:
    """The plugin that reads the log for one pytest process. It passes the run's events on."""

    def __init__(self, plan: Plan, listener: EventSink) -> None:
        self.drop_contexts: Callable[[], None] = lambda: None  # A reset may have ended them all.
        self._plan, self._listener = plan, listener
        self._gpus: set[str] = set()
        self._route = ""  # The last one to use a GPU. Until one does, no trouble is ours.
        self._untold: list[str] = []
        self._log, self._obstacle = None, ""
        path = str(plan.settings.kernel_log or USUAL_PATH)
        try:
            self._log = KernelLog(path)
        except OSError as error:
            self._obstacle = f"cannot read {path}: {error.strerror}"

    def hear(self, event: RunEvent) -> None:
        if isinstance(event, Opened):
            self._meet(event.name, event.route)
        elif isinstance(event, CaseRecord) and event.ran_on:
            for route in event.ran_on.values():
                self._meet(OWN_TESTS, route)
            event.kernel_log = self.recover(OWN_TESTS, f"while {event.id} ran")
        self._listener.hear(event)

    def waited_for_a_gpu(self) -> bool:
        """Whether one has had trouble since the last look. That is over on return."""
        if not (self._log and (lines := self._log.news(self._gpus))):
            return False
        self.drop_contexts()
        self._untold += lines + self._log.await_recovery(self._gpus, self._plan.settings.timeout)
        return True

    def recover(self, route: str = "", when: str = "between cases") -> list[str]:
        """If a GPU has had trouble: fail the run, wait until that is over, and give the lines."""
        if not (self._route and (self.waited_for_a_gpu() or self._untold)):
            return []
        lines, self._untold = self._untold, []
        text = f'The GPU faulted or was reset {when}. The kernel says "{lines[0]}".'
        topic = f"{route or self._route}/gpu-reset"
        self._listener.hear(self._plan.gate.remark_on_fault(topic, text))
        return lines

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        self.recover(when="after the last case")
        return result

    def pytest_unconfigure(self) -> None:
        if self._log:
            self._log.close()

    def _meet(self, name: str, route: RouteRecord) -> None:
        if route.uses_a_gpu:
            self._route = name
            self._gpus.update(route.gpus)
            if self._obstacle:
                text = f"A GPU's reset may go unseen: {self._obstacle}. See --gpu-kernel-log."
                self._listener.hear(Remark.note(text))
