"""Keeping one route open in a child: choosing its set-up, and replacing a lost child."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.opening import one_explanation
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.process import Child, ChildDied, ChildRaised
from pytest_gpuinterop.runner.reference import reference_to

_IMPORT_SECONDS = 120
_LEAST_OPENING_SECONDS = 10  # A limit that suits a case can be too short to load a driver.


class RouteLost(Exception):
    """The error for a route that cannot go on. The message says why."""


class RouteProcess:
    """A child process that holds one route open. It loads no driver until asked."""

    def __init__(
        self,
        route_class: type[BaseRoute],
        *,
        setups: Sequence[str],
        device: str,
        environment: Mapping[str, str],
        timeout: float,
        capture: bool,
    ) -> None:
        self.route_class = route_class
        self.record: RouteRecord | None = None  # What answered, once it has been asked to open.
        self._untried = list(setups)
        self.failures: dict[str, RouteRecord] = {}  # By the set-up that was tried.
        self._device = device
        self._environment = environment
        self._capture = capture
        self.timeout = timeout
        self.stray_death = ""  # How a child ended over its first object, if the next did not.
        self._patience = max(timeout, _LEAST_OPENING_SECONDS)
        self._child: Child | None = None

    def start(self) -> Child:
        """Let the child do its imports while this process does something else."""
        if self._child is None:
            self._child = Child(self._environment, capture=self._capture)
            self._child.send(route_calls.load, [[reference_to(self.route_class)]])
        return self._child

    def child(self) -> Child:
        """The child with the route open, which is a fresh one after `discard`."""
        assert self.record
        if self._child is None:
            self._ask_to_open(self.record.window)
            again = self._await_opening()
            if again != self.record:
                self.discard()
                found = ", ".join(driver["device"] for driver in again.drivers)
                raise RouteLost(
                    f"other drivers answered in a fresh process: {found}"
                    if again.available
                    else f"it did not open again in a fresh process: {again.reason}"
                )
        return self._child or self.start()

    def discard(self) -> None:
        """End the child at once."""
        if self._child:
            self._child.close()
            self._child = None

    def close(self) -> str | None:
        """Let an idle child release its drivers, and say what went wrong in that, if anything."""
        try:
            if self._child and self.record:
                self._child.call(route_calls.close, timeout=self._patience)
        except ChildDied as death:
            return f"the process {death}"
        except ChildRaised as error:
            return str(error)
        finally:
            self.discard()
        return None

    def _ask_to_open(self, setup: str) -> None:
        with contextlib.suppress(OSError):  # `_await_opening` meets it again, and reports it.
            arguments = [reference_to(self.route_class), setup, self._device]
            self.start().send(route_calls.open_on, [arguments])

    def _await_opening(self) -> RouteRecord:
        try:
            child = self.start()
            child.receive(_IMPORT_SECONDS)
            return RouteRecord(**child.receive(self._patience))
        except (ChildDied, ChildRaised, OSError) as error:
            return record_of_lost_child(error)

    def _failure_to_share(self, setup: str) -> RouteRecord | None:
        """A death that repeats is left to the cases, which tell how far it goes."""
        death = ""
        for _ in range(2):
            if death:
                self._ask_to_open(setup)
                if not (again := self._await_opening()).available:
                    return again
            try:
                fields = self.start().call(route_calls.try_sharing, timeout=self._patience)
            except (ChildDied, ChildRaised) as error:
                self.discard()
                death = str(error)
            else:
                self.stray_death = death
                return RouteRecord(**fields) if fields else None
        return None

    def _settle(self) -> None:
        setup = self._untried.pop(0)
        answer = self._await_opening()
        answer = (answer.available and self._failure_to_share(setup)) or answer
        if answer.available:
            self.record = answer
            return
        self.discard()
        self.failures[setup] = answer
        if not self._untried:
            self.record = one_explanation(self.failures)


def record_of_lost_child(error: ChildDied | ChildRaised | OSError) -> RouteRecord:
    """What it means if a child gives no answer when it is asked to open a route."""
    if isinstance(error, ChildDied):
        said = f" (its last words: {error.output[-1].strip()})" if error.output else ""
        reason = f"while opening the drivers, the process {error}{said}"
        remedy = "Run `gpuinterop doctor` to see which driver is at fault"
        kind = (Cause.HANG if error.hung else Cause.CRASH).kind
        return RouteRecord(False, reason=reason, remedy=remedy, kind=kind)
    if isinstance(error, ChildRaised):
        places = [line.strip() for line in error.traceback if line.startswith("  File ")]
        reason = f"opening it raised {error} ({places[-1]})"
        remedy = "This is a fault in the route's code, not in a driver: please report it"
    else:
        reason = f"a process could not be started: {error}"
        remedy = "Free some memory, or space in the temporary folder"
    return RouteRecord(False, reason=reason, remedy=remedy, kind="error")


def open_together(processes: Iterable[RouteProcess]) -> None:
    """Give each process its `record`, trying its set-ups in order, each in a fresh child."""
    waiting = list(processes)
    while waiting := [process for process in waiting if process.record is None]:
        for process in waiting:
            process._ask_to_open(process._untried[0])
        for process in waiting:
            process._settle()
