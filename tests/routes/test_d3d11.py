"""The Direct3D routes as Linux sees them. `tests/wine` runs them."""

import pytest

from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.published import published
from tests.support import run_gpu, run_pytest

ROUTES = [route for route in BUILTIN_ROUTES if route.home.name == "d3d11"]


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_each_format_of_the_survey_is_tried_both_ways(route):
    tried = {
        (f"DXGI_FORMAT_{case.spec.format.dxgi}", case.writer.at_home)
        for case in cases(route, "default")
        if case.target == "2d"
    }
    survey = [row["dxgi_format"] for row in published("nvidia_2010_cl_dxgi.csv")]
    assert tried >= {(name, at_home) for name in survey for at_home in (True, False)}


@pytest.mark.parametrize("options", [[], ["--gpu-route=*-cl"]])
def test_they_are_not_collected_here(tmp_path, options):
    run = run_pytest(tmp_path, "--gpu", "--gpu-level=smoke", "--collect-only", "-q", *options)
    assert "vk-cl/" in run.output
    assert "d3d11" not in run.output


def test_asking_for_one_by_name_fails_the_run_and_says_why(tmp_path):
    run = run_gpu(tmp_path, "--gpu-route=d3d11-vk", "--gpu-level=smoke")
    assert run.code == 1
    assert "Windows" in run.results.run.routes["d3d11-vk"].reason
