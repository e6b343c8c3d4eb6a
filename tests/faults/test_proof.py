"""For every fault, the default level fails the affected cases, as one fault.

No other case within the fault's reach changes, apart from sequences and compressible data.
"""

import re
import shutil
from functools import cache

import pytest

from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.reports.faults import faults_of
from pytest_gpuinterop.results.file import read_results
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.faults.proof import objections, run_emulated
from tests.support import RESULTS


@pytest.fixture(scope="session")
def sound_cases(sound_run):
    @cache
    def of_route(route):
        results = read_results(sound_run(route) / RESULTS)
        assert results.complete
        return {case.id: case for case in results.cases}

    return of_route


def within_reach(fault):
    """How the ids begin. A driver tests a fault's format itself, so other formats cannot change."""
    if not (named := re.search(r"format=(\S+)", fault.when)):
        return (f"{fault.route}/",)
    (route,) = (route for route in BUILTIN_ROUTES if route.name == fault.route)
    staged = (case for case in cases(route, "default") if case.scenario and not case.is_timed)
    in_scenarios = {case.spec.format.name for case in staged}
    scenarios = (
        [""] if named[1] in in_scenarios or fault.cause.kind == "cost" else route.scenarios
    )  # Its own may use any.
    return (f"{route.name}/{named[1]}/", *(f"{route.name}/scenario/{it}" for it in scenarios))


def assert_reads_as_one(sound, faulty):
    """Beside the real driver's own faults, which must not swallow it."""
    faults = [[sound[case.id].fails_run for case in it.cases] for it in faults_of(faulty.values())]
    assert [any(failed_before) for failed_before in faults if not all(failed_before)] == [False]


def names():
    """All but the first fault with each cause are marked, so that CI can leave them out."""
    causes = set()
    for name, fault in FAULTS.items():
        if not fault.quirk:
            yield pytest.param(name, marks=[pytest.mark.further] if fault.cause in causes else [])
            causes.add(fault.cause)


@pytest.mark.slow_setup("faults")
@pytest.mark.parametrize("name", list(names()))
def test_the_default_level_catches(name, sound_cases, tmp_path):
    fault = FAULTS[name]
    sound, starts = sound_cases(fault.route), within_reach(fault)
    chosen = ",".join(f"{start}*" for start in starts)
    options = [f"--gpu-case={chosen}"]
    if fault.cause.kind == "cost":
        options = [f"--gpu-case={fault.route}/{fault.cases}"]
        sound = run_emulated(tmp_path, fault.route, *options, "--gpu-save-baseline=costs").cases
        options.append("--gpu-baseline=costs")
    run = run_emulated(tmp_path, fault.route, *options, fault=fault)
    found = objections(fault, {k: it for k, it in sound.items() if k.startswith(starts)}, run)
    assert not found, "\n".join(found)
    if run.results.run.routes[fault.route].available:
        assert_reads_as_one(sound, sound | run.cases)
    shutil.rmtree(tmp_path)  # Each results file is megabytes long.
