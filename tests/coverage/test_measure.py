"""The measure of the specifications can fail. tests/faults and tests/wine apply it."""

from pytest_gpuinterop.routes import BUILTIN_ROUTES
from tests.coverage.extensions import PARTS, usage
from tests.coverage.page import objections
from tests.coverage.reasons import REASONS, rows_for

TRACE = "\nglEGLImageTargetTexture2DOES(GL_TEXTURE_2D, handle)\neglCreateImageKHR(handle, 12465)\n"


def test_every_route_is_measured():
    assert PARTS.keys() == {route.name for route in BUILTIN_ROUTES}


def test_an_item_counts_only_if_a_call_has_it():
    used = [item for item, is_used in usage("egl-image", TRACE).items() if is_used]
    assert used == ["eglCreateImageKHR", "EGL_GL_TEXTURE_2D_KHR", "glEGLImageTargetTexture2DOES"]


def test_an_unused_item_and_an_outdated_figure_are_objections():
    found = objections("egl-image", TRACE)
    assert "glEGLImageTargetRenderbufferStorageOES is neither used nor explained" in found
    assert found[-1].startswith("coverage.md should say 3 of")


def test_each_reason_is_for_an_item_that_exists():
    met = {row for route in PARTS for item in usage(route, "") for row in rows_for(route, item)}
    assert [row for row in REASONS if row not in met] == []
