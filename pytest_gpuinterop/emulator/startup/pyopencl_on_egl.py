"""Teaches `pyopencl.tools.get_gl_sharing_context_properties` about EGL.

On Linux it asks GLX alone, and for an EGL context gives null handles that `pyopencl.Context`
rejects. sitecustomize.py loads this into any Python, so it uses only the standard library.
"""

from __future__ import annotations

import os
import sys
from types import FunctionType
from typing import Any

MODULE = "pyopencl.tools"
_GL_CONTEXT, _EGL_DISPLAY = 0x2008, 0x2009
_WARNING = (
    "gpuinterop emulator: answering for pyopencl's get_gl_sharing_context_properties, which knows "
    "only GLX. Without the emulator, it fails on this EGL context"
)


def _egl_properties() -> list[tuple[int, int]]:
    """Empty unless an EGL context is current."""
    import ctypes

    try:
        egl = ctypes.CDLL("libEGL.so.1", os.RTLD_NOLOAD)
    except OSError:
        return []
    egl.eglGetCurrentContext.restype = egl.eglGetCurrentDisplay.restype = ctypes.c_void_p
    context = egl.eglGetCurrentContext()
    return [(_GL_CONTEXT, context), (_EGL_DISPLAY, egl.eglGetCurrentDisplay())] if context else []


def change(tools: Any, warn: bool = False) -> None:
    function = tools.get_gl_sharing_context_properties
    on_glx = FunctionType(function.__code__, vars(tools), None, function.__defaults__)

    def on_either() -> Any:
        properties = _egl_properties()
        if properties and warn:
            print(_WARNING, file=sys.stderr)
        return properties or on_glx()

    # The function itself changes, since a `from` import may have taken it already.
    function.__code__ = (lambda answer: answer()).__code__
    function.__defaults__ = (on_either,)
