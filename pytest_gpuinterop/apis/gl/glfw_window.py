"""A context in a hidden GLFW window: GLX, WGL, CGL, or EGL on a Wayland that has no X server."""

import os
import re
import sys
from importlib import import_module
from typing import Any

from pytest_gpuinterop.apis.gl.context import Context, NativeHandles, current
from pytest_gpuinterop.base import last_call, recording
from pytest_gpuinterop.base.errors import Unavailable, debian_packages

_VARIANT = "PYGLFW_LIBRARY_VARIANT"


def _wants_x11() -> bool:
    """On Wayland GLFW would give EGL again, and some drivers share only with GLX."""
    chosen = os.environ.get(_VARIANT, "x11").lower()
    return sys.platform == "linux" and bool(os.environ.get("DISPLAY")) and chosen == "x11"


def _import_glfw() -> Any:
    """The wheel has one library for X11 and one for Wayland, and picks while it is imported."""
    if _VARIANT in os.environ or not _wants_x11():
        return import_module("glfw")
    os.environ[_VARIANT] = "x11"
    try:
        return import_module("glfw")
    finally:
        del os.environ[_VARIANT]


glfw = _import_glfw()

_PROFILES = {"core": glfw.OPENGL_CORE_PROFILE, "compatibility": glfw.OPENGL_COMPAT_PROFILE}


def _has_x11() -> bool:
    return hasattr(glfw, "platform_supported") and bool(glfw.platform_supported(glfw.PLATFORM_X11))


class GLFWContext(Context):
    """A context in a window that is never shown."""

    window = "glfw"

    @recording.step("gl.open_context")
    def __init__(
        self,
        version: tuple[int, int],
        profile: str,
        size: tuple[int, int] | None = None,
        *,
        share: Any = None,
    ) -> None:
        self.profile = profile
        reporting, glfw.ERROR_REPORTING = glfw.ERROR_REPORTING, "raise"
        remedy = "Run where there is a desktop"
        if sys.platform == "linux":
            remedy = "Set DISPLAY, or run under xvfb-run"
        try:
            # A system's GLFW 3.4 has both platforms in one library.
            if _wants_x11() and _has_x11():
                glfw.init_hint(glfw.PLATFORM, glfw.PLATFORM_X11)
            last_call.make("glfwInit", glfw.init)
            remedy = "Install the GPU's OpenGL driver"
            remedy += debian_packages("libgl1 libglx-mesa0 libgl1-mesa-dri")
            glfw.default_window_hints()
            glfw.window_hint(glfw.VISIBLE, False)
            glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, version[0])
            glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, version[1])
            glfw.window_hint(glfw.OPENGL_PROFILE, _PROFILES[profile])
            glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, sys.platform == "darwin")
            window = (*(size or (16, 16)), "pytest-gpuinterop", None, share)
            try:
                self._window = last_call.make("glfwCreateWindow", glfw.create_window, *window)
            finally:
                glfw.default_window_hints()  # Or a user's next window would get ours.
            self.make_current()
        except glfw.GLFWError as error:
            reason = re.sub(r"^\(\d+\) b['\"](.*)['\"]$", r"\1", str(error))  # It quotes bytes.
            raise Unavailable(f"GLFW could not open a window: {reason}", remedy) from None
        finally:
            glfw.ERROR_REPORTING = reporting

    def handles(self) -> NativeHandles:
        self.make_current()
        now = current()
        assert now, "GLFW made no context current"
        return now.handles

    @recording.step("gl.make_current")
    def make_current(self) -> None:
        glfw.make_context_current(self._window)

    def sibling(self, version: tuple[int, int], shares: bool = True) -> "GLFWContext":
        return GLFWContext(version, self.profile, share=self._window if shares else None)

    @recording.step("gl.leave_thread")
    def leave_thread(self) -> None:
        glfw.make_context_current(None)

    @recording.step("gl.close_context")
    def close(self) -> None:
        glfw.destroy_window(self._window)
