"""What the dma-buf routes let a driver decline. No software driver declines it, so tests do."""

import json
from types import SimpleNamespace
from unittest import mock

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.base.errors import DriverError
from pytest_gpuinterop.routes import BUILTIN_ROUTES, dma_buf
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.routes.refusals import PLAINEST
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.verdict import run_case
from tests.rigs.stacks import DMA_BUF
from tests.rigs.tree import PROJECT

REFUSALS = {
    "odd pitches": lambda source: any(plane.pitch % 64 for plane in source.planes),
    "r8": lambda source: source.format.name == "r8",
    "everything": lambda source: True,
}


def status_if_refusing(what, case_id):
    (route_class,) = (each for each in BUILTIN_ROUTES if case_id.startswith(f"{each.name}/"))
    route = open_route(route_class, Opening(route_class.setups[0]))
    importer = route.importer("gles")
    adopt = importer.adopt

    def refusing(spec, source, cleanup):
        if REFUSALS[what](source):
            raise DriverError("eglCreateImageKHR", 0x3003, "EGL_BAD_ALLOC")
        return adopt(spec, source, cleanup)

    importer.adopt = refusing
    return run_case(route, find_case(route_class, case_id), 0).status


@pytest.mark.slow_setup(DMA_BUF.name)
@pytest.mark.parametrize(
    ("what", "case_id", "status"),
    [
        ("odd pitches", "dmabuf-cpu/rgba16f/2d/cpu.map-to-gles.sample/tight", "unsupported"),
        ("odd pitches", "dmabuf-cpu/rgba16f/2d/cpu.map-to-gles.sample", "pass"),
        ("r8", "dmabuf-cpu/r8/2d/cpu.map-to-gles.sample", "refused"),  # It lists the format.
        ("everything", "dmabuf-gl/rgba8/2d/gl.upload-to-gles.sample", "refused"),  # Its own export.
    ],
)
def test_a_layout_may_be_declined_with_any_code(what, case_id, status):
    script = f"from {__name__} import *; print(json.dumps(status_if_refusing{what, case_id}))"
    assert json.loads(DMA_BUF.python(PROJECT, "-c", script).output) == status


@pytest.mark.parametrize("waits", [True, False])
def test_a_reader_that_ends_under_a_fence_is_seen_not_to_wait(monkeypatch, waits):
    fence = SimpleNamespace(is_there=False)
    giver, taker = (dma_buf.Holder(mock.Mock(), [mock.Mock(spec=None)]) for _ in range(2))
    giver.views[0].spec = taker.views[0].spec = PLAINEST
    giver.half.release = lambda views: setattr(fence, "is_there", True)
    taker.views[0].read = lambda *arguments: setattr(fence, "is_there", not waits)
    monkeypatch.setattr(dma_buf.linux, "is_being_written", lambda descriptor: fence.is_there)
    assert dma_buf.overtakes_fence(giver, "draw", taker, "sample", 3) == (not waits)
