"""A default run beside pytest on as many empty tests. Options such as --gpu-route pass through."""

import sys
import tempfile
from pathlib import Path

from measure import ONLY_OURS, PYTEST, checks, gpu_run, timed

EMPTY_TESTS = """
import pytest

@pytest.mark.parametrize("n", range({count}))
def test_empty(n):
    pass
"""


def empty_tests(count):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_empty.py").write_text(EMPTY_TESTS.format(count=count))
        return timed(PYTEST, folder, ONLY_OURS).seconds


def main(options):
    # A route that is not installed would add thousands of cases that cost nothing.
    _, smoke = gpu_run("--gpu-level=smoke", *options)
    routes = [name for name, route in smoke.run.routes.items() if route.available]
    options = [f"--gpu-route={','.join(routes)}", *options]
    gpu_run(*options)  # Fills the drivers' caches.
    whole_run, everything = gpu_run(*options)
    with tempfile.TemporaryDirectory() as folder:
        skips = Path(folder, "skips.txt")
        skips.write_text("/large$\n/scenario/\n")
        small_run, small = gpu_run(*options, f"--gpu-skips={skips}")
    smoke_run, smoke = gpu_run("--gpu-level=smoke", *options)
    empty_seconds = empty_tests(len(small.cases))
    print(f"routes: {', '.join(routes)}")
    print(f"{len(small.cases)} empty tests: {empty_seconds:.1f} s")
    print(
        f"as many cases ({checks(small)} supported): {small_run.seconds:.1f} s, "
        f"{small_run.seconds / empty_seconds:.2f} times as long"
    )
    print(
        f"with {len(everything.cases) - len(small.cases)} large variants and scenarios: "
        f"{whole_run.seconds:.1f} s, {whole_run.seconds / small_run.seconds - 1:.0%} more"
    )
    print(f"smoke, {len(smoke.cases)} cases: {smoke_run.seconds:.1f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
