"""Access through a framebuffer or a twin texture, and renderbuffers, which have no other."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.pixel_types import pixel_type, real_format
from pytest_gpuinterop.apis.gl.view import GLView, Storage
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.base.errors import DriverError, Refused, Unsupported
from pytest_gpuinterop.formats import TARGETS, Kind, codecs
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

    def _use_framebuffer(self, framebuffer: int) -> int:
        """Bind one and make it ready for this object, and give the point at which that attaches."""
        point, colour = gl.GL_COLOR_ATTACHMENT0, gl.GL_COLOR_ATTACHMENT0
        if self.format.is_depth:
            stencil = self.format.has_stencil
            point = gl.GL_DEPTH_STENCIL_ATTACHMENT if stencil else gl.GL_DEPTH_ATTACHMENT
            colour = gl.GL_NONE
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glDrawBuffers(1, np.array([colour], np.uint32))
        gl.glReadBuffer(colour)
        return int(point)

    @contextmanager
    def in_own_framebuffer(self) -> Iterator[int]:
        """A new framebuffer, which is not bound, with the shared level's first layer in it."""
        framebuffer = generate(gl.glGenFramebuffers)
        try:
            self._attach(self._use_framebuffer(framebuffer), self.spec.level, 0)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
            yield framebuffer
        finally:
            delete(gl.glDeleteFramebuffers, framebuffer)

    @contextmanager
    def _framebuffer(self) -> Iterator[Callable[[int, int], None]]:
        """Bind a framebuffer, and give a function that attaches one level and layer to it."""
        point = self._use_framebuffer(self.side.shaders.framebuffer)

        def attach(level: int, layer: int) -> None:
            self._attach(point, level, layer)
            if gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
                raise _Incomplete(f"OpenGL cannot render to {self.format} {self.spec.target}")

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
            if not self.renders_as_others:
                raise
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

    @contextmanager
    def drawn_to(self) -> Iterator[None]:
        """Keep the shared level's first layer in the bound framebuffer, ready for draws."""
        with self._attached() as attach, self._rendering(self.spec.box()):
            attach(self.spec.level, 0)
            yield

    def _write_draw(self, box: Box, values: Array, depth_test: int = 0) -> None:
        shaders = self.side.shaders
        with self._attached() as attach, self._rendering(box):
            if depth_test:
                gl.glDepthFunc(depth_test)
            for layer in range(box.depth):
                attach(box.level, box.z + layer)
                shaders.draw(self.format, box, values[layer])

    @contextmanager
    def _in_kept_framebuffer(self, box: Box) -> Iterator[None]:
        if self not in self.side.kept:
            with self._attached() as attach:
                attach(box.level, 0)
            self.side.kept[self] = gl.glDeleteFramebuffers, generate(gl.glGenFramebuffers)
            self._attach(self._use_framebuffer(self.side.kept[self][1]), box.level, 0)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.side.kept[self][1])
        try:
            yield
        finally:
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)

    def _write_kept_framebuffer(self, box: Box, values: Array) -> None:
        with self._in_kept_framebuffer(box), self._rendering(box):
            self.side.shaders.draw(self.format, box, values[0])

    def _read_kept_framebuffer(self, box: Box) -> Array:
        memory = codecs.empty_memory(self.format, box.shape)
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        with self._in_kept_framebuffer(box):
            gl.glReadPixels(box.x, box.y, box.width, box.height, *pixel_type(self.format), memory)
        return codecs.unpack(self.format, memory)

    def _write_blend(self, box: Box, values: Array) -> None:
        """Multiply the box by 0 and add the values. The rest is multiplied by 1, and 0 added."""
        whole = self.spec.box(box.level)
        factors, terms = np.ones((*whole.shape, 4), "f4"), np.zeros((*whole.shape, 4), "f4")
        factors[box.slices], terms[box.slices] = 0, values
        gl.glEnable(gl.GL_BLEND)
        try:
            gl.glBlendFunc(gl.GL_ZERO, gl.GL_SRC_COLOR)
            self._write_draw(whole, factors)
            gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE)
            self._write_draw(whole, terms)
        finally:
            gl.glBlendFunc(gl.GL_ONE, gl.GL_ZERO)
            gl.glDisable(gl.GL_BLEND)

    def _write_depth_test(self, box: Box, values: Array) -> None:
        """Each value passes one of two tests, if those see the depth that is really there."""
        for test in (gl.GL_LESS, gl.GL_GREATER):
            self._write_draw(box, values, test)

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
        self.read_pixels(box, memory)
        return codecs.unpack(self.format, memory)

    def read_pixels(self, box: Box, layers: Array | Sequence[int]) -> None:
        """Each layer goes to memory, or to an offset into the bound pixel buffer."""
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        if not self.side.es:
            gl.glClampColor(gl.GL_CLAMP_READ_COLOR, gl.GL_FALSE)  # Or negative snorm reads as 0.
        with self._attached() as attach:
            for layer in range(box.depth):
                attach(box.level, box.z + layer)
                area = (box.x, box.y, box.width, box.height)
                gl.glReadPixels(*area, *pixel_type(self.format), layers[layer])


# Moves one layer's box to this object from the same place in a twin, or the other way.
_Move = Callable[[Attachable, Box, bool], None]


class ReachedByTwin(Attachable):
    """An image whose layers each pass through a new 2D texture as large as their level."""

    def _twin_spec(self, box: Box, target: str = "2d") -> Spec:
        whole = self.spec.box(box.level)
        return Spec(self.spec.format, TARGETS[target], (whole.width, whole.height, 1))

    def _write_through(self, move: _Move, target: str, method: str, box: Box, data: Array) -> None:
        for layer in range(box.depth):
            with self._twin(self._twin_spec(box, target)) as twin:
                twin.write(method, box._replace(level=0, z=0, depth=1), data[layer : layer + 1])
                move(twin, box._replace(z=box.z + layer, depth=1), True)

    def _read_through(self, move: _Move, box: Box) -> Array:
        layers = []
        for layer in range(box.depth):
            with self._twin(self._twin_spec(box)) as twin:
                move(twin, box._replace(z=box.z + layer, depth=1), False)
                layers.append(twin.read("download", box._replace(level=0, z=0, depth=1)))
        return np.concatenate(layers)

    def _copy(self, twin: Attachable, box: Box, inward: bool) -> None:
        self.side.require("GL_ARB_copy_image")
        ours = (self.name, self.target, box.level, box.x, box.y, box.z)
        theirs = (twin.name, twin.target, 0, box.x, box.y, 0)
        gl.glCopyImageSubData(
            *(theirs + ours if inward else ours + theirs), box.width, box.height, 1
        )

    def _blit(self, twin: Attachable, box: Box, inward: bool) -> None:
        corners = (box.x, box.y, box.x + box.width, box.y + box.height)
        aspect = gl.GL_DEPTH_BUFFER_BIT if self.format.is_depth else gl.GL_COLOR_BUFFER_BIT
        role = gl.GL_READ_FRAMEBUFFER if inward else gl.GL_DRAW_FRAMEBUFFER
        with twin.in_own_framebuffer() as theirs, self._attached() as attach:
            attach(box.level, box.z)
            gl.glBindFramebuffer(role, theirs)
            try:
                gl.glBlitFramebuffer(*corners, *corners, aspect, gl.GL_NEAREST)
            finally:
                gl.glBindFramebuffer(role, self.side.shaders.framebuffer)

    def _write_copy(self, box: Box, codes: Array) -> None:
        self._write_through(self._copy, "2d", "upload", box, codes)

    def _write_blit(self, box: Box, codes: Array) -> None:
        self._write_through(self._blit, "2d", "upload", box, codes)

    def _write_resolve(self, box: Box, values: Array) -> None:
        self._write_through(self._blit, "2d-ms", "draw", box, values)

    def _read_copy(self, box: Box) -> Array:
        return self._read_through(self._copy, box)

    def _read_blit(self, box: Box) -> Array:
        return self._read_through(self._blit, box)

    _read_resolve = _read_blit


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
