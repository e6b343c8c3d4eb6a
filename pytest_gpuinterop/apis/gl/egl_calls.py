"""The EGL functions and constants that this package uses."""

import ctypes
from ctypes import c_char_p, c_int, c_uint, c_void_p
from functools import cache
from itertools import chain
from typing import Any

from OpenGL.platform import PLATFORM

from pytest_gpuinterop import last_call, trace
from pytest_gpuinterop.errors import DriverError, Unavailable, Unsupported

NONE = 0x3038
EXTENSIONS = 0x3055

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "eglBindAPI": (c_uint, c_uint),
    "eglChooseConfig": (c_uint, c_void_p, c_void_p, c_void_p, c_int, c_void_p),
    "eglCreateContext": (c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "eglCreateImageKHR": (c_void_p, c_void_p, c_void_p, c_uint, c_void_p, c_void_p),
    "eglCreatePbufferSurface": (c_void_p, c_void_p, c_void_p, c_void_p),
    "eglCreateSyncKHR": (c_void_p, c_void_p, c_uint, c_void_p),
    "eglDestroyContext": (c_uint, c_void_p, c_void_p),
    "eglDestroyImageKHR": (c_uint, c_void_p, c_void_p),
    "eglDestroySurface": (c_uint, c_void_p, c_void_p),
    "eglDestroySyncKHR": (c_uint, c_void_p, c_void_p),
    "eglGetPlatformDisplayEXT": (c_void_p, c_uint, c_void_p, c_void_p),
    "eglInitialize": (c_uint, c_void_p, c_void_p, c_void_p),
    "eglMakeCurrent": (c_uint, c_void_p, c_void_p, c_void_p, c_void_p),
    "eglQueryDevicesEXT": (c_uint, c_int, c_void_p, c_void_p),
    "eglQueryDeviceStringEXT": (c_char_p, c_void_p, c_int),
    "eglQueryString": (c_char_p, c_void_p, c_int),
    "eglWaitSyncKHR": (c_int, c_void_p, c_void_p, c_int),
}
_FIRST_ERROR = 0x3000
_ERRORS = (
    "SUCCESS NOT_INITIALIZED BAD_ACCESS BAD_ALLOC BAD_ATTRIBUTE BAD_CONFIG BAD_CONTEXT "
    "BAD_CURRENT_SURFACE BAD_DISPLAY BAD_MATCH BAD_NATIVE_PIXMAP BAD_NATIVE_WINDOW BAD_PARAMETER "
    "BAD_SURFACE CONTEXT_LOST"
)


@cache
def _function(name: str) -> Any:
    library = getattr(PLATFORM, "EGL", None)
    if library is None:
        raise Unavailable(
            "there is no EGL library",
            "Install one (Debian: apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri)",
        )
    address = ctypes.CFUNCTYPE(c_void_p, c_char_p)(("eglGetProcAddress", library))(name.encode())
    if not address:
        raise Unsupported(f"EGL has no {name}")
    return trace.logged(name, ctypes.CFUNCTYPE(*_SIGNATURES[name])(address))


def egl(name: str, *arguments: object) -> Any:
    """Call a function. Every one of them fails by returning zero or null."""
    last_call.slot[:] = last_call.padded(name)
    result = _function(name)(*arguments)
    if result is None or result == 0:
        code = last_call.make("eglGetError", PLATFORM.EGL.eglGetError)
        names = dict(enumerate(_ERRORS.split(), _FIRST_ERROR))
        error = f"EGL_{names.get(code, 'UNKNOWN')}"
        raise DriverError(name, code, error, sticky=error == "EGL_CONTEXT_LOST")
    return result


def attributes(pairs: dict[int, int]) -> Any:
    values = [*chain(*pairs.items()), NONE]
    return (c_int * len(values))(*values)


def extensions(display: int | None) -> set[str]:
    return set(egl("eglQueryString", display, EXTENSIONS).decode().split())
