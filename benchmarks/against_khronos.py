"""The default cl-gl run beside the Khronos OpenCL-CTS `test_gl`, with the emulator under both."""

import argparse
import os
import re
import tempfile
from pathlib import Path

from measure import checks, gpu_run, timed

from pytest_gpuinterop.emulator import emulation_environment

WARM_RUNS = 5  # Of ours. A short run feels the machine's other work more than a long one.


def khronos(binary, folder):
    caches = {"XDG_CACHE_HOME": str(Path(folder, "theirs"))}
    return timed(("xvfb-run", "-a", binary), folder, emulation_environment(os.environ) | caches)


def ours(folder):
    return gpu_run("--gpu-route=cl-gl", environment={"XDG_CACHE_HOME": str(Path(folder, "ours"))})


def describe(name, cold, warm, count):
    times = f"{cold.seconds:.1f} s cold, {warm.seconds:.1f} s warm"
    print(f"{name}: {times} ({warm.cpu_seconds:.1f} s of CPU), {count} checks")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test_gl", type=Path, help="a test_gl that is already built")
    binary = parser.parse_args().test_gl.resolve(strict=True)
    with tempfile.TemporaryDirectory() as folder:
        their_cold, their_warm = khronos(binary, folder), khronos(binary, folder)
        our_cold, results = ours(folder)
        runs = sorted((ours(folder)[0] for _ in range(WARM_RUNS)), key=lambda run: run.seconds)
    our_warm = runs[WARM_RUNS // 2]
    their_checks = re.findall(r"^- ", their_warm.output, re.MULTILINE)  # One line for each.
    describe("test_gl", their_cold, their_warm, len(their_checks))
    print(*re.findall(r"^(?:PASSED|FAILED) \d+ of .*", their_warm.output, re.MULTILINE), sep="\n")
    describe("cl-gl", our_cold, our_warm, checks(results))
    print(f"its warm runs: {', '.join(f'{run.seconds:.1f}' for run in runs)} s")
    cold, warm = their_cold.seconds / our_cold.seconds, their_warm.seconds / our_warm.seconds
    print(f"ratio: 1/{cold:.1f} cold, 1/{warm:.1f} warm")


if __name__ == "__main__":
    main()
