"""All of cuda-gl beside one of its cases, on a machine without CUDA. Both run with pytest's -q."""

import statistics
import sys
import tempfile

from measure import ONLY_OURS, PYTEST, gpu_run, timed

RUNS = 9
ONE_CASE = "--gpu-case=cuda-gl/rgba8/2d/gl.upload-to-cuda.copy"
WHOLE_ROUTE = "--gpu-route=cuda-gl"


def describe(option, runs):
    """Print and return the median CPU time and wall time."""
    cpu = statistics.median(run.cpu_seconds for run in runs)
    wall = statistics.median(run.seconds for run in runs)
    lines = len(runs[-1].output.splitlines())
    print(f"{option}: {cpu:.2f} s of CPU, {wall:.2f} s in all, {lines} lines of output")
    return cpu, wall


def main():
    _, results = gpu_run(ONE_CASE)
    if results.run.routes["cuda-gl"].available:
        sys.exit("cuda-gl is available here, so there is nothing to measure")
    with tempfile.TemporaryDirectory() as folder:
        # Alternating runs share whatever else the machine is doing.
        pairs = [
            [timed((*PYTEST, "--gpu", pick), folder, ONLY_OURS) for pick in (ONE_CASE, WHOLE_ROUTE)]
            for _ in range(RUNS)
        ]
    one, whole = zip(*pairs, strict=True)
    one_cpu, one_wall = describe(ONE_CASE, one)
    whole_cpu, whole_wall = describe(WHOLE_ROUTE, whole)
    print(f"ratio: {whole_cpu / one_cpu:.2f} in CPU time, {whole_wall / one_wall:.2f} in wall time")


if __name__ == "__main__":
    main()
