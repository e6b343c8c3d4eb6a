"""Whole default runs on drivers other than the system's, and under many seeds."""

import fnmatch

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.base.child import call_in_child
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.verdict import run_case
from tests.drivers.stand_in import stand_in_environment
from tests.other_drivers import intel_opencl, newer_mesa, newer_pocl
from tests.support import run_gpu

SEEDS = 20


@pytest.mark.slow_setup("drivers")
@pytest.mark.parametrize(("driver", "vendor"), [(newer_pocl, "pocl"), (intel_opencl, "Intel")])
def test_the_emulator_with_no_fault_is_clean(tmp_path, driver, vendor):
    run = run_gpu(tmp_path, "--gpu-route=cl-gl", "--gpu-emulate", env=driver())
    assert vendor in run.results.run.routes["cl-gl"].vendor
    assert run.code == 0, run.output
    assert run.statuses["cl-gl/r16f/2d/gl.upload-to-cl.kernel"] == "pass"


def verdicts_under_every_seed(route_name):
    """Case by case, and not run by run, so that a driver compiles each shader only once."""
    (route_class,) = (route for route in BUILTIN_ROUTES if route.name == route_name)
    route = open_route(route_class, Opening("egl"))
    found = {}
    for case in cases(route_class, "default"):
        verdicts = (run_case(route, case, seed) for seed in range(SEEDS))
        found[case.id] = sorted({f"{each.status} {each.blame}" for each in verdicts})
    return found


@pytest.mark.slow_setup("seeds")
@pytest.mark.parametrize("route", ["vk-gl", "egl-image"])
@pytest.mark.parametrize("mesa", [dict, newer_mesa], ids=["system-mesa", "newer-mesa"])
def test_no_verdict_depends_on_the_seed(mesa, route):
    found = call_in_child(verdicts_under_every_seed, route, timeout=3600, environment=mesa())
    if mesa is newer_mesa:  # Each context really leaks, by so little that a run may miss it.
        for case in fnmatch.filter(found, "*/scenario/leak.*-contexts"):
            found[case] = sorted({it.replace("mismatch opengl", "pass None") for it in found[case]})
    assert {case: verdicts for case, verdicts in found.items() if len(verdicts) > 1} == {}
    assert {"pass None", "mismatch sharing"} <= {verdict for (verdict,) in found.values()}


@pytest.mark.slow_setup("seeds")
@pytest.mark.parametrize("route", ["cl-gl", "cuda-gl"])
def test_no_emulated_verdict_depends_on_the_seed(route):
    environment = emulation_environment({}) | stand_in_environment()
    found = call_in_child(verdicts_under_every_seed, route, timeout=3600, environment=environment)
    assert {case: verdicts for case, verdicts in found.items() if len(verdicts) > 1} == {}
    assert ["pass None"] in found.values()
