"""Timing pieces of work in turn, so that whatever slows the machine slows them all alike."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.cost import COPYING, Cost
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes.base import BaseRoute

Work = Callable[[], object]

_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 40
_IN_A_ROW = 3  # The first finds the caches as other work has left them.
_STEADY, _UNSTEADY = 0.1, 0.5  # Spreads.
_SECONDS, _SECONDS_WHILE_UNSTEADY = 0.02, 0.2  # After the first round, which builds what it needs.
_A_COPY = 0.5  # Of the time that a copy takes.
_PAUSES = (0, 0.001)  # The driver's own threads may need a moment to come to rest.
_LOAD = Path("/proc/loadavg")


@contextmanager
def clocked(name: str, times: list[float]) -> Iterator[None]:
    recording.note("starting_clock")
    start = time.perf_counter()
    yield
    times.append(time.perf_counter() - start)
    recording.note("stopping_clock", name)


def device_copy(route: BaseRoute, size: int, cleanup: ExitStack) -> Work:
    """A copy of so many bytes on the home's device, or else in host memory."""
    home, spec = route.home_side, Spec(FORMATS["r32ui"], TARGETS["buffer"], (size // 4, 1, 1))
    if not home.copies_buffers:
        return partial(np.copyto, np.ones(size, np.uint8), np.ones(size, np.uint8))
    buffers = [cleanup.enter_context(closing(home.create(spec))) for _ in range(2)]
    home.copy_buffer(*reversed(buffers))  # Memory that was never written is quicker to read.

    def copy() -> None:
        home.copy_buffer(*buffers)
        home.finish()

    return copy


def _is_crowded() -> bool:
    """Whether other threads want half of the cores. A wait then costs a whole time slice."""
    with suppress(OSError):
        for pause in _PAUSES:
            time.sleep(pause)
            runnable = int(_LOAD.read_text().split()[3].partition("/")[0])
            if 2 * (runnable - 1) < (os.cpu_count() or 1):
                return False
        return True
    return False


def _spread(values: list[float]) -> float:
    """The range of the middle half, as a share of the median."""
    low, middle, high = quantiles(values, method="inclusive") if values[1:] else values * 3
    return (high - low) / middle


@dataclass
class Timing:
    """The seconds that each piece of work took in each round."""

    rounds: dict[str, list[float]]
    controls: Mapping[str, str]  # By the name of each piece that gets a ratio.
    crowded: bool = False

    def ratios(self, name: str) -> list[float]:
        """Within each round, since the machine's speed changes from one moment to the next."""
        pairs = zip(self.rounds[name], self.rounds[self.controls[name]], strict=True)
        return [work / control for work, control in pairs]

    def spread(self) -> float:
        return max(_spread(self.ratios(name)) for name in self.controls)

    def cost(self) -> Cost:
        ratios = {name: max(round(median(self.ratios(name)), 2), 0.01) for name in self.controls}
        spread = self.spread()
        noise = "its rounds disagree" if spread > _UNSTEADY else ""
        noise = "other processes kept the cores busy" if self.crowded else noise
        microseconds = {name: round(median(each) * 1e6, 1) for name, each in self.rounds.items()}
        return Cost("", ratios, None, round(spread, 3), noise, microseconds)

    def growth(self, small: str, large: str, aside: float = 0) -> tuple[str, float]:
        """The word for what `large` takes beyond `small` and `aside`, and that in copies.

        Other processes only ever add time, so the quickest rounds count. In doubt there is no word.
        """
        least, most, copy = (min(self.rounds[it]) for it in (small, large, "a copy"))
        growth = most - least - max(aside, 0)
        scatter = (median(self.rounds[it]) / min(self.rounds[it]) - 1 for it in (small, large))
        doubt = least * max(_STEADY, self.crowded, *scatter)
        word = COPYING[growth > _A_COPY * copy] if abs(growth - _A_COPY * copy) > doubt else ""
        return word, round(max(growth, 0) / copy, 2)


def in_turn(works: Mapping[str, Work], controls: Mapping[str, str]) -> Timing:
    """Time rounds of all the pieces until they agree, or time is up."""
    timing, crowding, warmed_up = Timing({it: [] for it in works}, controls), [], math.inf
    for done in range(1, _MOST_ROUNDS + 1):
        for name, work in works.items():
            times: list[float] = []
            for _ in range(_IN_A_ROW):
                with clocked(name, times):
                    work()
            timing.rounds[name].append(min(times))
        crowding.append(_is_crowded())
        timing.crowded = median(crowding) > 0
        warmed_up = min(warmed_up, time.perf_counter())
        spread = timing.spread()
        patience = _SECONDS if spread < _UNSTEADY else _SECONDS_WHILE_UNSTEADY
        is_settled = spread < _STEADY or time.perf_counter() > warmed_up + patience
        if recording.listener or (done >= _FEWEST_ROUNDS and is_settled):
            break
    return timing
