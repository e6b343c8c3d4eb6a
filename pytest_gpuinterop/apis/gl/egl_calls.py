"""The EGL functions and constants that this package uses."""

import ctypes
import os
from ctypes import c_char_p, c_int, c_uint, c_void_p
from functools import cache
from itertools import chain
from typing import Any

from OpenGL.platform import PLATFORM

from pytest_gpuinterop.apis.gl import EGL_LIBRARY_VARIABLE
from pytest_gpuinterop.base import last_call, trace
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported, debian_packages

NONE = 0x3038
EXTENSIONS = 0x3055

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "eglBindAPI": (c_uint, c_uint),
    "eglChooseConfig": (c_uint, c_void_p, c_void_p, c_void_p, c_int, c_void_p),
    "eglClientWaitSyncKHR": (c_int, c_void_p, c_void_p, c_int, ctypes.c_uint64),
    "eglCreateContext": (c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "eglCreateImageKHR": (c_void_p, c_void_p, c_void_p, c_uint, c_void_p, c_void_p),
    "eglCreatePbufferSurface": (c_void_p, c_void_p, c_void_p, c_void_p),
    "eglCreateSyncKHR": (c_void_p, c_void_p, c_uint, c_void_p),
    "eglDestroyContext": (c_uint, c_void_p, c_void_p),
    "eglDestroyImageKHR": (c_uint, c_void_p, c_void_p),
    "eglDestroySurface": (c_uint, c_void_p, c_void_p),
    "eglDestroySyncKHR": (c_uint, c_void_p, c_void_p),
    "eglDupNativeFenceFDANDROID": (c_int, c_void_p, c_void_p),
    "eglExportDMABUFImageMESA": (c_uint, *[c_void_p] * 5),
    "eglExportDMABUFImageQueryMESA": (c_uint, *[c_void_p] * 5),
    "eglGetPlatformDisplayEXT": (c_void_p, c_uint, c_void_p, c_void_p),
    "eglInitialize": (c_uint, c_void_p, c_void_p, c_void_p),
    "eglMakeCurrent": (c_uint, c_void_p, c_void_p, c_void_p, c_void_p),
    "eglQueryDevicesEXT": (c_uint, c_int, c_void_p, c_void_p),
    "eglQueryDeviceStringEXT": (c_char_p, c_void_p, c_int),
    "eglQueryDisplayAttribEXT": (c_uint, c_void_p, c_int, c_void_p),
    "eglQueryDmaBufFormatsEXT": (c_uint, c_void_p, c_int, c_void_p, c_void_p),
    "eglQueryDmaBufModifiersEXT": (c_uint, c_void_p, c_int, c_int, *[c_void_p] * 3),
    "eglQueryString": (c_char_p, c_void_p, c_int),
    "eglWaitSyncKHR": (c_int, c_void_p, c_void_p, c_int),
}
_FIRST_ERROR = 0x3000
_ERRORS = (
    "SUCCESS NOT_INITIALIZED BAD_ACCESS BAD_ALLOC BAD_ATTRIBUTE BAD_CONFIG BAD_CONTEXT "
    "BAD_CURRENT_SURFACE BAD_DISPLAY BAD_MATCH BAD_NATIVE_PIXMAP BAD_NATIVE_WINDOW BAD_PARAMETER "
    "BAD_SURFACE CONTEXT_LOST"
)
_ENDINGS = ("EGL_CONTEXT_LOST", "EGL_NOT_INITIALIZED")


def chosen_library() -> str:
    """The path of an EGL library that gives every EGL and GL function. Empty for the system's."""
    return os.environ.get(EGL_LIBRARY_VARIABLE, "")


@cache
def _library() -> Any:
    if path := chosen_library():
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            raise Unavailable(f"EGL did not load: {error}", "Check --gpu-egl-library") from None
    library = getattr(PLATFORM, "EGL", None)
    if library is None:
        raise Unavailable(
            "there is no EGL library",
            "Install one, or name ANGLE's with --gpu-egl-library"
            + debian_packages("libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"),
        )
    return library


def address_of(name: str) -> int | None:
    if not hasattr(_library(), "eglGetProcAddress"):
        raise Unavailable(f"{_library()._name} is no EGL library", "Check --gpu-egl-library")
    find = ctypes.CFUNCTYPE(c_void_p, c_char_p)(("eglGetProcAddress", _library()))
    address: int | None = find(name.encode())
    return address


@cache
def _function(name: str) -> Any:
    address = address_of(name)
    if not address:
        raise Unsupported(f"EGL has no {name}")
    return trace.logged(name, ctypes.CFUNCTYPE(*_SIGNATURES[name])(address))


def egl(name: str, *arguments: object) -> Any:
    """Call a function. It fails by returning zero or null, or -1 for a descriptor."""
    last_call.slot[:] = last_call.padded(name)
    result = _function(name)(*arguments)
    if result in (None, -1 if name == "eglDupNativeFenceFDANDROID" else 0):
        code = last_call.make("eglGetError", _library().eglGetError)
        names = dict(enumerate(_ERRORS.split(), _FIRST_ERROR))
        error = f"EGL_{names.get(code, 'UNKNOWN')}"
        is_gone = error in _ENDINGS or (name, error) == ("eglMakeCurrent", "EGL_BAD_CONTEXT")
        raise DriverError(name, code, error, sticky=is_gone and name != "eglInitialize")
    return result


def attributes(pairs: dict[int, int]) -> Any:
    values = [*chain(*pairs.items()), NONE]
    return (c_int * len(values))(*values)


def extensions(display: int | None) -> set[str]:
    return set(egl("eglQueryString", display, EXTENSIONS).decode().split())
