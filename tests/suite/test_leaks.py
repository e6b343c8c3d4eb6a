"""Leaks are told from caches, late frees and coarse gauges."""

import os
from contextlib import ExitStack, nullcontext
from itertools import count

import pytest

from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.scenarios import gauges, leaks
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


@pytest.mark.parametrize(("ours", "theirs"), [(64 * KIB, 0), (0, 100 * MIB), (64 * KIB, MIB)])
def test_another_job_on_the_gpu_is_no_leak_of_ours(side, monkeypatch, ours, theirs):
    """We take so much in a cycle of a millisecond, and they in a second."""
    cycles, rests = [], []
    monkeypatch.setattr(leaks.time, "sleep", lambda _: rests.append(len(cycles)))
    spell = 8 * MIB / (ours + theirs / 1000)

    def read(route):
        return {"it": len(cycles) * ours + (len(cycles) + len(rests) * spell) / 1000 * theirs}

    gauge = leaks.GAUGES["memory"][1]._replace(read=read)
    with pytest.raises(Mismatch) if ours else nullcontext():
        leaks.watch(HostRoute(side), [gauge], lambda: cycles.append(None))
    assert rests


def test_drm_memory_is_counted_once_for_each_client(tmp_path, monkeypatch):
    intel = "drm-client-id:\t7\ndrm-total-local0:\t3 MiB\ndrm-total-system0:\t4096\n"
    intel += "drm-resident-local0:\t3 MiB\ndrm-total-cycles-rcs:\t999\n"
    old_amd = "drm-client-id:\t8\ndrm-memory-vram:\t5 KiB\ndrm-memory-gtt: \t1 KiB\n"
    new_amd = "drm-client-id:\t9\ndrm-total-vram:\t10 KiB\ndrm-memory-vram:\t10 KiB\n"
    process = tmp_path / "proc/1"
    for folder in (process / "fd", process / "fdinfo", tmp_path / "dev/dri"):
        folder.mkdir(parents=True)
    for number, text in enumerate([intel, intel, old_amd, new_amd]):
        (process / f"fd/{number}").symlink_to("/dev/dri/renderD128")
        (process / f"fdinfo/{number}").write_text(text)
    monkeypatch.setattr(gauges, "_PROCESSES", tmp_path / "proc")
    assert gauges._drm_memory(process) == 3 * MIB + 4096 + 16 * KIB
