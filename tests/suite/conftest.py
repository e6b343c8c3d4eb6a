import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.gl.side import open_side
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.verdict import run_case
from tests.suite.host_route import HostRoute


@pytest.fixture(scope="module")
def side():
    opened = open_side(Opening("egl"))
    yield opened
    opened.close()


@pytest.fixture
def judge(side):
    def run(case_id, **behaviour):
        route = type("Faulty", (HostRoute,), behaviour)
        return run_case(route(side), find_case(route, f"np-gl/{case_id}"), seed=0)

    return run
