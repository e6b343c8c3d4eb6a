"""The quick level, and the order that shows a fault early."""

from itertools import product

import pytest

from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.support import run_gpu, run_pytest

ROUTES = {route.name: route for route in BUILTIN_ROUTES}


def traits(route, level, of):
    return {of(case) for case in cases(route, level) if not case.scenario}


@pytest.mark.parametrize("name", ["cl-gl", "dmabuf-vk", "d3d11-gl"])
def test_quick_has_each_pair_of_traits_that_the_default_level_has(name):
    pairs = [
        lambda it: (it.writer.at_home, it.format, it.target) if not it.spec.variant else None,
        lambda it: (it.writer.at_home, it.spec.variant, it.format),
        lambda it: (it.writer.at_home, it.spec.variant, it.target),
        lambda it: (str(it.writer), it.target) if not it.spec.variant else None,
        lambda it: (str(it.reader), it.target) if not it.spec.variant else None,
    ]
    for of in pairs:
        assert traits(ROUTES[name], "quick", of) == traits(ROUTES[name], "default", of)


@pytest.mark.parametrize("route", BUILTIN_ROUTES, ids=ROUTES)
def test_quick_has_each_kind_of_scenario(route):
    quick, default = (
        {case.target.partition(".")[0] for case in cases(route, level) if case.scenario}
        for level in ("quick", "default")
    )
    assert quick == default


def test_quick_has_each_operation_after_a_share_and_after_a_write():
    starts = ("sequence.share.", "sequence.home-write.", "sequence.peer-write.")
    quick, default = (
        {case.target for case in cases(ROUTES["cl-gl"], level) if case.target.startswith(starts)}
        for level in ("quick", "default")
    )
    assert quick == default > {"sequence.share.switch-thread"}


def test_quick_has_a_listed_case_of_nine_faults_in_ten():
    """Others show in other sequences than the catalogue lists: see benchmarks/levels.py."""
    ids = {name: [case.id for case in cases(route, "quick")] for name, route in ROUTES.items()}
    reached = [not it.cases or any(map(it.cause_in, ids[it.route])) for it in FAULTS.values()]
    assert sum(reached) >= 0.9 * len(reached)


def test_each_format_target_and_route_comes_in_the_first_twentieth(tmp_path):
    listed = run_pytest(tmp_path, "--gpu", "--gpu-route=cl-gl,vk-gl", "--collect-only", "-q").output
    ids = [line.removeprefix("gpuinterop::") for line in listed.splitlines() if "::" in line]
    plain = [each.split("/") for each in ids if "/scenario/" not in each]
    for route, place in product(("cl-gl", "vk-gl"), (1, 2)):
        early, ever = (
            {parts[place] for parts in some if parts[0] == route}
            for some in (plain[: len(ids) // 20], plain)
        )
        assert early == ever


def test_a_fault_of_the_last_route_stops_a_run_early(tmp_path):
    options = ("--gpu-route=vk-vk,vk-cl", "--gpu-emulate", "--gpu-fault=vk-cl-release-lost", "-x")
    run = run_gpu(tmp_path, *options)
    assert [case.status for case in run.results.cases].count("mismatch") == 1
    assert len(run.results.cases) < len(run.results.owed) / 5
