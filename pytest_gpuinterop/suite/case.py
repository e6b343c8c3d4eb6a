"""One thing to test, and the time that the running one has left."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side
from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.routes.base import BaseRoute

_DEADLINE = ContextVar("deadline", default=math.inf)

HOST_WAITS = "finish"  # The sync in which the host waits for each API in turn.


@contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    token = _DEADLINE.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _DEADLINE.reset(token)


def seconds_left() -> float:
    return _DEADLINE.get() - time.monotonic()


class End(NamedTuple):
    """The API and the method that write, or that read."""

    api: Api
    method: Method
    at_home: bool  # Or else at a peer.

    def __str__(self) -> str:
        return f"{self.api.prefix}.{self.method.name}"

    def side(self, route: BaseRoute) -> Side:
        return route.home_side if self.at_home else route.side(self.api.prefix)


@dataclass(frozen=True)
class Scenario:
    """A case that does more than write and read once."""

    run: Callable[[BaseRoute, "Case", int], Cost | None]
    # The same work within one API, where a plain write and read is not a fair control.
    control: Callable[[BaseRoute, "Case", End, int], None] | None = None
    repeatable: bool = True  # Whether a failure is worth running again at once.
    timed: bool = False  # It runs last, and while no other case does.


class Case(NamedTuple):
    """A resource with its writer and its reader, under an id that is the same everywhere."""

    id: str
    route: str
    format: str  # "scenario" for a scenario.
    target: str  # A scenario's name.
    spec: Spec
    writer: End
    reader: End
    scenario: Scenario | None = None
    sync: str = ""  # One of the route's `syncs`. Empty means its usual one.

    @property
    def is_timed(self) -> bool:
        return bool(self.scenario and self.scenario.timed)


@lru_cache(maxsize=256)
def first_method(
    methods: tuple[Method, ...], fmt: Format, target: Target, typed: bool | None = None
) -> Method | None:
    """The plainest of `methods` that works on such a resource, and is typed or raw if asked."""
    fitting = (method for method in methods if method.reaches(fmt, target) and not method.extra)
    return next((method for method in fitting if typed in (None, method.typed)), None)
