"""Memory and file descriptors over many cycles of sharing and releasing.

A driver may fill a cache, or free in batches, and a gauge may move in steps. So cycles run in
windows that double, and a leak is a lowest reading that keeps rising from each to the next.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import Mismatch, Unsupported
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.blame import unshared
from pytest_gpuinterop.suite.case import Case, End, Scenario
from pytest_gpuinterop.suite.exchange import Exchange, owning, plainest
from pytest_gpuinterop.suite.planes import contents_of
from pytest_gpuinterop.suite.scenarios import gauges

# About 64 KiB, so that even a coarse gauge soon shows lost objects.
IMAGE_SIZE, BUFFER_SIZE = (131, 127, 1), (16411, 1, 1)

_WINDOWS = tuple(64 << doublings for doublings in range(9))
_CYCLES_A_READING = 8
_RISES = 3
_SECONDS = 15


class _Gauge(NamedTuple):
    """Something that a process holds, and how much growth in it is a leak."""

    read: Callable[[BaseRoute], dict[str, int]]
    least_a_cycle: float  # Slower growth is noise.
    most_in_all: int  # No cache or batch is taken to be larger.
    unit: str
    cause: Cause


GAUGES = {
    "memory": _Gauge(gauges.memory, 2048, 64 << 20, " bytes", Cause.MEMORY_LEAK),
    "descriptors": _Gauge(gauges.descriptors, 1 / 16, 256, "", Cause.DESCRIPTOR_LEAK),
}


class _Floors:
    """The lowest reading of one quantity in each window so far."""

    def __init__(self, gauge: _Gauge) -> None:
        self._gauge = gauge
        self._floors: list[int] = []

    def note(self, window: int, reading: int) -> None:
        self._floors[window:] = [min([reading, *self._floors[window:]])]

    def _rates(self) -> list[float]:
        steps = zip(pairwise(self._floors), _WINDOWS, strict=False)
        return [(later - earlier) / cycles for (earlier, later), cycles in steps]

    @property
    def growth(self) -> int:
        return self._floors[-1] - self._floors[0]

    @property
    def rate(self) -> float:
        return self.growth / sum(_WINDOWS[: len(self._floors) - 1])

    @property
    def is_level(self) -> bool:
        """A fall is not level: something that was freed late may hide a leak."""
        return any(abs(rate) < self._gauge.least_a_cycle for rate in self._rates()[-1:])

    @property
    def keeps_rising(self) -> bool:
        return sum(rate >= self._gauge.least_a_cycle for rate in self._rates()[-_RISES:]) == _RISES


def _watch(route: BaseRoute, gauge: _Gauge, cycle: Callable[[], None]) -> None:
    cycle()
    route.home_side.finish()
    watched = {name: _Floors(gauge) for name in gauge.read(route)}
    if not watched:
        raise Unsupported("this system does not tell what a process holds")
    deadline, cycles = time.monotonic() + _SECONDS, 0
    readings = ((n, at) for n, w in enumerate(_WINDOWS) for at in range(0, w, _CYCLES_A_READING))
    for window, position in readings:
        for name, reading in gauge.read(route).items():
            if name in watched:
                watched[name].note(window, reading)
        if position in (0, _WINDOWS[window] - _CYCLES_A_READING):
            watched = {name: floors for name, floors in watched.items() if not floors.is_level}
        certain = any(it.keeps_rising and it.growth >= gauge.most_in_all for it in watched.values())
        if certain or not watched or (window > _RISES and time.monotonic() > deadline):
            break
        for _ in range(_CYCLES_A_READING):
            cycle()
        cycles += _CYCLES_A_READING
        route.home_side.finish()
    for name, floors in watched.items():
        if floors.keeps_rising:
            rate = f"{floors.rate:,.{0 if gauge.unit else 1}f}{gauge.unit}"
            raise Mismatch(gauge.cause, f"{name} grew by {rate} a cycle for {cycles} cycles")


def _shared(gauge: _Gauge, route: BaseRoute, case: Case, seed: int) -> None:
    def cycle() -> None:
        with owning(route.share(case.spec)) as shared:
            Exchange.filled(route, shared, seed, background=True)
            with shared.acquired():
                pass

    _watch(route, gauge, cycle)


def _alone(gauge: _Gauge, route: BaseRoute, case: Case, end: End, seed: int) -> None:
    spec = unshared(case.spec)

    def cycle() -> None:
        with owning(end.side(route).create(spec)) as view:
            contents_of(view, spec.level, seed).write(view, plainest(end.api.writers, spec))
            view.read(plainest(end.api.readers, spec).name, spec.box())

    _watch(route, gauge, cycle)


def scenario(gauge: str) -> Scenario:
    watch = GAUGES[gauge]
    return Scenario(partial(_shared, watch), partial(_alone, watch), repeatable=False)
