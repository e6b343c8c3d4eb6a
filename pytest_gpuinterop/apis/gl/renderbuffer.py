"""Renderbuffers."""

from pytest_gpuinterop.apis.gl.by_twin import ReachedByTwin
from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.view import Storage
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats.codecs import Array


class GLRenderbuffer(ReachedByTwin):
    """A renderbuffer, which only a framebuffer reaches."""

    def _learn(self) -> None:
        self._learn_format(True, self._ask)

    def _allocate(self, storage: Storage | None) -> None:
        self.name = self.name or generate(gl.glGenRenderbuffers)
        gl.glBindRenderbuffer(self.target, self.name)
        if storage:
            storage(self.target, self.name)
        else:
            samples = self.spec.target.samples
            gl.glRenderbufferStorageMultisample(
                self.target,
                samples if samples > 1 else 0,
                internal_format(self.spec.format),
                *self.spec.size[:2],
            )
        self._learn_format(bool(storage), self._ask)
        gl.glBindRenderbuffer(self.target, 0)

    def _ask(self, what: str) -> int:
        if what == "DEPTH_TYPE":  # Only a framebuffer tells this of a renderbuffer.
            with self._framebuffer() as attach:
                attach(0, 0)
                return query(
                    gl.glGetFramebufferAttachmentParameteriv,
                    gl.GL_FRAMEBUFFER,
                    gl.GL_DEPTH_ATTACHMENT,
                    gl.GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE,
                )
        parameter = constant(f"GL_RENDERBUFFER_{what}")
        return query(gl.glGetRenderbufferParameteriv, self.target, parameter)

    def _attach(self, point: int, level: int, layer: int) -> None:
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, point, self.target, self.name)

    def _delete(self) -> None:
        delete(gl.glDeleteRenderbuffers, self.name)

    def copy_in(self, box: Box, codes: Array) -> bool:
        """Write through a texture: unlike a draw, that keeps every bit and reaches stencil.

        It gives False where GL cannot make such a copy.
        """
        try:
            self._write_copy(box, codes)
        except Unsupported:
            return False
        except DriverError as error:
            if error.name != "GL_INVALID_OPERATION":  # That one says that the formats differ.
                raise
            return False
        return True
