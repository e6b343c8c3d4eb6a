"""Leaks are told from caches, late frees and coarse gauges."""

import os
from contextlib import ExitStack
from itertools import count

import pytest

from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.scenarios import leaks
from tests.suite.host_route import HostRoute

KIB, MIB = 1 << 10, 1 << 20


@pytest.mark.parametrize(
    ("gauge", "hold", "cause"),
    [
        ("memory", lambda held: bytearray(256 * KIB), "memory-leak"),
        ("descriptors", lambda held: held.enter_context(open(os.devnull)), "descriptor-leak"),  # noqa: SIM115
    ],
)
@pytest.mark.parametrize("limit", [50, 10_000], ids=["a-cache", "a-leak"])
def test_endless_growth_is_a_leak_and_a_cache_that_fills_is_not(judge, gauge, hold, cause, limit):
    kept = []
    with ExitStack() as held:

        def take(route, pair):
            if len(kept) < limit:
                kept.append(hold(held))

        verdict = judge(f"scenario/leak.{gauge}.2d.np", take=take)
    assert (verdict.cause, verdict.blame) == ((cause, "sharing") if limit > 50 else (None, None))


@pytest.mark.parametrize(
    ("held_after", "leaks_memory"),
    [
        pytest.param(lambda n: n * 64 * KIB % (16 * MIB), False, id="frees-in-batches"),
        pytest.param(lambda n: n * 9 * KIB % (16 * MIB), False, id="slow-batches"),
        pytest.param(lambda n: min(n * 64 * KIB, 32 * MIB), False, id="a-large-cache"),
        pytest.param(lambda n: 200 * MIB * (n > 40), False, id="one-jump"),
        pytest.param(lambda n: n * 64 * KIB // (2 * MIB) * 2 * MIB, True, id="a-coarse-gauge"),
        pytest.param(lambda n: n * 3 * KIB, True, id="a-slow-leak"),
        pytest.param(lambda n: n * 64 * KIB % (16 * MIB) + n * 16 * KIB, True, id="both"),
        pytest.param(lambda n: n * 16 * KIB + 9 * MIB * (n < 30), True, id="after-a-late-free"),
    ],
)
def test_the_verdict_on_a_course_of_readings(side, held_after, leaks_memory):
    cycles = []
    gauge = leaks.GAUGES["memory"][0]._replace(read=lambda route: {"it": held_after(len(cycles))})
    try:
        leaks.watch(HostRoute(side), [gauge], lambda: cycles.append(None))
    except Mismatch:
        assert leaks_memory
    else:
        assert not leaks_memory


def test_an_object_is_large_enough_for_a_coarse_gauge():
    width, height, _ = find_case(HostRoute, "np-gl/scenario/leak.memory.2d.np").spec.size
    assert width * height * 4 >= 64 * KIB


def test_growth_far_beyond_any_batch_needs_no_long_confirming(side):
    readings = count()
    gauge = leaks.GAUGES["descriptors"][0]._replace(read=lambda route: {"it": next(readings)})
    case = find_case(HostRoute, "np-gl/scenario/leak.descriptors.2d.np")
    assert leaks.outlasts_batches(HostRoute(side), case, lambda: None, [gauge])
    assert next(readings) < 3 * gauge.most_in_all
