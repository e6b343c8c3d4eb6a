"""Buffers, and buffer textures, which are a buffer with a format."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from pytest_gpuinterop.apis.gl.calls import delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.view import GLView, Storage
from pytest_gpuinterop.apis.host_memory import move_bytes
from pytest_gpuinterop.apis.resource import FEW_USES, Box, Spec
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, codecs
from pytest_gpuinterop.formats.codecs import Array

_ROW_BYTES = 1024


@contextmanager
def bound(target: int, buffer: int) -> Iterator[None]:
    gl.glBindBuffer(target, buffer)
    try:
        yield
    finally:
        gl.glBindBuffer(target, 0)


@contextmanager
def temporary_buffer(target: int, size: int, data: Array | None = None) -> Iterator[int]:
    buffer = generate(gl.glGenBuffers)
    try:
        gl.glBindBuffer(target, buffer)
        gl.glBufferData(target, size, data, gl.GL_STREAM_COPY)
        yield buffer
    finally:
        delete(gl.glDeleteBuffers, buffer)


class TransferredBuffer(GLView):
    """A buffer or a buffer texture, as transfers reach it. `name` is the texture's, if any."""

    _has_texture = False

    @property
    def _stride(self) -> int:
        return codecs.texel_bytes(self.format)

    def _learn(self) -> None:
        self._copies_only = True  # Its storage may have been made without the dynamic bit.
        self.buffer = self.name
        if self.spec.target.is_texture_buffer:
            ask = partial(query, gl.glGetTexLevelParameteriv, self.target, 0)
            if self.side.has("GL_ARB_texture_buffer_range") and ask(gl.GL_TEXTURE_BUFFER_OFFSET):
                raise Unsupported("a buffer texture with an offset cannot be adopted")
            self.buffer = ask(gl.GL_TEXTURE_BUFFER_DATA_STORE_BINDING)

    def _allocate(self, storage: Storage | None) -> None:
        self._copies_only = storage is not None  # The host may not touch an import.
        size = self.spec.size[0] * self._stride
        self.name = self.buffer = self.name or generate(gl.glGenBuffers)
        with bound(self.target, self.buffer):
            if storage:
                storage(self.target, self.buffer)
            elif self.spec.mutable or not self.side.has("GL_ARB_buffer_storage"):
                gl.glBufferData(self.target, size, None, gl.GL_DYNAMIC_COPY)
            else:
                flags = gl.GL_DYNAMIC_STORAGE_BIT | gl.GL_MAP_READ_BIT | gl.GL_MAP_WRITE_BIT
                if self.spec.variant == FEW_USES:
                    flags, self._copies_only = 0, True
                if self.spec.client_storage:
                    flags |= gl.GL_CLIENT_STORAGE_BIT | gl.GL_MAP_PERSISTENT_BIT
                gl.glBufferStorage(self.target, size, None, flags)
        if self.spec.target.is_texture_buffer:
            self.name = generate(gl.glGenTextures)
            gl.glBindTexture(self.target, self.name)
            gl.glTexBuffer(self.target, internal_format(self.format), self.buffer)
            gl.glBindTexture(self.target, 0)
            self._has_texture = True

    def _delete(self) -> None:
        if self._has_texture:
            delete(gl.glDeleteTextures, self.name)
        delete(gl.glDeleteBuffers, self.buffer)

    def _write_upload(self, box: Box, codes: Array) -> None:
        if self._copies_only:
            self._write_copy(box, codes)
            return
        memory, target = codecs.pack(self.format, codes), gl.GL_COPY_WRITE_BUFFER
        with bound(target, self.buffer):
            gl.glBufferSubData(target, box.x * self._stride, memory.nbytes, memory)

    def _read_download(self, box: Box) -> Array:
        if self._copies_only:
            return self._read_copy(box)
        memory, target = codecs.empty_memory(self.format, box.shape), gl.GL_COPY_READ_BUFFER
        with bound(target, self.buffer):
            self._fetch(target, box.x * self._stride, memory)
        return memory

    def copy_to(self, other: "TransferredBuffer") -> None:
        source, destination = gl.GL_COPY_READ_BUFFER, gl.GL_COPY_WRITE_BUFFER
        with bound(source, self.buffer), bound(destination, other.buffer):
            gl.glCopyBufferSubData(source, destination, 0, 0, self.spec.size[0] * self._stride)

    def _fetch(self, target: int, offset: int, memory: Array) -> None:
        if not self.side.es:
            gl.glGetBufferSubData(target, offset, memory.nbytes, memory)
            return
        address = gl.glMapBufferRange(target, offset, memory.nbytes, gl.GL_MAP_READ_BIT)
        move_bytes(address, memory, write=False)
        gl.glUnmapBuffer(target)

    def _write_copy(self, box: Box, codes: Array) -> None:
        memory = codecs.pack(self.format, codes)
        source, destination = gl.GL_COPY_READ_BUFFER, gl.GL_COPY_WRITE_BUFFER
        with bound(destination, self.buffer), temporary_buffer(source, memory.nbytes, memory):
            gl.glCopyBufferSubData(source, destination, 0, box.x * self._stride, memory.nbytes)

    def _read_copy(self, box: Box) -> Array:
        memory = codecs.empty_memory(self.format, box.shape)
        source, destination = gl.GL_COPY_READ_BUFFER, gl.GL_COPY_WRITE_BUFFER
        with bound(source, self.buffer), temporary_buffer(destination, memory.nbytes):
            gl.glCopyBufferSubData(source, destination, box.x * self._stride, 0, memory.nbytes)
            self._fetch(destination, 0, memory)
        return memory

    @contextmanager
    def _mapped(self, box: Box, access: int) -> Iterator[int]:
        if self._copies_only:
            raise Unsupported("OpenGL does not let the host map this buffer")
        target, span = gl.GL_COPY_WRITE_BUFFER, (box.x * self._stride, box.width * self._stride)
        with bound(target, self.buffer):
            yield gl.glMapBufferRange(target, *span, access)
            gl.glUnmapBuffer(target)

    def _write_map(self, box: Box, codes: Array) -> None:
        memory = codecs.pack(self.format, codes)
        # Invalidating lets a driver swap the storage for a new one, which a peer would not see.
        with self._mapped(box, gl.GL_MAP_WRITE_BIT | gl.GL_MAP_INVALIDATE_RANGE_BIT) as address:
            move_bytes(address, memory, write=True)

    def _read_map(self, box: Box) -> Array:
        memory = codecs.empty_memory(self.format, box.shape)
        with self._mapped(box, gl.GL_MAP_READ_BIT) as address:
            move_bytes(address, memory, write=False)
        return memory

    def _as_rows(self, box: Box) -> tuple[Spec, list[tuple[Box, int]]]:
        """A texture with room for the box's bytes, and each part of it with its offset here."""
        start = box.x * self._stride
        rows, rest = divmod(box.width * self._stride, _ROW_BYTES)
        parts = [Box(0, 0, 0, 0, _ROW_BYTES, rows, 1), Box(0, 0, rows, 0, rest, 1, 1)]
        spec = Spec(FORMATS["r8ui"], TARGETS["2d"], (_ROW_BYTES, rows + 1, 1))
        return spec, [(part, start + part.y * _ROW_BYTES) for part in parts if min(part.shape)]

    def _write_pixel_buffer(self, box: Box, codes: Array) -> None:
        spec, parts = self._as_rows(box)
        texels = np.resize(codecs.pack(self.format, codes).view(np.uint8), (*spec.box().shape, 1))
        with self._twin(spec) as texture:
            texture.write("upload", spec.box(), texels)
            with bound(gl.GL_PIXEL_PACK_BUFFER, self.buffer):
                for part, offset in parts:
                    texture.read_pixels(part, [offset])

    def _read_pixel_buffer(self, box: Box) -> Array:
        spec, parts = self._as_rows(box)
        with self._twin(spec) as texture:
            with bound(gl.GL_PIXEL_UNPACK_BUFFER, self.buffer):
                for part, offset in parts:
                    texture.upload(part, [(texture.target, offset)])
            texels = texture.read("download", spec.box())
        memory = codecs.empty_memory(self.format, box.shape)
        memory.reshape(-1).view(np.uint8)[:] = texels.reshape(-1)[: memory.nbytes]
        return memory
