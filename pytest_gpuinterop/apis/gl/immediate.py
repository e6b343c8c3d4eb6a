"""Drawing in immediate mode, which only a compatibility profile has."""

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats.codecs import Array


class Canvas(View):
    """A view whose object is in the bound framebuffer, and is written by a rectangle alone.

    A driver may collect such vertices until some other call comes, so a write changes no state.
    """

    def __init__(self, view: View) -> None:
        self._view, self.spec, self.format = view, view.spec, view.format

    @property
    def native(self) -> object:
        return self._view.native

    def write(self, method: str, box: Box, data: Array) -> None:
        gl.glColor4f(*data[0, 0, 0].tolist())
        gl.glRecti(-1, -1, 1, 1)

    def read(self, method: str, box: Box) -> Array:
        return self._view.read(method, box)

    def close(self) -> None:
        """The object is the view's."""
