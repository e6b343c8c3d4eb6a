"""What one GL context can do, and what all of its objects work with."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.calls import gl, query
from pytest_gpuinterop.apis.gl.context import ES, Context
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.gl.shader_access import ShaderAccess
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import ContextLost, Unsupported
from pytest_gpuinterop.formats import Format


class GLDevice(ABC):
    """An open context with its version, extensions and shaders."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.es = context.profile == ES
        self.api = GLES if self.es else GL
        self.version = (
            query(gl.glGetIntegerv, gl.GL_MAJOR_VERSION),
            query(gl.glGetIntegerv, gl.GL_MINOR_VERSION),
        )
        count = query(gl.glGetIntegerv, gl.GL_NUM_EXTENSIONS)
        self.extensions = {gl.glGetStringi(gl.GL_EXTENSIONS, n).decode() for n in range(count)}
        self.stored_formats: dict[tuple[object, ...], Format] = {}

    @cached_property
    def shaders(self) -> ShaderAccess:
        return ShaderAccess(self.version, self.es)

    @abstractmethod
    def create(self, spec: Spec) -> Any:
        """An ordinary object, as a `GLView`."""

    def check_alive(self) -> None:
        """Without a context every call does nothing, and every answer is 0."""
        if not gl.glGetString(gl.GL_VERSION):
            query(gl.glGetIntegerv, gl.GL_MAJOR_VERSION)  # For a reproducer, which checks numbers.
            recording.note("answers", self.version[0])
            raise ContextLost(f"the {self.api.title} context is gone, and its calls do nothing")

    def has(self, extension: str) -> bool:
        return extension in self.extensions

    @property
    def describes_textures(self) -> bool:
        """Whether it has glGetTexLevelParameteriv, which OpenGL ES 3.0 lacks."""
        return self.version >= (3, 1)

    def require(self, extension: str) -> None:
        if not self.has(extension):
            raise Unsupported(f"{self.api.title} lacks {extension}")
        recording.note("gl.need_extension", extension)
