"""Memory, file descriptors and threads over many cycles of sharing and releasing.

A driver may fill a cache, or free in batches, and a gauge may move in steps. So cycles run in
windows that double, and a leak is a lowest reading that keeps rising from each to the next.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.blame import unshared
from pytest_gpuinterop.suite.case import Case, End, Scenario, seconds_left
from pytest_gpuinterop.suite.contents import contents_of
from pytest_gpuinterop.suite.exchange import Exchange, owning, plainest
from pytest_gpuinterop.suite.scenarios.gauges import GAUGES, Gauge

# About 64 KiB, so that even a coarse gauge soon shows lost objects.
IMAGE_SIZE, BUFFER_SIZE = (131, 127, 1), (16411, 1, 1)
FIRST_WINDOW = 64  # Cycles.
_WINDOWS = 9
_READINGS_IN_FIRST_WINDOW = 8
_RISES = 3
_CONFIRMING_CYCLES = 32
_CYCLES_TO_FILL_A_BATCH = 1100  # Just over 64 MiB.
_SPELLS, _GROWTH_IN_A_SPELL = 8, 8 << 20  # Drivers take video memory in steps of some MiB.
_SECONDS, _SECONDS_TO_SPARE = 15, 5
_SHARE_OF_TIME = 1 / 3  # Of what the case has left. Confirming and two controls may follow.
TOO_SLOW = "the cycles are too slow to tell a leak from a cache within --gpu-timeout"


class _Floors:
    """The lowest reading of one quantity in each window so far."""

    def __init__(self, gauge: Gauge, windows: list[int]) -> None:
        self.gauge, self._windows = gauge, windows
        self._floors: list[int] = []

    def note(self, window: int, reading: int) -> None:
        self._floors[window:] = [min([reading, *self._floors[window:]])]

    def _rates(self) -> list[float]:
        steps = zip(pairwise(self._floors), self._windows, strict=False)
        return [(later - earlier) / cycles for (earlier, later), cycles in steps]

    @property
    def growth(self) -> int:
        return self._floors[-1] - self._floors[0]

    @property
    def rate(self) -> float:
        return self.growth / sum(self._windows[: len(self._floors) - 1])

    @property
    def is_level(self) -> bool:
        """A fall is not level: something that was freed late may hide a leak."""
        return any(abs(rate) < self.gauge.least_a_cycle for rate in self._rates()[-1:])

    @property
    def keeps_rising(self) -> bool:
        return sum(rate >= self.gauge.least_a_cycle for rate in self._rates()[-_RISES:]) == _RISES


def _affordable(first: int, cycles: float) -> int:
    """The longest first window with which so many cycles can show every rise."""
    while first > 1 and first << _RISES + 1 > cycles:
        first //= 2
    return first


def _follows_us(route: BaseRoute, floors: _Floors, name: str, cycle: Callable[[], None]) -> bool:
    """Whether a gauge that other jobs move too grows in spells of cycles, and not in rests."""
    cycles = math.ceil(_GROWTH_IN_A_SPELL / max(floors.rate, floors.gauge.least_a_cycle))
    for _ in range(_SPELLS):
        before, began = floors.gauge.read(route)[name], time.perf_counter()
        for _ in range(cycles):
            if seconds_left() < _SECONDS_TO_SPARE:
                raise Unsupported(f"{TOO_SLOW}, although {name} did grow")
            cycle()
        route.home_side.finish()
        between = floors.gauge.read(route)[name]
        time.sleep(time.perf_counter() - began)
        if between - before <= 2 * max(floors.gauge.read(route)[name] - between, 0):
            return False
    return True


@recording.step("watch")
def watch(
    route: BaseRoute, kinds: Sequence[Gauge], cycle: Callable[[], None], first: int = FIRST_WINDOW
) -> None:
    """Raise `Mismatch` if a gauge keeps rising. `first` is the longest first window to use."""
    began, allowed = time.perf_counter(), seconds_left() * _SHARE_OF_TIME
    cycle()
    route.home_side.finish()
    if first < FIRST_WINDOW:
        first = _affordable(first, allowed / (time.perf_counter() - began))
    windows = [first << doublings for doublings in range(_WINDOWS)]
    stride = max(1, first // _READINGS_IN_FIRST_WINDOW)
    watched = {name: _Floors(gauge, windows) for gauge in kinds for name in gauge.read(route)}
    if not watched:
        raise Unsupported("this system does not tell what a process holds")
    deadline, cycles = time.perf_counter() + _SECONDS * first / FIRST_WINDOW, 0
    readings = ((n, at) for n, length in enumerate(windows) for at in range(0, length, stride))
    for window, position in readings:
        for name, reading in (each for gauge in kinds for each in gauge.read(route).items()):
            if name in watched:
                watched[name].note(window, reading)
        if position in (0, windows[window] - stride):
            watched = {name: floors for name, floors in watched.items() if not floors.is_level}
        certain = any(
            it.keeps_rising and it.growth >= it.gauge.most_in_all for it in watched.values()
        )
        is_late = time.perf_counter() > began + allowed
        if certain or not watched or (window > _RISES and time.perf_counter() > deadline):
            break
        if is_late and window >= _RISES:
            break
        if is_late:
            raise Unsupported(TOO_SLOW)
        for _ in range(stride):
            cycle()
        cycles += stride
        route.home_side.finish()
    for name, floors in reversed(watched.items()):  # A lost file or thread costs memory too.
        gauge = floors.gauge
        if floors.keeps_rising and (gauge.is_ours or _follows_us(route, floors, name, cycle)):
            rate = f"{floors.rate:,.{0 if gauge.unit else 1}f}{gauge.unit}"
            raise Mismatch(gauge.cause, f"{name} grew by {rate} a cycle for {cycles} cycles")


def outlasts_batches(
    route: BaseRoute, case: Case, cycle: Callable[[], None], kinds: Sequence[Gauge]
) -> bool:
    """Whether growth over cycles too slow for long windows stays once every batch has been freed.

    Sharing plain objects fills the batches, and the lowest reading meanwhile is just after one.
    Growth far beyond any batch settles it at once: a gauge of so many files is slow to read.
    """
    plain = replace(case.spec, size=IMAGE_SIZE)
    to_spare, for_cycles = seconds_left() / 5, seconds_left() / 8  # The first is for the controls.

    def floors() -> dict[tuple[str, float], int] | None:
        lowest: dict[tuple[str, float], int] = {}
        for _ in range(_CYCLES_TO_FILL_A_BATCH):
            if seconds_left() < to_spare:
                raise Unsupported(f"{TOO_SLOW}, although something did grow")
            with owning(route.share(plain)) as shared, shared.acquired():
                pass
            for gauge in kinds:
                for name, reading in gauge.read(route).items():
                    key = name, gauge.least_a_cycle
                    lowest[key] = min(reading, lowest.get(key, reading))
                    if reading - lowest[key] > 2 * gauge.most_in_all:
                        return None
        return lowest

    if (before := floors()) is None:
        return True
    rising = set(before)
    for _ in range(_RISES - 1):
        deadline = time.perf_counter() + for_cycles
        for _ in range(_CONFIRMING_CYCLES):  # Fewer must grow as much, so noise does no better.
            if time.perf_counter() < deadline:
                cycle()
        if (after := floors()) is None:
            return True
        rising = {it for it in rising if after[it] - before[it] >= it[1] * _CONFIRMING_CYCLES}
        before = after
    return bool(rising)


def _shared(kinds: Sequence[Gauge], route: BaseRoute, case: Case, seed: int) -> None:
    def cycle() -> None:
        with owning(route.share(case.spec)) as shared:
            Exchange.filled(route, shared, seed, background=True)
            with shared.acquired():
                pass

    watch(route, kinds, cycle)


def _alone(kinds: Sequence[Gauge], route: BaseRoute, case: Case, end: End, seed: int) -> None:
    spec = unshared(case.spec)

    def cycle() -> None:
        with owning(end.side(route).create(spec)) as view:
            contents_of(view, spec.level, seed).write(view, plainest(end.api.writers, spec))
            view.read(plainest(end.api.readers, spec).name, spec.box())

    watch(route, kinds, cycle)


def scenario(gauge: str) -> Scenario:
    chosen = GAUGES[gauge]
    return Scenario(partial(_shared, chosen), partial(_alone, chosen), repeatable=False)
