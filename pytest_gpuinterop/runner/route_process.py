"""Keeping one route open in a child: choosing its set-up, and replacing a lost child."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.child import (
    Child,
    ChildDied,
    ChildFailed,
    ChildRaised,
    RestartingChild,
    side_by_side,
)
from pytest_gpuinterop.base.child_main import Locator
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.opening import try_setups
from pytest_gpuinterop.runner import route_calls

_LEAST_OPENING_SECONDS = 10  # A limit that suits a case can be too short to load a driver.
_SHARING = threading.Lock()  # A GPU's reset that one route causes would be blamed on another.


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
        self.route_class, self.timeout = route_class, timeout
        self.record: RouteRecord | None = None  # What answered, once it has been asked to open.
        self.failures: dict[str, RouteRecord] = {}  # By the set-up that was tried.
        self.stray_death = ""  # How a child ended over its first object, if the next did not.
        self._route, self._setups, self._device = Locator.of(route_class), setups, device
        patience = max(timeout, _LEAST_OPENING_SECONDS)
        self._child = RestartingChild(environment, patience, capture=capture)

    def start(self) -> Child:
        """Let the child do its imports while this process does something else."""
        return self._child.start(Locator.of(route_calls.run), self._route)

    def open(self) -> None:
        """Set `record`, trying the set-ups in order, each in a fresh child."""
        self.record, self.failures = try_setups(self._setups, self._open_and_share)

    def home_alone(self) -> RouteRecord:
        """What answers for the route's home by itself. No child is left."""
        try:
            return try_setups(self._setups, partial(self._open, how=route_calls.open_home))[0]
        finally:
            self.discard()

    def child(self) -> Child:
        """The child with the route open, which is a fresh one after `discard`."""
        assert self.record
        if not self._child.is_started and (again := self._open(self.record.window)) != self.record:
            self.discard()
            found = ", ".join(driver["device"] for driver in again.drivers)
            raise RouteLost(
                f"other drivers answered in a fresh process: {found}"
                if again.available
                else f"it did not open again in a fresh process: {again.reason}"
            )
        return self.start()

    def discard(self) -> None:
        """End the child at once."""
        self._child.close()

    def close(self) -> str | None:
        """Let an idle child release its drivers and exit, and say what went wrong, if anything."""
        try:
            if self._child.is_started and self.record:
                self._child.call(route_calls.close)
                self._child.finish()
        except ChildDied as death:
            return f"the process {death.with_last_words}"
        except ChildRaised as error:
            return str(error)
        finally:
            self.discard()
        return None

    def _open(
        self, setup: str, how: Callable[..., RouteRecord] = route_calls.open_on
    ) -> RouteRecord:
        try:
            self.start()
            record: RouteRecord = self._child.call(how, self._route, setup, self._device)
        except (ChildFailed, OSError) as error:
            record = record_of_lost_child(error)
        if not record.available:
            self.discard()
        return record

    def _open_and_share(self, setup: str) -> RouteRecord:
        """A death over the first object that repeats is left to the cases, to tell its extent."""
        death = ""
        for _ in range(2):
            if not (record := self._open(setup)).available:
                break
            try:
                with _SHARING:
                    failure: RouteRecord | None = self._child.call(route_calls.try_sharing)
            except ChildFailed as error:
                self.discard()
                death = str(error)
                continue
            self.stray_death = death
            if failure:
                self.discard()
            return failure or record
        return record


def record_of_lost_child(error: ChildFailed | OSError) -> RouteRecord:
    """What it means if a child gives no answer when it is asked to open a route."""
    if isinstance(error, ChildDied):
        reason = f"while opening the drivers, the process {error.with_last_words}"
        remedy = "Run `gpuinterop doctor` to see which driver is at fault"
        kind = (Cause.HANG if error.hung else Cause.CRASH).kind
        return RouteRecord(False, reason=reason, remedy=remedy, kind=kind)
    if isinstance(error, ChildRaised):
        reason = f"opening it raised {error} ({error.place})"
        remedy = "This is a fault in the route's code, not in a driver: please report it"
    else:
        reason = f"a process could not be started: {error}"
        remedy = "Free some memory, or space in the temporary folder"
    return RouteRecord(False, reason=reason, remedy=remedy, kind="error")


def open_together(processes: Iterable[RouteProcess]) -> None:
    jobs = [process.open for process in processes if process.record is None]
    side_by_side(jobs, len(jobs))
