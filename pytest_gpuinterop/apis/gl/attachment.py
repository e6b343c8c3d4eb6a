"""Access through a framebuffer, for textures and renderbuffers."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import numpy as np

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.pixel_types import pixel_type, real_format
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.errors import Refused, Unsupported
from pytest_gpuinterop.formats import Kind, codecs
from pytest_gpuinterop.formats.codecs import Array


class _Incomplete(Unsupported):
    """A framebuffer with the object in it is not complete."""


class Attachable(GLView):
    """An image that can be put in a framebuffer, to be drawn to, cleared and read."""

    @abstractmethod
    def _attach(self, point: int, level: int, layer: int) -> None: ...

    def _learn_format(self, imported: bool, ask: Callable[[str], int]) -> None:
        spec = self.spec
        if imported:  # The exporter has a say in what is stored, so no earlier answer holds.
            self.format = real_format(spec.format, ask)
            return
        key = (spec.format, self.target, spec.mutable)
        if key not in self.side.stored_formats:
            self.side.stored_formats[key] = real_format(spec.format, ask)
        self.format = self.side.stored_formats[key]

    @contextmanager
    def _framebuffer(self) -> Iterator[Callable[[int, int], None]]:
        """Bind a framebuffer, and give a function that attaches one level and layer to it."""
        point, colour = gl.GL_COLOR_ATTACHMENT0, gl.GL_COLOR_ATTACHMENT0
        if self.format.is_depth:
            stencil = self.format.has_stencil
            point = gl.GL_DEPTH_STENCIL_ATTACHMENT if stencil else gl.GL_DEPTH_ATTACHMENT
            colour = gl.GL_NONE

        def attach(level: int, layer: int) -> None:
            self._attach(point, level, layer)
            if gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
                raise _Incomplete(f"OpenGL cannot render to {self.format} {self.spec.target}")

        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.side.shaders.framebuffer)
        gl.glDrawBuffers(1, np.array([colour], np.uint32))
        gl.glReadBuffer(colour)
        try:
            yield attach
        finally:
            gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, point, gl.GL_RENDERBUFFER, 0)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)

    @contextmanager
    def _attached(self) -> Iterator[Callable[[int, int], None]]:
        """`_framebuffer`, where being incomplete is excused only if a new object is so too."""
        try:
            with self._framebuffer() as attach:
                yield attach
        except _Incomplete as incomplete:
            with (
                closing(type(self)(self.side, self.spec, None)) as twin,
                twin._framebuffer() as attach,
            ):
                attach(self.spec.level, 0)
            raise Refused(f"{incomplete}, although it can to a new, unshared one") from None

    @contextmanager
    def _rendering(self, box: Box) -> Iterator[None]:
        switches = [gl.GL_SCISSOR_TEST]
        if self.format.is_depth:
            switches.append(gl.GL_DEPTH_TEST)
            gl.glDepthFunc(gl.GL_ALWAYS)
        if self.format.kind is Kind.SRGB and not self.side.es:  # ES always encodes.
            switches.append(gl.GL_FRAMEBUFFER_SRGB)
        if self.side.context.profile == "compatibility":
            gl.glClampColor(gl.GL_CLAMP_FRAGMENT_COLOR, gl.GL_FALSE)
        gl.glDisable(gl.GL_DITHER)
        gl.glViewport(box.x, box.y, box.width, box.height)
        gl.glScissor(box.x, box.y, box.width, box.height)
        for switch in switches:
            gl.glEnable(switch)
        try:
            yield
        finally:
            for switch in switches:
                gl.glDisable(switch)

    def _write_draw(self, box: Box, values: Array) -> None:
        shaders = self.side.shaders
        with self._attached() as attach, self._rendering(box):
            for layer in range(box.depth):
                attach(box.level, box.z + layer)
                shaders.draw(self.format, box, values[layer])

    def _write_clear(self, box: Box, values: Array) -> None:
        texel = np.ascontiguousarray(values[0, 0, 0])
        clear = {"f": gl.glClearBufferfv, "i": gl.glClearBufferiv, "u": gl.glClearBufferuiv}
        aspect = gl.GL_DEPTH if self.format.is_depth else gl.GL_COLOR
        with self._attached() as attach, self._rendering(box):
            for layer in range(box.depth):
                attach(box.level, box.z + layer)
                clear[texel.dtype.kind](aspect, 0, texel)

    def _read_readpixels(self, box: Box) -> Array:
        memory = codecs.empty_memory(self.format, box.shape)
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        gl.glClampColor(gl.GL_CLAMP_READ_COLOR, gl.GL_FALSE)  # Or negative snorm reads as 0.
        with self._attached() as attach:
            for layer in range(box.depth):
                attach(box.level, box.z + layer)
                area = (box.x, box.y, box.width, box.height)
                gl.glReadPixels(*area, *pixel_type(self.format), memory[layer])
        return codecs.unpack(self.format, memory)
