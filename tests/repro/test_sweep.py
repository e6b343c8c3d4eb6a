"""Reproducers must agree with the suite, over every format, target, method and kind of scenario."""

import random
from functools import cache

import pytest

from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import is_native
from pytest_gpuinterop.routes.dma_buf import DmaBufRoute
from pytest_gpuinterop.suite.matrix import cases
from tests.drivers.stand_in import stand_in_environment
from tests.faults.proof import run_emulated
from tests.repro.conftest import EMULATED, DmaBufWorkshop
from tests.support import run_gpu

NATIVE = [*filter(is_native, BUILTIN_ROUTES)]
ROUTES = {route.name: route for route in NATIVE if not issubclass(route, DmaBufRoute)}
EXIT_CODES = {"pass": 0, "unsupported": 125, "refused": 1, "mismatch": 1, "crash": 1}


def single_traits(case):
    if case.scenario:
        return {case.target if ".walk." in case.target else case.target.partition(".")[0]}
    family = (case.spec.format.kind, case.spec.format.is_depth, bool(case.spec.format.packing))
    return {family, case.target, case.spec.variant, f"{case.writer}-to", f"to-{case.reader}"}


def plainest_traits(case):
    """For a lean route. Most of its calls are those that the other routes make too."""
    if case.scenario:
        return {case.sync} if case.target.startswith("rounds") else set()
    is_plain = case.target in ("2d", "buffer")
    return {f"{case.writer}-to", f"to-{case.reader}"} if is_plain else set()


def paired_traits(case):
    if case.scenario:
        return set(case.target.split("."))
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


def covering_sample(candidates, traits):
    """Few cases that between them have every trait."""
    candidates = [(case.id, traits(case)) for case in candidates if case.spec.variant != "pycuda"]
    random.Random(0).shuffle(candidates)
    seen, chosen = set(), []
    for wanted in (4, 3, 2, 1):
        for case_id, its in candidates:
            if len(its - seen) >= wanted:
                seen |= its
                chosen.append(case_id)
    return chosen


SAMPLES = [
    pytest.param(single_traits, marks=pytest.mark.slow_setup("repro")),
    pytest.param(paired_traits, marks=pytest.mark.slow_setup("repro-wide")),
]


def statuses_of(folder, route, chosen):
    options = ["--gpu-emulate"] * route.startswith(EMULATED) + [f"--gpu-case={it}" for it in chosen]
    return run_gpu(folder, *options, env=stand_in_environment()).statuses


def assert_agree(workshop, statuses):
    assert list(statuses.values()).count("pass") > len(statuses) / 5
    runs = {case_id: workshop.run(case_id) for case_id in statuses}
    disagreements = [
        f"{statuses[case_id]} in the suite, but:\n{run.stdout}"
        for case_id, run in runs.items()
        if run.returncode != EXIT_CODES[statuses[case_id]]
    ]
    assert not disagreements, "\n".join(disagreements)


@pytest.mark.parametrize("traits", SAMPLES)
@pytest.mark.parametrize("route", ROUTES)
def test_recorded_verdicts_are_the_suites(recorded, tmp_path, route, traits):
    if ROUTES[route].lean and traits is single_traits:
        traits = plainest_traits
    chosen = covering_sample(cases(ROUTES[route], "default"), traits)
    statuses = statuses_of(tmp_path, route, chosen)
    assert_agree(recorded, {name: it for name, it in statuses.items() if it != "unsupported"})


@pytest.mark.slow_setup("repro-wide")
@pytest.mark.parametrize("route", [it for it in NATIVE if it.name not in ROUTES])
def test_recorded_verdicts_are_the_suites_over_dma_buf(tmp_path, route):
    chosen = covering_sample(cases(route, "default"), single_traits)
    statuses = run_emulated(tmp_path, route.name, f"--gpu-case={','.join(chosen)}").statuses
    supported = {name: it for name, it in statuses.items() if it != "unsupported"}
    assert_agree(DmaBufWorkshop(tmp_path), supported)


@pytest.mark.slow_setup("repro")
@pytest.mark.parametrize("route", ["dmabuf-gl", "dmabuf-vk"])
def test_a_walk_over_dma_buf_uses_nothing_that_the_probe_of_fences_made(tmp_path, route):
    assert_agree(DmaBufWorkshop(tmp_path), {f"{route}/scenario/sequence.walk.3": "pass"})


@cache
def default_ids(route):
    return [case.id for case in cases(ROUTES[route], "default")]


@pytest.mark.slow_setup("repro-wide")
@pytest.mark.parametrize(
    "name", [name for name, fault in FAULTS.items() if fault.cases and fault.route in ROUTES]
)
def test_a_fault_of_the_catalogue_is_reproduced(recorded, tmp_path, name):
    fault = FAULTS[name]
    affected = [case_id for case_id in default_ids(fault.route) if fault.cause_in(case_id)][:40]
    statuses = statuses_of(tmp_path, fault.route, affected)
    case = min(affected, key=lambda it: statuses[it] != "pass")  # It may strike what is declined.
    for _ in range(5 if fault.blame == "synchronisation" else 1):  # A recording may lose no race.
        program = recorded.build(case, "-DTIMEOUT=5", fault=name)
        sound, faulty = recorded.run(program), recorded.run(program, fault=name)
        assert sound.returncode == EXIT_CODES[statuses[case]], sound.stdout
        if faulty.returncode == 1:
            break
        program.unlink()
        program.with_suffix(".c").unlink()
    assert faulty.returncode == 1, faulty.stdout
