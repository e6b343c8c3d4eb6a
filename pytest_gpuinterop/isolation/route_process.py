"""Keeping one route open in a child: choosing the window system, and replacing a lost child."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_gpuinterop.causes import DRIVER_FAULTS, Cause
from pytest_gpuinterop.isolation import route_calls
from pytest_gpuinterop.isolation.process import Child, ChildDied, ChildRaised
from pytest_gpuinterop.isolation.reference import reference_to
from pytest_gpuinterop.routes.route import Route

_IMPORT_SECONDS = 120
_LEAST_OPENING_SECONDS = 10  # A limit that suits a case can be too short to load a driver.


@dataclass
class RouteIdentity:
    """Who answered on a route, or why nothing did."""

    available: bool
    window: str = ""
    drivers: list[dict[str, Any]] = field(default_factory=list)
    software: bool = False
    emulated: bool = False
    reason: str = ""
    remedy: str = ""
    kind: str = ""  # A cause's kind, or "error" for an exception of this product's.
    stand_ins: list[str] = field(default_factory=list)


class RouteLost(Exception):
    """The route cannot go on. The message says why."""


class RouteProcess:
    """One route's child, which loads no driver until asked."""

    def __init__(
        self,
        route_class: type[Route],
        *,
        windows: Sequence[str],
        device: str,
        environment: Mapping[str, str],
        timeout: float,
        capture: bool,
    ) -> None:
        self.route_class = route_class
        self.identity: RouteIdentity | None = None
        self._untried = list(windows)
        self.failures: dict[str, RouteIdentity] = {}  # By the window system that was tried.
        self._device = device
        self._environment = environment
        self._capture = capture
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
        assert self.identity
        if self._child is None:
            self._ask_to_open(self.identity.window)
            again = self._await_opening()
            if again != self.identity:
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
        if self._child:
            self._child.close()
            self._child = None

    def close(self) -> str | None:
        """Let an idle child release its drivers, and say what went wrong in that, if anything."""
        try:
            if self._child and self.identity:
                self._child.call(route_calls.close, timeout=self._patience)
        except ChildDied as death:
            return f"the process {death}"
        except ChildRaised as error:
            return str(error)
        finally:
            self.discard()
        return None

    def _ask_to_open(self, window: str) -> None:
        with contextlib.suppress(OSError):  # `_await_opening` meets it again, and reports it.
            arguments = [reference_to(self.route_class), window, self._device]
            self.start().send(route_calls.open_on, [arguments])

    def _await_opening(self) -> RouteIdentity:
        try:
            child = self.start()
            child.receive(_IMPORT_SECONDS)
            return RouteIdentity(**child.receive(self._patience))
        except ChildDied as death:
            said = f" (its last words: {death.output[-1].strip()})" if death.output else ""
            return RouteIdentity(
                available=False,
                reason=f"while opening the drivers, the process {death}{said}",
                remedy="Run `gpuinterop doctor` to see which driver is at fault",
                kind=(Cause.HANG if death.hung else Cause.CRASH).kind,
            )
        except OSError as error:
            return RouteIdentity(
                available=False,
                reason=f"a process could not be started: {error}",
                remedy="Free some memory, or space in the temporary folder",
                kind="error",
            )
        except ChildRaised as error:
            places = [line.strip() for line in error.traceback if line.startswith("  File ")]
            return RouteIdentity(
                available=False,
                reason=f"opening it raised {error} ({places[-1]})",
                remedy="This is a fault in the route's code, not in a driver: please report it",
                kind="error",
            )

    def _settle(self) -> None:
        window = self._untried.pop(0)
        identity = self._await_opening()
        if identity.available:
            self.identity = identity
            return
        self.discard()
        self.failures[window] = identity
        if not self._untried:
            self.identity = _one_explanation(self.failures)


def open_together(hosts: Iterable[RouteProcess]) -> None:
    """Give each host its `identity`, trying its window systems in order, each in a fresh child."""
    waiting = list(hosts)
    while waiting := [host for host in waiting if host.identity is None]:
        for host in waiting:
            host._ask_to_open(host._untried[0])
        for host in waiting:
            host._settle()


def _one_explanation(failures: Mapping[str, RouteIdentity]) -> RouteIdentity:
    """The first window system's reason, unless another met a fault of ours or of a driver."""
    main = max(failures.values(), key=lambda it: (it.kind == "error", it.kind in DRIVER_FAULTS))
    others = [
        f"With {window} it failed too: {failure.reason}. {failure.remedy}"
        for window, failure in failures.items()
        if failure.reason != main.reason
    ]
    return replace(main, remedy=". ".join([main.remedy, *others]))
