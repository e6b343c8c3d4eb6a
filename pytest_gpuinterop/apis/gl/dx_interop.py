"""The calls of WGL_NV_DX_interop2, which puts a GL object on a resource of Direct3D."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_char_p, c_int, c_uint, c_void_p
from typing import Any

from OpenGL.platform import PLATFORM

from pytest_gpuinterop.apis.gl import memory_objects
from pytest_gpuinterop.apis.gl.calls import delete, generate, gl, target_constant
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import DriverError, Unsupported

EXTENSION = "WGL_NV_DX_interop2"

_READ_WRITE = 1
_SIGNATURES = {
    "wglDXOpenDeviceNV": (c_void_p, c_void_p),
    "wglDXCloseDeviceNV": (c_int, c_void_p),
    "wglDXRegisterObjectNV": (c_void_p, c_void_p, c_void_p, c_uint, c_uint, c_uint),
    "wglDXUnregisterObjectNV": (c_int, c_void_p, c_void_p),
    "wglDXLockObjectsNV": (c_int, c_void_p, c_int, c_void_p),
    "wglDXUnlockObjectsNV": (c_int, c_void_p, c_int, c_void_p),
    "wglGetExtensionsStringARB": (c_char_p, c_void_p),
}
_ERRORS = {
    6: "ERROR_INVALID_HANDLE",
    13: "ERROR_INVALID_DATA",
    50: "ERROR_NOT_SUPPORTED",
    110: "ERROR_OPEN_FAILED",
    158: "ERROR_NOT_LOCKED",
    167: "ERROR_LOCK_FAILED",
    170: "ERROR_BUSY",
}


def _call(name: str, *arguments: Any) -> Any:
    """Each gives zero if it fails."""
    if not (address := PLATFORM.getExtensionProcedure(name.encode())):
        raise Unsupported(f"OpenGL has no {name}")
    function = ctypes.CFUNCTYPE(*_SIGNATURES[name], use_last_error=True)(address)
    if not (result := last_call.make(name, function, *arguments)):
        code = getattr(ctypes, "get_last_error")() & 0xFFFF  # noqa: B009
        raise DriverError(name, code, _ERRORS.get(code, "an unknown error"))
    return result


def is_offered(side: GLSide) -> bool:
    listed: bytes = _call("wglGetExtensionsStringARB", side.context.handles().display)
    return EXTENSION.encode() in listed.split()


class InteropDevice:
    """A Direct3D device as the current GL context knows it."""

    def __init__(self, side: GLSide, device: c_void_p) -> None:
        self._side, self._handle = side, _call("wglDXOpenDeviceNV", device)
        self._objects: dict[GLView, int] = {}

    def register(self, spec: Spec, resource: int, cleanup: ExitStack) -> GLView:
        is_buffer = spec.target.is_buffer
        name = generate(gl.glGenBuffers if is_buffer else gl.glGenTextures)
        cleanup.callback(delete, gl.glDeleteBuffers if is_buffer else gl.glDeleteTextures, name)
        kind = 0 if is_buffer else target_constant(spec.target)
        made = _call("wglDXRegisterObjectNV", self._handle, resource, name, kind, _READ_WRITE)
        cleanup.callback(_call, "wglDXUnregisterObjectNV", self._handle, made)
        self._pass("Lock", [made])  # Only then is it defined.
        try:
            view = self._side.adopt(spec, name)
            view.make_usable()
            view.bind()
            memory_objects.check_width(spec, view.target)
            view.unbind()
        finally:
            self._pass("Unlock", [made])
        self._objects[view] = made
        cleanup.callback(self._objects.pop, view)
        return view

    def hand_over(self, verb: str, views: Sequence[GLView]) -> None:
        """ "Lock" gives those of the views that are its own to GL, and "Unlock" gives them back."""
        if objects := [self._objects[view] for view in views if view in self._objects]:
            self._pass(verb, objects)

    def _pass(self, verb: str, objects: list[int]) -> None:
        listed = (c_void_p * len(objects))(*objects)
        _call(f"wglDX{verb}ObjectsNV", self._handle, len(objects), listed)

    def close(self) -> None:
        _call("wglDXCloseDeviceNV", self._handle)
