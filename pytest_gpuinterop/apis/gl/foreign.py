"""A context that an application made, and that stays its own."""

import re
from collections.abc import Callable

from pytest_gpuinterop.apis.gl.calls import get_string, gl, query, take_errors
from pytest_gpuinterop.apis.gl.context import MINIMUM_VERSION, Context, NativeHandles
from pytest_gpuinterop.apis.gl.current import Current, current, release
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.base.errors import Unavailable


class ForeignContext(Context):
    """The context that is current. `activate` is its toolkit's way to make it so again."""

    def __init__(self, found: Current, activate: Callable[[], object]) -> None:
        self._found, self._activate = found, activate
        self.window = found.handles.binding
        take_errors()  # They come from before this test.
        version = get_string(gl.GL_VERSION)
        number = re.match(r"(\d+)\.(\d+)", version)  # That of ES starts with words.
        if not number or (int(number[1]), int(number[2])) < MINIMUM_VERSION["core"]:
            remedy = "Ask its toolkit for desktop OpenGL 3.3 or later"
            raise Unavailable(f"the project's own context has the version {version}", remedy)
        mask = query(gl.glGetIntegerv, gl.GL_CONTEXT_PROFILE_MASK)
        self.profile = "core" if mask & gl.GL_CONTEXT_CORE_PROFILE_BIT else "compatibility"

    @property
    def has_framebuffer(self) -> bool:
        return self.window != "egl" or bool(self._found.draw)

    def handles(self) -> NativeHandles:
        return self._found.handles

    def make_current(self) -> None:
        """Through the toolkit, which keeps a record, but only if need be: Qt rebinds things."""
        if not self._is_current():
            release()
            self._activate()
        if not self._is_current():
            self._found.restore()

    def _is_current(self) -> bool:
        now = current()
        return now is not None and now.handles == self._found.handles

    def close(self) -> None:
        pass


class ForeignSide(GLSide):
    """GL on such a context. No context's end deletes what the side has made for itself."""

    def close(self) -> None:
        if "shaders" in vars(self):
            self.context.make_current()
            self.shaders.close()
