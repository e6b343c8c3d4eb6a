"""A GL context of any window system, and whichever one is current. Asking loads no library."""

import ctypes
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from pytest_gpuinterop.apis.gl import EGL_LIBRARY_VARIABLE
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.errors import Unsupported

ES = "es"
MINIMUM_VERSION = {"core": (3, 3), "compatibility": (3, 3), ES: (3, 0)}

_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_LIBRARIES = {
    "win32": {"wgl": "opengl32"},
    "darwin": {"cgl": "/System/Library/Frameworks/OpenGL.framework/OpenGL"},
}.get(sys.platform, {"glx": "libGLX.so.0 libGL.so.1", "egl": "libEGL.so.1", "x11": "libX11.so.6"})
_X_ERROR_HANDLER = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_loaded: dict[str, ctypes.CDLL] = {}


@dataclass(frozen=True)
class FramebufferOpening(Opening):
    """A request for a context with a default framebuffer: RGBA8, 24-bit depth and stencil."""

    size: tuple[int, int] = (1, 1)


class NativeHandles(NamedTuple):
    """What another API needs to find a GL context."""

    binding: str  # "egl", "glx", "wgl" or "cgl".
    display: int  # The EGLDisplay, Display* or HDC; for CGL, the share group.
    context: int


class Context(ABC):
    """A GL context of some window system. It is current on the calling thread once made."""

    window: str
    profile: str

    @property
    def render_node(self) -> str:
        """The path of its device's DRM render node, if the window system tells."""
        return ""

    @abstractmethod
    def handles(self) -> NativeHandles: ...

    @abstractmethod
    def make_current(self) -> None: ...

    def sibling(self, version: tuple[int, int], shares: bool = True) -> "Context":
        """A new context like this one, by default in its share group, made current."""
        raise Unsupported("this context is not ours to share with")

    def leave_thread(self) -> None:
        """Leave this thread with no current context."""
        raise Unsupported("this context is not ours to move")

    @abstractmethod
    def close(self) -> None: ...


def _call(library: str, function: str, *arguments: object) -> int:
    """It gives 0 if the library is not in this process, which then has no such context."""
    chosen = os.environ.get(EGL_LIBRARY_VARIABLE) if library == "egl" else None
    for name in [chosen] if chosen else _LIBRARIES.get(library, "").split():
        with suppress(OSError):
            if name not in _loaded:
                _loaded[name] = ctypes.CDLL(name, getattr(os, "RTLD_NOLOAD", 0))
            prototype = ctypes.CFUNCTYPE(ctypes.c_void_p, *(ctypes.c_void_p for _ in arguments))
            return prototype((function, _loaded[name]))(*arguments) or 0
    return 0


@contextmanager
def _surviving_x_errors(display: int) -> Iterator[None]:
    """Xlib's own handler ends the process."""
    ignore = _X_ERROR_HANDLER(lambda display, event: 0)
    handler = _call("x11", "XSetErrorHandler", ignore)
    try:
        yield
        _call("x11", "XSync", display, 0)
    finally:
        _call("x11", "XSetErrorHandler", handler)


class Current(NamedTuple):
    """A context, with all that makes it current in the same way again."""

    handles: NativeHandles
    draw: int = 0
    read: int = 0
    egl_api: int = 0

    def restore(self) -> None:
        """Make it current in place of any other. One that has been destroyed leaves none."""
        release()
        self._bind(self.draw, self.read, self.handles.context)

    def _bind(self, draw: int, read: int, context: int) -> None:
        binding, display, _ = self.handles
        if binding == "egl":
            _call("egl", "eglBindAPI", self.egl_api)
            _call("egl", "eglMakeCurrent", display, draw, read, context)
        elif binding == "glx":
            with _surviving_x_errors(display):
                _call("glx", "glXMakeContextCurrent", display, draw, read, context)
        elif binding == "wgl":
            _call("wgl", "wglMakeCurrent", display, context)
        else:
            _call("cgl", "CGLSetCurrentContext", context)


def current() -> Current | None:
    if context := _call("glx", "glXGetCurrentContext"):
        handles = NativeHandles("glx", _call("glx", "glXGetCurrentDisplay"), context)
        draw, read = (_call("glx", f"glXGetCurrent{way}Drawable") for way in ("", "Read"))
        return Current(handles, draw, read)
    if context := _call("egl", "eglGetCurrentContext"):
        handles = NativeHandles("egl", _call("egl", "eglGetCurrentDisplay"), context)
        draw, read = (_call("egl", "eglGetCurrentSurface", way) for way in (_EGL_DRAW, _EGL_READ))
        return Current(handles, draw, read, _call("egl", "eglQueryAPI"))
    if context := _call("wgl", "wglGetCurrentContext"):
        return Current(NativeHandles("wgl", _call("wgl", "wglGetCurrentDC"), context))
    if context := _call("cgl", "CGLGetCurrentContext"):
        return Current(NativeHandles("cgl", _call("cgl", "CGLGetShareGroup", context), context))
    return None


def release() -> None:
    """Leave none current. EGL and GLX each refuse a thread on which the other has one."""
    if now := current():
        now._bind(0, 0, 0)
