"""Many rounds on one resource, each written behind work that is still running."""

import time
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from pytest_gpuinterop.routes.route import Route
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.exchange import Exchange, owning

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide

ROUNDS = 8
_BUSY_SECONDS = 0.002
_TIMINGS = 6
_MOST_STEPS = 1 << 15  # Some drivers end longer loops.

_steps: "WeakKeyDictionary[GLSide, int]" = WeakKeyDictionary()


def _seconds_for(gl: "GLSide", steps: int) -> float:
    start = time.perf_counter()
    gl.shaders.keep_busy(steps)
    gl.finish()
    return time.perf_counter() - start


def _heavy_steps(gl: "GLSide") -> int:
    """How long a loop keeps this GPU busy for a few milliseconds."""
    if gl not in _steps:
        steps = 16
        # Compiling, or another process, can make a light draw seem heavy, but not every time.
        while steps < _MOST_STEPS and any(
            _seconds_for(gl, steps) < _BUSY_SECONDS for _ in range(_TIMINGS)
        ):
            steps *= 2
        _steps[gl] = steps
    return _steps[gl]


def run(route: Route, case: Case, seed: int) -> None:
    steps = _heavy_steps(route.gl)
    with owning(route.share(case.spec)) as shared:
        exchange = Exchange.filled(shared, seed, case.sync)
        for _ in range(ROUNDS):
            route.gl.shaders.keep_busy(steps)
            exchange.write(case.writer)
            exchange.check(case.reader)
