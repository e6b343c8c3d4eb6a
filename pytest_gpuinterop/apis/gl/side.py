"""GL on one context."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from pytest_gpuinterop.apis.gl import GL, GLES
from pytest_gpuinterop.apis.gl.buffer import GLBuffer
from pytest_gpuinterop.apis.gl.calls import get_string, gl, query
from pytest_gpuinterop.apis.gl.context import ES, Context
from pytest_gpuinterop.apis.gl.opening import open_context
from pytest_gpuinterop.apis.gl.optional import excuses
from pytest_gpuinterop.apis.gl.renderbuffer import GLRenderbuffer
from pytest_gpuinterop.apis.gl.shader_access import ShaderAccess
from pytest_gpuinterop.apis.gl.texture import GLTexture
from pytest_gpuinterop.apis.gl.view import GLView, Storage
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, Side
from pytest_gpuinterop.apis.stand_ins import is_software_name
from pytest_gpuinterop.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import Format


class GLSide(Side):
    def __init__(self, context: Context) -> None:
        self.context = context
        self.es = context.profile == ES
        self.version = (
            query(gl.glGetIntegerv, gl.GL_MAJOR_VERSION),
            query(gl.glGetIntegerv, gl.GL_MINOR_VERSION),
        )
        count = query(gl.glGetIntegerv, gl.GL_NUM_EXTENSIONS)
        self.extensions = {gl.glGetStringi(gl.GL_EXTENSIONS, n).decode() for n in range(count)}
        renderer = get_string(gl.GL_RENDERER)
        self.driver = Driver(
            api=(GLES if self.es else GL).name,
            vendor=get_string(gl.GL_VENDOR),
            device=renderer,
            version=get_string(gl.GL_VERSION),
            software=is_software_name(renderer),
            uuid=self._device_uuid(),
        )
        self.stored_formats: dict[tuple[object, ...], Format] = {}

    @cached_property
    def shaders(self) -> ShaderAccess:
        return ShaderAccess(self)

    def has(self, extension: str) -> bool:
        return extension in self.extensions

    def create(self, spec: Spec, storage: Storage | None = None) -> GLView:
        """Make an object. `storage` allocates it in GL's place, as importing memory does."""
        kind: type[GLView] = GLTexture if spec.target.is_image else GLBuffer
        if spec.target.is_renderbuffer:
            kind = GLRenderbuffer
        try:
            return kind(self, spec, storage)
        except DriverError as error:
            for reason, holds in () if error.sticky else excuses(spec):
                if holds(self):
                    raise Unsupported(f"OpenGL cannot make such an object: {reason}") from None
            raise

    def finish(self) -> None:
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


def open_gl(
    window: str, device: str = "", version: tuple[int, int] | None = None, profile: str = "core"
) -> GLSide:
    """A new context of at least `version`, made current. Raises `Unavailable`."""
    return GLSide(open_context(window, device, version, profile))
