"""Opening OpenGL ES by itself."""

from dataclasses import replace

from pytest_gpuinterop.apis.gl import side
from pytest_gpuinterop.apis.gl.context import ES
from pytest_gpuinterop.apis.side import Opening


def open_side(opening: Opening) -> side.GLSide:
    """A new context, made current. Raises `Unavailable`."""
    return side.open_side(replace(opening, setup="egl", profile=ES))
