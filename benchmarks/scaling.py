"""Time and the child's memory for ten times the cases, and the peak for one very large image."""

import os
import tempfile
from functools import partial
from pathlib import Path

from measure import child_memory, gpu_run

from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.routes.gl.cl_gl import CLGLRoute
from pytest_gpuinterop.runner.hangs import Hangs
from pytest_gpuinterop.runner.route_process import RouteProcess, open_together
from pytest_gpuinterop.runner.route_runner import RouteRunner
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.variants import COMPRESSIBLE

MIB = 1 << 20
HUGE_IMAGE = 4096 * 4096 * 16
LARGE = ("large", "huge", *COMPRESSIBLE)
HUGE_CASES = (
    "cl-gl/rgba32f/2d/gl.upload-to-cl.copy",
    "cl-gl/rgba32f/2d/gl.draw-to-cl.kernel",
    "cl-gl/rgba32f/2d/cl.kernel-to-gl.sample",
    "vk-gl/rgba32f/2d/gl.draw-to-vk.sample",
    "vk-gl/rgba32f/2d/vk.blit-to-gl.download",
    "egl-image/rgba32f/2d/gl.draw-to-gl2.sample",
)


def watched(*options):
    """The time, the number of cases, and readings of the child's memory."""
    readings = []
    run, results = gpu_run(*options, watch=lambda pid: readings.append(child_memory(pid)))
    return run.seconds, len(results.cases), [reading for reading in readings if reading[0]]


def ten_times_the_cases(skips):
    options = ("--gpu-route=cl-gl", "--gpu-level=full", f"--gpu-skips={skips}")
    gpu_run(*options)  # Fills the drivers' caches.
    runs = [watched(*options, "--gpu-shard=1/10"), watched(*options)]
    for seconds, count, readings in runs:
        resident = [size // MIB for size, _ in readings]
        quarters = [resident[len(resident) * n // 4] for n in (1, 2, 3)]
        print(
            f"{count} cases: {seconds:.1f} s ({seconds / runs[0][0]:.1f} times); "
            f"the child holds {quarters} MiB by quarter, and at most {max(resident)}"
        )


def the_same_cases_ten_times():
    """In one child. Unlike more cases, this compiles no further shaders."""
    small = (c for c in cases(CLGLRoute, "full") if c.spec.variant not in LARGE)
    tenth = sorted((case for case in small if not case.scenario), key=lambda case: case.id)[::10]
    environment = emulation_environment(os.environ)
    opening = {"setups": ["egl"], "device": "", "timeout": 60, "capture": True}
    new_process = partial(RouteProcess, CLGLRoute, environment=environment, **opening)
    runner, resident = RouteRunner(new_process, 0, lambda _: True, Hangs(lambda _: False)), []
    open_together([runner.process])
    for _ in range(10):
        for case in tenth:
            runner.run(case, tuple, timeout=60)
        resident.append(child_memory(os.getpid())[0] // MIB)
    runner.close()
    print(f"after each of ten rounds of {len(tenth)} cases, the child holds {resident} MiB")


def main():
    with tempfile.TemporaryDirectory() as folder:
        skips = Path(folder, "skips.txt")
        skips.write_text(f"/({'|'.join(LARGE)})$\n/scenario/\n")
        ten_times_the_cases(skips)
    the_same_cases_ten_times()
    for case in HUGE_CASES:
        peak = max(peak for _, peak in watched(f"--gpu-case={case}/huge")[2])
        print(f"{case}/huge: the child peaks at {peak / HUGE_IMAGE:.1f} times the image")


if __name__ == "__main__":
    main()
