import re
import subprocess
import sys

import pytest

from pytest_gpuinterop.base.records import LEVELS
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import shares
from pytest_gpuinterop.suite.matrix import cases, find_case
from pytest_gpuinterop.suite.variants import HUGE, variants_of


@pytest.fixture(scope="module", params=BUILTIN_ROUTES, ids=lambda route: route.name)
def route(request):
    return request.param


@pytest.fixture(scope="module")
def levels(route):
    return {level: cases(route, level) for level in LEVELS}


def test_ids_are_unique_and_plain(levels):
    ids = [case.id for case in levels["full"]]
    assert len(set(ids)) == len(ids)
    assert re.fullmatch(r"[a-z0-9._/ -]+", " ".join(ids))


def test_each_level_includes_the_one_below(levels):
    smoke, quick, default, full = ({case.id for case in levels[level]} for level in LEVELS)
    assert set() < smoke < quick < default < full


def test_an_id_finds_its_case(route, levels):
    for case in levels["default"]:
        assert find_case(route, case.id) == case


@pytest.mark.parametrize("tail", ["", "/", "/rgba8/2d", "/scenario/nothing", "/rgba9/2d/a-to-b"])
def test_other_ids_find_nothing(route, levels, tail):
    assert find_case(route, route.name + tail) is None
    assert find_case(route, levels["smoke"][0].id + "/nothing") is None


def test_default_has_every_format_on_every_target_both_ways(route, levels):
    seen = {(case.format, case.target, case.writer.at_home) for case in levels["default"]}
    for fmt in FORMATS.values():
        for target in (TARGETS[name] for name in route.targets if name != "2d-ms"):
            left_to_full = route.lean and target.name != "2d" and fmt.name != "rgba8"
            if shares(route, route.peers[0], fmt, target) and not left_to_full:
                assert (fmt.name, target.name, True) in seen
                # OpenCL can only read depth-stencil images.
                assert (fmt.name, target.name, False) in seen or fmt.has_stencil


def test_default_has_every_method_and_variant(route, levels):
    default = levels["default"]
    resources = [(FORMATS["rgba8"], TARGETS[name]) for name in route.targets if name != "2d-ms"]
    resources += [(FORMATS["depth_component32f"], TARGETS["2d"])]
    resources = [each for each in resources if shares(route, route.peers[0], *each)]
    for api in (route.home, *route.peers):
        for role, methods in (("writer", api.writers), ("reader", api.readers)):
            ends = [getattr(case, role) for case in default]
            unused = set(methods) - {end.method for end in ends if end.api is api}
            assert not [m.name for m in unused if any(m.reaches(*each) for each in resources)]
    declared = {name for target in route.targets for name in variants_of(route, target)}
    if not any(it.name == "indirect" for api in (route.home, *route.peers) for it in api.readers):
        declared -= {"commands"}
    assert {case.spec.variant for case in default} == declared - {HUGE} | {""}


def test_the_matrix_loads_no_binding():
    program = """
import sys
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
assert all(cases(route, "default") for route in BUILTIN_ROUTES)
print(*{"OpenGL", "glfw", "pyopencl", "vulkan", "cuda", "pycuda"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_a_lean_route_has_few_default_cases(route, levels):
    assert len(levels["default"]) <= (3000 if route.lean else 8000)
