"""How long `assert_texels_equal` takes to fail on a 4K frame, and in how much memory."""

import time
import tracemalloc

import numpy as np

from pytest_gpuinterop import WrongTexels, assert_texels_equal, make_pattern

SIZE = (3840, 2160)
FAULTS = {
    "other data": lambda frame, name: make_pattern(name, SIZE, seed=1),
    "flipped": lambda frame, name: frame[::-1].copy(),
    "late rows": lambda frame, name: np.concatenate([frame[:2000], frame[:160]]),
}


def cause_of(actual, expected, name):
    try:
        assert_texels_equal(actual, expected, name)
    except WrongTexels as wrong:
        return wrong.diagnosis.cause
    raise SystemExit("it did not fail")


def main():
    for name in ("r8", "rgba8", "rgba16f", "rgba32f"):
        expected = make_pattern(name, SIZE)
        for fault, spoil in FAULTS.items():
            actual, start = spoil(expected, name), time.perf_counter()
            cause = cause_of(actual, expected, name)
            seconds = time.perf_counter() - start
            tracemalloc.start()
            cause_of(actual, expected, name)
            times = tracemalloc.get_traced_memory()[1] / (actual.nbytes + expected.nbytes)
            tracemalloc.stop()
            print(f"{name:8} {fault:10} {seconds:4.1f} s, {times:3.1f} times the arrays: {cause}")


if __name__ == "__main__":
    main()
