"""Reproducers must agree with the suite, over every format, target, method and variant."""

import random
from functools import cache

import pytest

from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.repro.portable.program import PEERS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.drivers.stand_in import stand_in_environment
from tests.support import run_gpu

pytestmark = pytest.mark.slow_setup("repro")

ROUTES = {route.name: route for route in BUILTIN_ROUTES if route.name in PEERS}
EXIT_CODES = {"pass": 0, "unsupported": 125, "refused": 1, "mismatch": 1, "crash": 1}


def reproducible(route, level):
    found = cases(ROUTES[route], level)
    return [case for case in found if not case.scenario and case.spec.variant != "pycuda"]


def traits(case):
    """What decides which parts of the templates a case needs."""
    fmt, variant = case.spec.format, case.spec.variant
    family = (fmt.kind, fmt.is_depth, fmt.has_stencil, bool(fmt.packing))
    ends = [("writer", str(case.writer)), ("reader", str(case.reader))]
    peer = ends[case.writer.at_home]
    return {
        (fmt.name,),
        (variant, case.target),
        (variant, peer),
        *((case.target, end) for end in ends),
        *((family, end) for end in ends),
    }


def covering_sample(route):
    """Few cases that between them have every trait."""
    candidates = reproducible(route, "full")
    random.Random(0).shuffle(candidates)
    seen, chosen = set(), []
    for wanted in (4, 3, 2, 1):
        for case in candidates:
            if len(traits(case) - seen) >= wanted:
                seen |= traits(case)
                chosen.append(case.id)
    return chosen


@pytest.mark.parametrize("route", ROUTES)
def test_the_verdicts_are_the_suites(workshop, tmp_path, route):
    chosen = covering_sample(route)
    options = ["--gpu-emulate"] if route == "cl-gl" else []
    options += [f"--gpu-case={case_id}" for case_id in chosen]
    statuses = run_gpu(tmp_path, *options, env=stand_in_environment()).statuses
    assert list(statuses.values()).count("pass") > len(chosen) / 5
    runs = {case_id: workshop.run(case_id) for case_id in chosen}
    disagreements = [
        f"{statuses[case_id]} in the suite, but:\n{run.stdout}"
        for case_id, run in runs.items()
        if run.returncode != EXIT_CODES[statuses[case_id]]
    ]
    assert not disagreements, "\n".join(disagreements)


@cache
def default_ids(route):
    return [case.id for case in reproducible(route, "default")]


@pytest.mark.parametrize("name", FAULTS)
def test_an_emulated_fault_is_reproduced(workshop, name):
    fault = FAULTS[name]
    affected = [case_id for case_id in default_ids(fault.route) if fault.cause_in(case_id)]
    if not affected or fault.status == "timeout":
        pytest.skip("it fails no format case, or only after the whole timeout")
    for case_id in affected:
        sound, faulty = workshop.run(case_id), workshop.run(case_id, fault=name)
        if (sound.returncode, faulty.returncode) != (125, 125):  # The driver may lack the format.
            break
    assert sound.returncode in (0, 125), sound.stdout
    assert faulty.returncode == 1, faulty.stdout
