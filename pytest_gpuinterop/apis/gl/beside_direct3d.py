"""OpenGL as the peer of Direct3D, which it reaches by memory objects or WGL_NV_DX_interop2."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_char_p, c_int, c_uint, c_void_p
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from OpenGL.platform import PLATFORM

from pytest_gpuinterop.apis.external import (
    DeviceIdentity,
    ExternalMemory,
    Importer,
    no_such_adapter,
)
from pytest_gpuinterop.apis.gl import GL, external
from pytest_gpuinterop.apis.gl.calls import delete, generate, gl, target_constant
from pytest_gpuinterop.apis.gl.external import EXTENSIONS, GLImporter, rule_out
from pytest_gpuinterop.apis.gl.guest import Guest, GuestView
from pytest_gpuinterop.apis.gl.opening import open_context
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.handles import D3D11_POINTER
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import in_usual_order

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

_CHOOSE = (
    "Windows gives OpenGL the GPU that its graphics settings name for this Python. Change that, "
    "or put Direct3D on the same one with --gpu-device"
)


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
            external.check_width(spec, view.target)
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


def _as_gl_sees_it(spec: Spec) -> Spec:
    return replace(spec, format=in_usual_order(spec.format)) if spec.format.order else spec


class _BGRAGuest(Guest):
    """A guest that takes BGRA for RGBA."""

    def create(self, spec: Spec) -> View:
        return super().create(_as_gl_sees_it(spec))


def open_guest(home: Side) -> Guest:
    return _BGRAGuest(home, partial(open_context, Opening("glfw")))


class GuestImporter(Importer[GuestView, None]):
    """GL's half, beside the Direct3D `device` that `other` describes. Raises `Unavailable`."""

    side: Guest
    semaphores = ()

    def __init__(self, side: Guest, other: DeviceIdentity, device: ctypes.c_void_p) -> None:
        self.side, self._device = side, device
        with side:
            self._has_interop = is_offered(side.gl)
            self._memory = GLImporter(side.gl) if side.gl.extensions >= {*EXTENSIONS} else None
            if self._memory:
                self.has_keyed_mutexes = self._memory.has_keyed_mutexes
                self._check_adapter(other)
        if not (self._memory or self._has_interop):
            reason = f"OpenGL on {side.driver.device} lacks {EXTENSIONS[1]} and {EXTENSION}"
            raise Unavailable(reason, "Use a driver that has one of them")

    def _check_adapter(self, other: DeviceIdentity) -> None:
        luid = ctypes.create_string_buffer(gl.GL_LUID_SIZE_EXT)
        gl.glGetUnsignedBytevEXT(gl.GL_DEVICE_LUID_EXT, luid)
        if luid.raw.hex() != other.luid:
            problem = no_such_adapter(GL.title, [(self.side.driver.device, luid.raw.hex())], other)
            raise Unavailable(problem.reason, _CHOOSE, problem.cause)

    @cached_property
    def _interop(self) -> InteropDevice:
        return InteropDevice(self.side.gl, self._device)

    def adapt(self, spec: Spec) -> Spec:
        if spec.handle == D3D11_POINTER and not self._has_interop:
            raise Unsupported(f"OpenGL lacks {EXTENSION}")
        if spec.handle != D3D11_POINTER and not self._memory:
            raise Unsupported(f"OpenGL lacks {EXTENSIONS[1]}")
        return spec

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> GuestView:
        inside = ExitStack()
        cleanup.callback(self._close_inside, inside)
        with self.side:
            if self._memory and memory.handle_type != D3D11_POINTER:
                return GuestView(self.side, self._memory.adopt(spec, memory, inside))
            view = self._interop.register(_as_gl_sees_it(spec), memory.new_handle(), inside)
            rule_out(view, memory)
            return GuestView(self.side, view)

    def _close_inside(self, steps: ExitStack) -> None:
        with self.side:
            steps.close()

    def release(self, views: Sequence[GuestView], signal: None, value: int = 0) -> None:
        with self.side:
            if self._memory:
                self._memory.release([each.view for each in views], None)
            if "_interop" in vars(self):
                self._interop.hand_over("Unlock", [each.view for each in views])

    def acquire(self, views: Sequence[GuestView], wait: None, value: int = 0) -> None:
        with self.side:
            if self._memory:
                self._memory.acquire([each.view for each in views], None)
            if "_interop" in vars(self):
                self._interop.hand_over("Lock", [each.view for each in views])

    def close(self) -> None:
        if "_interop" in vars(self):
            with self.side:
                self._interop.close()
