"""OpenGL as the peer of Direct3D, which it reaches by memory objects or through WGL."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial

from pytest_gpuinterop.apis.external import (
    DeviceIdentity,
    ExternalMemory,
    Importer,
    no_such_adapter,
)
from pytest_gpuinterop.apis.gl import GL, dx_interop
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.external import EXTENSIONS, GLImporter, rule_out
from pytest_gpuinterop.apis.gl.guest import Guest, GuestView
from pytest_gpuinterop.apis.gl.opening import open_context
from pytest_gpuinterop.apis.handles import D3D11_POINTER
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base.errors import Unavailable, Unsupported
from pytest_gpuinterop.formats import in_usual_order

_CHOOSE = (
    "Windows gives OpenGL the GPU that its graphics settings name for this Python. Change that, "
    "or put Direct3D on the same one with --gpu-device"
)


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
            self._has_interop = dx_interop.is_offered(side.gl)
            self._memory = GLImporter(side.gl) if side.gl.extensions >= {*EXTENSIONS} else None
            if self._memory:
                self.has_keyed_mutexes = self._memory.has_keyed_mutexes
                self._check_adapter(other)
        if not (self._memory or self._has_interop):
            reason = (
                f"OpenGL on {side.driver.device} lacks {EXTENSIONS[1]} and {dx_interop.EXTENSION}"
            )
            raise Unavailable(reason, "Use a driver that has one of them")

    def _check_adapter(self, other: DeviceIdentity) -> None:
        luid = ctypes.create_string_buffer(gl.GL_LUID_SIZE_EXT)
        gl.glGetUnsignedBytevEXT(gl.GL_DEVICE_LUID_EXT, luid)
        if luid.raw.hex() != other.luid:
            problem = no_such_adapter(GL.title, [(self.side.driver.device, luid.raw.hex())], other)
            raise Unavailable(problem.reason, _CHOOSE, problem.cause)

    @cached_property
    def _interop(self) -> dx_interop.InteropDevice:
        return dx_interop.InteropDevice(self.side.gl, self._device)

    def adapt(self, spec: Spec) -> Spec:
        if spec.handle == D3D11_POINTER and not self._has_interop:
            raise Unsupported(f"OpenGL lacks {dx_interop.EXTENSION}")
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
