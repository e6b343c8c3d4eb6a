"""A buffer as draws and shaders use it: vertices, indices, commands, uniforms and storage."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np

from pytest_gpuinterop.apis.gl.buffer import TransferredBuffer, bound, temporary_buffer
from pytest_gpuinterop.apis.gl.calls import generate, gl
from pytest_gpuinterop.apis.gl.pixel_types import pixel_type
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array

_VECTORS_IN_A_BLOCK = 1024  # As many as every driver allows a uniform block.
_Area = tuple[int, int, int]  # A buffer, an offset and a size.


class GLBuffer(TransferredBuffer):
    """A buffer or a buffer texture, with all its methods."""

    def _write_draw(self, box: Box, values: Array) -> None:
        words = np.ascontiguousarray(values[..., : len(self.format.channels)])
        with (
            temporary_buffer(gl.GL_ARRAY_BUFFER, words.nbytes, words),
            self.side.shaders.vertices(),
        ):
            gl.glVertexAttribIPointer(0, 1, gl.GL_UNSIGNED_INT, 0, None)
            area = (self.buffer, box.x * self._stride, words.nbytes)
            self.side.shaders.feed_back(None, words.size, area)

    def _captured(self, data: Array, draw: Callable[[_Area], None]) -> Callable[[], Array]:
        """Let `draw` fill a new buffer. The result brings that into `data`."""
        target = gl.GL_COPY_WRITE_BUFFER
        with ExitStack() as on_failure:
            buffer = on_failure.enter_context(temporary_buffer(target, data.nbytes))
            draw((buffer, 0, data.nbytes))
            later = on_failure.pop_all()

        def collect() -> Array:
            with later, bound(target, buffer):
                self._fetch(target, 0, data)
            return data

        return collect

    def _point_at(self, box: Box) -> None:
        fmt = self.format
        layout = (0, len(fmt.channels), pixel_type(fmt)[1])
        with bound(gl.GL_ARRAY_BUFFER, self.buffer):
            if fmt.is_integer:
                gl.glVertexAttribIPointer(*layout, 0, box.x * self._stride)
            else:
                gl.glVertexAttribPointer(*layout, fmt.is_normalised, 0, box.x * self._stride)

    def _feed_back(self, box: Box) -> Callable[[], Array]:
        values = np.zeros((*box.shape, 4), codecs.value_dtype(self.format))
        return self._captured(values, partial(self.side.shaders.feed_back, self.format, box.width))

    def _start_vertex(self, box: Box) -> Callable[[], Array]:
        with self.side.shaders.vertices():
            self._point_at(box)
            return self._feed_back(box)

    def _read_vertex(self, box: Box) -> Array:
        return self._start_vertex(box)()

    def _read_kept_vertices(self, box: Box) -> Array:
        if self in self.side.kept:
            gl.glBindVertexArray(self.side.kept[self][1])
        else:
            self.side.kept[self] = gl.glDeleteVertexArrays, generate(gl.glGenVertexArrays)
            gl.glBindVertexArray(self.side.kept[self][1])
            gl.glEnableVertexAttribArray(0)
            self._point_at(box)
        try:
            return self._feed_back(box)()
        finally:
            gl.glBindVertexArray(0)

    def _vertex_numbers(self, count: int, target: int, draw: Callable[[], None]) -> Array:
        def capture(area: _Area) -> None:
            shaders = self.side.shaders
            with shaders.vertices(False), bound(target, self.buffer):  # noqa: SIM117
                with shaders.capturing("#define CAPTURED uint\n", area):
                    draw()

        return self._captured(np.zeros(count, np.uint32), capture)()

    def _read_index(self, box: Box) -> Array:
        count, start = box.width * self._stride // 2, box.x * self._stride
        draw = partial(gl.glDrawElements, gl.GL_POINTS, count, gl.GL_UNSIGNED_SHORT, start)
        indices = self._vertex_numbers(count, gl.GL_ELEMENT_ARRAY_BUFFER, draw).astype(np.uint16)
        return indices.view(codecs.code_dtype(self.format)).reshape(*box.shape, -1)

    def _read_indirect(self, box: Box) -> Array:
        """Another count than 1 moves every later vertex, and so shows too."""
        self.side.require("GL_ARB_draw_indirect")

        def draw() -> None:
            for command in range(box.x, box.x + box.width):
                gl.glDrawArraysIndirect(gl.GL_POINTS, command * self._stride)

        commands = np.tile(np.array([1, 1, 0, 0], np.uint32), (*box.shape, 1))
        commands[..., 2] = self._vertex_numbers(box.width, gl.GL_DRAW_INDIRECT_BUFFER, draw)
        return commands

    def _read_uniform(self, box: Box) -> Array:
        def capture(area: _Area) -> None:
            for start in range(0, box.width, _VECTORS_IN_A_BLOCK):
                count = min(_VECTORS_IN_A_BLOCK, box.width - start)
                span = (box.x + start) * self._stride, count * self._stride
                macros = f"#define CAPTURED uvec4\n#define VECTORS {count}\n"
                gl.glBindBufferRange(gl.GL_UNIFORM_BUFFER, 0, self.buffer, *span)
                with self.side.shaders.capturing(macros, (area[0], start * self._stride, span[1])):
                    gl.glDrawArrays(gl.GL_POINTS, 0, count)
            gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, 0, 0)

        with self.side.shaders.vertices(False):
            return self._captured(codecs.empty_memory(self.format, box.shape), capture)()

    def _write_storage(self, box: Box, codes: Array) -> None:
        memory = codecs.pack(self.format, codes)
        with temporary_buffer(gl.GL_COPY_READ_BUFFER, memory.nbytes, memory) as source:
            self.side.shaders.move_vectors(source, self.buffer, (0, box.x), box.width)

    def _read_storage(self, box: Box) -> Array:
        def move(area: _Area) -> None:
            self.side.shaders.move_vectors(self.buffer, area[0], (box.x, 0), box.width)

        return self._captured(codecs.empty_memory(self.format, box.shape), move)()
