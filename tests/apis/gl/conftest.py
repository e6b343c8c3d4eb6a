import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.gl.side import open_side


@pytest.fixture(scope="module", params=["core", "compatibility"])
def side(request):
    opened = open_side(Opening("egl", profile=request.param))
    yield opened
    opened.close()
