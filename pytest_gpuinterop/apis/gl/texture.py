"""Textures of every target but buffer textures."""

from functools import lru_cache

from pytest_gpuinterop.apis.gl.attachment import Attachable
from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.pixel_types import pixel_type
from pytest_gpuinterop.apis.gl.view import Storage
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import Mismatch
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array


@lru_cache(maxsize=256)
def _origin_and_extent(axes: tuple[int, ...], box: Box) -> tuple[list[int], list[int]]:
    """A box as GL's calls take it for a target with these axes."""
    origin, extent = (box.x, box.y, box.z), (box.width, box.height, box.depth)
    return [origin[axis] for axis in axes], [extent[axis] for axis in axes]


class GLTexture(Attachable):
    """A texture with all its levels, complete and unfiltered."""

    @property
    def _axes(self) -> tuple[int, ...]:
        return self.spec.target.axes

    def _learn(self) -> None:
        self._learn_format(True, self._ask)

    def _allocate(self, storage: Storage | None) -> None:
        spec = self.spec
        self.name = generate(gl.glGenTextures)
        gl.glBindTexture(self.target, self.name)
        try:
            if storage:
                storage(self.target, self.name)
            elif spec.target.samples > 1:
                self._allocate_multisample()
            elif spec.mutable or spec.format.legacy or not self._has_texture_storage():
                self._allocate_mutable()
            else:
                allocate = getattr(gl, f"glTexStorage{len(self._axes)}D")
                _, extent = _origin_and_extent(self._axes, spec.box(0))
                allocate(self.target, spec.levels, internal_format(spec.format), *extent)
            if spec.target.samples == 1:
                self._make_complete()
            self._learn_format(bool(storage), self._ask)
        finally:
            gl.glBindTexture(self.target, 0)

    def _has_texture_storage(self) -> bool:
        return self.side.es or self.side.has("GL_ARB_texture_storage")

    def _allocate_multisample(self) -> None:
        spec = self.spec
        immutable = not spec.mutable and self.side.has("GL_ARB_texture_storage_multisample")
        allocate = gl.glTexStorage2DMultisample if immutable else gl.glTexImage2DMultisample
        width, height, _ = spec.size
        allocate(
            self.target, spec.target.samples, internal_format(spec.format), width, height, True
        )

    def _allocate_mutable(self) -> None:
        fmt = self.spec.format
        allocate = getattr(gl, f"glTexImage{len(self._axes)}D")
        for level in range(self.spec.levels):
            _, extent = _origin_and_extent(self._axes, self.spec.box(level))
            for target in self.image_targets:
                allocate(target, level, internal_format(fmt), *extent, 0, *pixel_type(fmt), None)

    def _make_complete(self) -> None:
        """The default filters leave most textures incomplete, and so unfit for sharing."""
        levels = self.spec.levels
        smaller = gl.GL_NEAREST_MIPMAP_NEAREST if levels > 1 else gl.GL_NEAREST
        gl.glTexParameteri(self.target, gl.GL_TEXTURE_MIN_FILTER, smaller)
        gl.glTexParameteri(self.target, gl.GL_TEXTURE_MAG_FILTER, gl.GL_NEAREST)
        if levels > 1:
            gl.glTexParameteri(self.target, gl.GL_TEXTURE_MAX_LEVEL, levels - 1)

    def _ask(self, what: str) -> int:
        parameter = constant(f"GL_TEXTURE_{what}")
        return query(gl.glGetTexLevelParameteriv, self.image_targets[0], 0, parameter)

    def _images(self, box: Box, memory: Array) -> list[tuple[int, Array]]:
        if self.spec.target.is_cube:
            return [(self.image_targets[box.z + n], memory[n]) for n in range(box.depth)]
        return [(self.target, memory)]

    def _attach(self, point: int, level: int, layer: int) -> None:
        if 2 in self._axes:
            gl.glFramebufferTextureLayer(gl.GL_FRAMEBUFFER, point, self.name, level, layer)
        else:
            attach = getattr(gl, f"glFramebufferTexture{len(self._axes)}D")
            attach(gl.GL_FRAMEBUFFER, point, self.image_targets[layer], self.name, level)

    def _write_upload(self, box: Box, codes: Array) -> None:
        upload = getattr(gl, f"glTexSubImage{len(self._axes)}D")
        origin, extent = _origin_and_extent(self._axes, box)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
        gl.glBindTexture(self.target, self.name)
        try:
            for target, memory in self._images(box, codecs.pack(self.format, codes)):
                upload(target, box.level, *origin, *extent, *pixel_type(self.format), memory)
        finally:
            gl.glBindTexture(self.target, 0)

    def _read_download(self, box: Box) -> Array:
        whole = self.spec.box(box.level)
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        if box != whole and len(self._axes) == 2 and whole.depth == 1 and self._has_sub_image():
            memory = codecs.empty_memory(self.format, box.shape)
            gl.glGetTextureSubImage(
                self.name, *box, *pixel_type(self.format), memory.nbytes, memory
            )
            return codecs.unpack(self.format, memory)
        memory = codecs.empty_memory(self.format, whole.shape)
        gl.glBindTexture(self.target, self.name)
        try:
            for target, image in self._images(whole, memory):
                self._check_extent(target, whole)
                gl.glGetTexImage(target, box.level, *pixel_type(self.format), image)
        finally:
            gl.glBindTexture(self.target, 0)
        return codecs.unpack(self.format, memory if box == whole else memory[box.slices])

    def _check_extent(self, target: int, whole: Box) -> None:
        """glGetTexImage writes as much as GL has, however little room it is given."""
        _, extent = _origin_and_extent(self._axes, whole)
        asked = (gl.GL_TEXTURE_WIDTH, gl.GL_TEXTURE_HEIGHT, gl.GL_TEXTURE_DEPTH)[: len(extent)]
        said = [query(gl.glGetTexLevelParameteriv, target, whole.level, each) for each in asked]
        if said != extent:
            message = f"OpenGL says that a level of size {extent} has the size {said}"
            raise Mismatch(Cause.WRONG_DESCRIPTOR, message)

    def _has_sub_image(self) -> bool:
        return self.side.has("GL_ARB_get_texture_sub_image")

    def _delete(self) -> None:
        delete(gl.glDeleteTextures, self.name)
