"""Teaches `pyopencl.tools.get_gl_sharing_context_properties` about EGL.

On Linux it asks GLX alone, and for an EGL context gives null handles that `pyopencl.Context`
rejects. sitecustomize.py loads this into any Python, so it uses only the standard library.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from types import FunctionType
from typing import Any

_TOOLS = "pyopencl.tools"
_GL_CONTEXT, _EGL_DISPLAY = 0x2008, 0x2009
_WARNING = (
    "gpuinterop emulator: answering for pyopencl's get_gl_sharing_context_properties, which knows "
    "only GLX. Without the emulator, it fails on this EGL context"
)


def install(warn: bool = False) -> None:
    """Change the function now, or else when it is imported."""
    if sys.platform != "linux":
        return
    if _TOOLS in sys.modules:
        _change(sys.modules[_TOOLS], warn)
    else:
        sys.meta_path.insert(0, _AfterImport(warn))


class _AfterImport:
    """A finder that leaves the finding to the others, and changes the module once it has run."""

    def __init__(self, warn: bool) -> None:
        self._warn = warn

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != _TOOLS:
            return None
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        spec: Any = importlib.util.find_spec(name)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_change(module: Any) -> None:
                execute(module)
                if module.__name__ == _TOOLS:  # Some loaders serve many modules.
                    _change(module, self._warn)

            spec.loader.exec_module = execute_and_change
        return spec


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


def _change(tools: Any, warn: bool) -> None:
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
