"""GL on one context."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from pytest_gpuinterop.apis.builds import with_libraries
from pytest_gpuinterop.apis.gl import state
from pytest_gpuinterop.apis.gl.attachment import Attachable, GLRenderbuffer
from pytest_gpuinterop.apis.gl.buffer_in_draws import GLBuffer
from pytest_gpuinterop.apis.gl.calls import address_in_driver, delete, get_string, gl, query
from pytest_gpuinterop.apis.gl.context import Context
from pytest_gpuinterop.apis.gl.device import GLDevice
from pytest_gpuinterop.apis.gl.opening import open_context
from pytest_gpuinterop.apis.gl.shader_access import Programs, ShaderAccess
from pytest_gpuinterop.apis.gl.texture import GLCompressedTexture, GLTexture
from pytest_gpuinterop.apis.gl.view import GLView, Storage
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import (
    Driver,
    Opening,
    RoamingSide,
    StatefulSide,
    View,
    is_software_name,
)
from pytest_gpuinterop.apis.workload import queue_work
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.emulator.build import is_wrapped
from pytest_gpuinterop.formats.codecs import Array

_VIDEO_MEMORY_AVAILABLE_KB = 0x9049  # Of GL_NVX_gpu_memory_info.
_FIRST_SPARE = 8  # Of the texture units and uniform buffers, which no shader of ours uses.


class Canvas(View):
    """A view whose object is in the bound framebuffer, and is written by a rectangle alone.

    A driver may collect such vertices until some other call comes, so a write changes no state.
    """

    def __init__(self, view: View) -> None:
        self._view, self.spec, self.format = view, view.spec, view.format

    @property
    def native(self) -> object:
        return self._view.native

    def write(self, method: str, box: Box, data: Array) -> None:
        gl.glColor4f(*data[0, 0, 0].tolist())
        gl.glRecti(-1, -1, 1, 1)

    def read(self, method: str, box: Box) -> Array:
        return self._view.read(method, box)

    def close(self) -> None:
        """The object is the view's."""


def _view_class(spec: Spec) -> type[GLView]:
    if spec.target.is_renderbuffer:
        return GLRenderbuffer
    if spec.format.is_compressed:
        return GLCompressedTexture
    return GLTexture if spec.target.is_image else GLBuffer


def _bind_to_spare(view: GLView, slot: int, name: int) -> None:
    if view.spec.target.is_buffer:
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, _FIRST_SPARE + slot, name)
        return
    gl.glActiveTexture(gl.GL_TEXTURE0 + _FIRST_SPARE + slot)
    gl.glBindTexture(view.target, name)
    gl.glActiveTexture(gl.GL_TEXTURE0)


class GLSide(GLDevice, StatefulSide, RoamingSide):
    """OpenGL or OpenGL ES, on a context that is current."""

    copies_buffers = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.emulated = is_wrapped(context.window)
        self._busy_fence = 0
        self._has_left = False
        # Not the first context's: Mesa can miss a uniform that another context has changed.
        self._second_programs: Programs = {}
        self._spare: tuple[Context, ShaderAccess] | None = None  # Whichever is not in use.
        renderer = get_string(gl.GL_RENDERER)
        driver = Driver(
            api=self.api.name,
            vendor=get_string(gl.GL_VENDOR),
            device=renderer,
            version=get_string(gl.GL_VERSION),
            software=is_software_name(renderer),
            uuid=self._device_uuid(),
        )
        self.driver = with_libraries(driver, address_in_driver())

    def create(self, spec: Spec, storage: Storage | None = None) -> GLView:
        """Make an object. `storage` allocates it in GL's place, as importing memory does."""
        if self._has_left:
            self.make_current()
        return _view_class(spec)(self, spec, storage)

    def adopt(self, spec: Spec, name: int) -> GLView:
        """A view of an object that stays somebody else's."""
        return _view_class(spec)(self, spec, None, name)

    def finish(self) -> None:
        if not self._has_left:
            gl.glFinish()

    def flush(self) -> None:
        gl.glFlush()

    @contextmanager
    def fence(self) -> Iterator[int]:
        """A GLsync that follows all work so far, and is on its way to the GPU."""
        fence = gl.glFenceSync(gl.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)
        try:
            gl.glFlush()
            yield fence
        finally:
            gl.glDeleteSync(fence)

    def keep_busy(self) -> None:
        queue_work(self.driver, self.shaders.keep_busy, self.finish)
        gl.glDeleteSync(self._busy_fence)
        self._busy_fence = gl.glFenceSync(gl.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)
        gl.glFlush()

    def is_busy(self) -> bool:
        status = ctypes.c_int()
        gl.glGetSynciv(self._busy_fence, gl.GL_SYNC_STATUS, 1, None, ctypes.byref(status))
        return bool(status.value == gl.GL_UNSIGNALED)

    def copy_buffer(self, source: GLBuffer, destination: GLBuffer) -> None:
        source.copy_to(destination)

    def make_current(self) -> None:
        self.context.make_current()
        self._has_left = False

    def leave_thread(self) -> None:
        self.context.leave_thread()
        self._has_left = True

    def open_second_context(self) -> None:
        try:
            context = self.context.sibling(self.version)
            self._spare = context, ShaderAccess(self.version, self.es, self._second_programs)
        finally:
            self.make_current()

    def stranger(self) -> "GLSide":
        return GLSide(self.context.sibling(self.version, shares=False))

    def switch_context(self) -> None:
        assert self._spare
        while self.kept:  # Contexts do not share them.
            delete(*self.kept.popitem()[1])
        (self.context, self.shaders), self._spare = self._spare, (self.context, self.shaders)
        self.make_current()

    def close_second_context(self) -> None:
        assert self._spare
        (context, _), self._spare = self._spare, None
        context.close()
        self.make_current()

    @contextmanager
    def left_bound(self, view: View, slot: int) -> Iterator[None]:
        assert isinstance(view, GLView)
        with ExitStack() as bindings:
            if isinstance(view, Attachable):
                bindings.enter_context(view.in_own_framebuffer())
            if not view.spec.target.is_renderbuffer:
                _bind_to_spare(view, slot, view.name)
                bindings.callback(_bind_to_spare, view, slot, 0)
            yield

    def respecify(self, view: View, spec: Spec) -> None:
        assert isinstance(view, GLView)
        view.respecify(spec)

    def memory_in_use(self) -> dict[str, int]:
        if self.driver.software or not self.has("GL_NVX_gpu_memory_info"):
            return {}
        return {
            "video memory by GL_NVX_gpu_memory_info": -1024
            * query(gl.glGetIntegerv, _VIDEO_MEMORY_AVAILABLE_KB)
        }

    @contextmanager
    def bound(self, view: View) -> Iterator[None]:
        assert isinstance(view, GLView)
        view.bind()
        try:
            yield
        finally:
            view.unbind()

    @contextmanager
    def unusual_state(self) -> Iterator[Callable[[], dict[str, str]]]:
        readings: list[state.Snapshot] = []

        def read() -> dict[str, str]:
            now = state.snapshot()
            recording.note("gl.state_read", now, readings)
            readings.append(now)
            return {name: " ".join(map(str, values)) for name, values in now.items()}

        with state.unusual():
            yield read

    @contextmanager
    def immediate_mode(self, view: View) -> Iterator[View]:
        assert isinstance(view, Attachable)
        if self.context.profile != "compatibility":
            raise Unsupported("only a compatibility profile draws in immediate mode")
        with view.drawn_to():
            yield Canvas(view)

    def close(self) -> None:
        self.context.close()

    def _device_uuid(self) -> str:
        if not (self.has("GL_EXT_memory_object") or self.has("GL_EXT_semaphore")):
            return ""
        uuid = ctypes.create_string_buffer(16)
        try:
            gl.glGetUnsignedBytei_vEXT(gl.GL_DEVICE_UUID_EXT, 0, uuid)
        except DriverError:
            return ""
        return uuid.raw.hex()


def open_side(opening: Opening) -> GLSide:
    """A new context, made current. Raises `Unavailable`."""
    side = GLSide(open_context(opening))
    side.locator = side.context.render_node or opening.device
    return side
