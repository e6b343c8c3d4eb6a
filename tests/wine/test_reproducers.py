"""Reproducers for Windows must build with MinGW, and agree with the suite."""

import pytest

from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.repro.conftest import assert_ends
from tests.repro.test_sweep import assert_agree, covering_sample, plainest_traits
from tests.rigs.known_faults import example_of
from tests.wine import rig
from tests.wine.workshop import WineWorkshop

pytestmark = pytest.mark.slow_setup("wine")

ROUTES = {route.name: route for route in BUILTIN_ROUTES if route.name in rig.ROUTES}


@pytest.mark.parametrize("route", ROUTES)
def test_their_verdicts_are_the_suites(tmp_path, route):
    """What is particular to Windows on Vulkan's own routes is in their hand-overs."""
    wanted = [
        it for it in cases(ROUTES[route], "default") if route.startswith("d3d") or it.scenario
    ]
    chosen = covering_sample(wanted, plainest_traits)
    statuses = rig.run_gpu(tmp_path, f"--gpu-case={','.join(chosen)}").statuses
    supported = {name: it for name, it in statuses.items() if it != "unsupported"}
    assert_agree(WineWorkshop(tmp_path), supported)


@pytest.mark.parametrize(
    ("effect", "words"),
    [("permute value=0x2103", "texels of level 0"), ("crash value=0", "a crash")],
)
def test_one_fails_on_a_faulty_driver(tmp_path, effect, words):
    fault = f"route=d3d11-cl step=acquire effect={effect}"
    case = "d3d11-cl/rgba8/2d/d3d11.update-to-cl.copy"
    assert_ends(WineWorkshop(tmp_path).run(case, GPUINTEROP_FAULT=fault), 1, words)


@pytest.mark.parametrize("fault", ["chroma-drawn-to-luma"])
def test_a_documented_fault_shows_in_c(tmp_path, fault):
    assert_ends(WineWorkshop(tmp_path).run(example_of(fault)), 1, "are wrong")


WINDOW_LEAK = """
import ctypes, glfw
def resident():
    counters = (ctypes.c_size_t * 9)()
    ctypes.windll.psapi.GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, 72)
    return counters[2]
def cycles(count):
    for _ in range(count):
        window = glfw.create_window(16, 16, "", None, None)
        glfw.make_context_current(window)
        glfw.destroy_window(window)
    return resident()
glfw.init()
before = cycles(30)
print((cycles(60) - before) // 60)
"""


def test_wine_window_leak_shows_with_glfw_alone(tmp_path):
    assert int(rig.python(tmp_path, "-c", WINDOW_LEAK).output) > 10_000
