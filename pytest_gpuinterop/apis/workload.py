"""Work that keeps a device busy for a few milliseconds, however fast it is."""

import math
import time
from collections.abc import Callable

from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.base import recording

BUSY_SECONDS = 0.002
MOST_STEPS = 1 << 15  # In one command. Some drivers end longer loops.

_FEWEST_STEPS = 16
_MOST_COMMANDS = 1 << 10
_TIMINGS = 6
_LEAST_GROWTH = 1.4

_steps_needed: dict[Driver, int] = {}


def queue_work(driver: Driver, command: Callable[[int], None], finish: Callable[[], None]) -> None:
    """`command` queues so many steps. The first call for a driver times it, and so waits."""

    def queue(steps: int) -> None:
        for _ in range(max(1, steps // MOST_STEPS)):
            command(min(steps, MOST_STEPS))

    if driver not in _steps_needed:
        queue(_FEWEST_STEPS)  # Whatever it has to build is built now.
        finish()
        _steps_needed[driver] = _enough_steps(queue, finish)
    queue(_steps_needed[driver])


@recording.step("left_out")
def _enough_steps(queue: Callable[[int], None], finish: Callable[[], None]) -> int:
    def least_time(steps: int, enough: float) -> float:
        """Another process can make light work seem heavy, but not every time."""
        least = math.inf
        for _ in range(_TIMINGS):
            start = time.perf_counter()
            queue(steps)
            finish()
            if (least := min(least, time.perf_counter() - start)) < enough:
                break
        return least

    steps, seconds = _FEWEST_STEPS, least_time(_FEWEST_STEPS, BUSY_SECONDS)
    while steps < MOST_STEPS * _MOST_COMMANDS:
        # Unless the time grows with the steps, it is that of waiting for a turn, and not of work.
        steps, enough = steps * 2, max(BUSY_SECONDS, _LEAST_GROWTH * seconds)
        if (seconds := least_time(steps, enough)) >= enough:
            break
    return steps
