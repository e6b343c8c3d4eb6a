"""Finding how heavy a draw must be to keep this GPU at work for a few milliseconds."""

import time

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.shader_access import ShaderAccess

_BUSY_SECONDS = 0.002
_TIMINGS = 6
_MOST_STEPS = 1 << 15  # Some drivers end longer loops.


def heavy_steps(shaders: ShaderAccess) -> int:
    """The argument for `shaders.keep_busy`."""
    steps = 16
    # Compiling, or another process, can make a light draw seem heavy, but not every time.
    while steps < _MOST_STEPS and any(
        _seconds_for(shaders, steps) < _BUSY_SECONDS for _ in range(_TIMINGS)
    ):
        steps *= 2
    return steps


def _seconds_for(shaders: ShaderAccess, steps: int) -> float:
    start = time.perf_counter()
    shaders.keep_busy(steps)
    gl.glFinish()
    return time.perf_counter() - start
