"""With the waits taken out of a route's hand-overs, every scenario that races must fail.

These drivers work on threads of their own: lavapipe, SwiftShader, PoCL and the stand-in libcuda.
"""

import json

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.base.child import call_in_child
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.faults import fault_environment
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.external_memory import Semaphores
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.verdict import run_once
from tests.drivers.stand_in import stand_in_environment
from tests.rigs.stacks import ZINK_SWIFTSHADER
from tests.rigs.tree import PROJECT


def careless(self, giver, given, taker, taken, sync):
    giver.release(given, None, 0)
    taker.acquire(taken, None, 0)


def statuses_without_waits(name, sync):
    (route_class,) = (each for each in BUILTIN_ROUTES if each.name == name)
    route = open_route(route_class, Opening("egl" if "gl" in name else ""))
    starts = (f"rounds.{sync}.", f"overwritten.{sync}.")
    races = [case for case in cases(route_class, "default") if case.target.startswith(starts)]
    sound = [run_once(route, case, 0)[0].status for case in races]
    Semaphores.hand_over = careless
    broken = [run_once(route, case, 0)[0].status for case in races]
    return {case.target: pair for case, *pair in zip(races, sound, broken, strict=True)}


@pytest.mark.parametrize(
    ("name", "sync", "quirks"),
    [
        ("vk-vk", "finish", []),
        ("vk-cuda", "semaphore", []),
        ("vk-cuda", "timeline", []),
        ("vk-cl", "semaphore", []),
        ("vk-cl", "semaphore", ["nvidia"]),  # Its buffers wait for the queue.
    ],
)
def test_each_race_is_lost_without_its_wait(name, sync, quirks):
    variables = emulation_environment({}) | stand_in_environment() | fault_environment("", quirks)
    found = call_in_child(statuses_without_waits, name, sync, timeout=120, environment=variables)
    assert len(found) >= 4
    assert found == {name: ["pass", "mismatch"] for name in found}


@pytest.mark.slow_setup(ZINK_SWIFTSHADER.name)
@pytest.mark.parametrize(("name", "least"), [("vk-vk", 8), ("vk-gl", 3)])
def test_so_it_is_with_real_semaphores(name, least):
    """Zink refuses the buffers, and loses one race by itself."""
    call = f"statuses_without_waits({name!r}, 'semaphore')"
    script = f"from {__name__} import *; print(json.dumps({call}))"
    found = json.loads(ZINK_SWIFTSHADER.python(PROJECT, "-c", script).output)
    outcomes = [broken for sound, broken in found.values() if sound == "pass"]
    assert outcomes == ["mismatch"] * max(least, len(outcomes))
