"""For every fault, the default level fails the affected cases and no others, as one fault."""

import re
import shutil
from functools import cache

import pytest

from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.reports.faults import faults_of
from tests.faults.proof import objections, run_emulated


@pytest.fixture(scope="session")
def sound_cases(tmp_path_factory):
    """A route's results with no fault switched on."""

    @cache
    def of_route(route):
        run = run_emulated(tmp_path_factory.mktemp("sound"), route)
        assert run.results.complete, run.output
        return run.cases

    return of_route


def within_reach(fault):
    """How the ids begin. A driver tests a fault's format itself, so other formats cannot change."""
    named = re.search(r"format=(\S+)", fault.when)
    return tuple(f"{fault.route}/{it}" for it in ([f"{named[1]}/", "scenario/"] if named else [""]))


def assert_reads_as_one(sound, faulty):
    """Beside the real driver's own faults, which must not swallow it."""
    faults = [[sound[case.id].fails_run for case in it.cases] for it in faults_of(faulty.values())]
    assert [any(failed_before) for failed_before in faults if not all(failed_before)] == [False]


@pytest.mark.slow_setup("faults")
@pytest.mark.parametrize("name", FAULTS)
def test_the_default_level_catches(name, sound_cases, tmp_path):
    fault = FAULTS[name]
    sound, starts = sound_cases(fault.route), within_reach(fault)
    chosen = ",".join(f"{start}*" for start in starts)
    run = run_emulated(tmp_path, fault.route, f"--gpu-case={chosen}", fault=fault)
    found = objections(fault, {k: it for k, it in sound.items() if k.startswith(starts)}, run)
    assert not found, "\n".join(found)
    if run.results.run.routes[fault.route].available:
        assert_reads_as_one(sound, sound | run.cases)
    shutil.rmtree(tmp_path)  # Each results file is megabytes long.
