"""Textures of every target but buffer textures. Compressed blocks are moved and never decoded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from pytest_gpuinterop.apis.gl.attachment import ReachedByTwin
from pytest_gpuinterop.apis.gl.buffer import temporary_buffer
from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.gl.pixel_types import pixel_type
from pytest_gpuinterop.apis.gl.view import Storage
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import TARGETS, codecs, in_usual_order
from pytest_gpuinterop.formats.codecs import Array

_REVERSED = ("GL_ALPHA", "GL_BLUE", "GL_GREEN", "GL_RED")


@lru_cache(maxsize=256)
def origin_and_extent(axes: tuple[int, ...], box: Box) -> tuple[list[int], list[int]]:
    """A box as GL's calls take it for a target with these axes."""
    origin, extent = (box.x, box.y, box.z), (box.width, box.height, box.depth)
    return [origin[axis] for axis in axes], [extent[axis] for axis in axes]


class GLTexture(ReachedByTwin):
    """A texture with all its levels, complete and unfiltered."""

    @property
    def _axes(self) -> tuple[int, ...]:
        return self.spec.target.axes

    def _learn(self) -> None:
        self._learn_stored(True)

    def _learn_stored(self, imported: bool) -> None:
        if self.side.describes_textures:
            self._learn_format(imported, self._ask)

    def _allocate(self, storage: Storage | None) -> None:
        spec = self.spec
        self.name = self.name or generate(gl.glGenTextures)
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
                extent = [spec.size[axis] for axis in self._axes]
                allocate(self.target, spec.levels, internal_format(spec.format), *extent)
            if spec.target.samples == 1:
                self._make_complete()
            self._learn_stored(bool(storage))
        finally:
            gl.glBindTexture(self.target, 0)

    def make_usable(self) -> None:
        self.bind()
        self._make_complete()
        self.unbind()

    def _has_texture_storage(self) -> bool:
        return self.side.es or self.side.has("GL_ARB_texture_storage")

    def _allocate_multisample(self) -> None:
        spec = self.spec
        has_immutable = self.side.es or self.side.has("GL_ARB_texture_storage_multisample")
        immutable = has_immutable and not spec.mutable
        allocate = gl.glTexStorage2DMultisample if immutable else gl.glTexImage2DMultisample
        width, height, _ = spec.size
        allocate(
            self.target, spec.target.samples, internal_format(spec.format), width, height, True
        )

    def _allocate_mutable(self) -> None:
        fmt = self.spec.format
        stored = gl.GL_BGRA if fmt.order else internal_format(fmt)
        allocate = getattr(gl, f"glTexImage{len(self._axes)}D")
        for level in range(self.spec.levels):
            _, extent = origin_and_extent(self._axes, self.spec.box(level))
            for target in self.image_targets:
                allocate(target, level, stored, *extent, 0, *pixel_type(fmt), None)

    def _make_complete(self) -> None:
        """The default filters leave most textures incomplete, and so unfit for sharing."""
        levels = self.spec.levels
        smaller = gl.GL_NEAREST_MIPMAP_NEAREST if levels > 1 else gl.GL_NEAREST
        gl.glTexParameteri(self.target, gl.GL_TEXTURE_MIN_FILTER, smaller)
        gl.glTexParameteri(self.target, gl.GL_TEXTURE_MAG_FILTER, gl.GL_NEAREST)
        if levels > 1:
            gl.glTexParameteri(self.target, gl.GL_TEXTURE_MAX_LEVEL, levels - 1)
        if self.spec.base_level:
            gl.glTexParameteri(self.target, gl.GL_TEXTURE_BASE_LEVEL, self.spec.base_level)
        for ours, theirs in zip("RGBA", _REVERSED, strict=True) if self.spec.swizzled else ():
            gl.glTexParameteri(
                self.target, constant(f"GL_TEXTURE_SWIZZLE_{ours}"), constant(theirs)
            )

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
        self.upload(box, self._images(box, codecs.pack(self.format, codes)))

    def upload(self, box: Box, images: Sequence[tuple[int, Array | int]]) -> None:
        """Each image is a target with its memory, or with an offset into the bound pixel buffer."""
        upload = getattr(gl, f"glTexSubImage{len(self._axes)}D")
        origin, extent = origin_and_extent(self._axes, box)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
        gl.glBindTexture(self.target, self.name)
        try:
            for target, memory in images:
                upload(target, box.level, *origin, *extent, *pixel_type(self.format), memory)
        finally:
            gl.glBindTexture(self.target, 0)

    def _read_download(self, box: Box) -> Array:
        whole = self.spec.box(box.level)
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        in_part = box != whole and len(self._axes) == 2 and whole.depth == 1
        in_part = in_part and self._has_sub_image()
        memory = codecs.empty_memory(self.format, (box if in_part else whole).shape)
        # Only a new binding is sure to show another context's writes (section 5.3.3 of GL 4.6).
        gl.glBindTexture(self.target, self.name)
        try:
            if in_part:
                transfer = (*pixel_type(self.format), memory.nbytes, memory)
                gl.glGetTextureSubImage(self.name, *box, *transfer)
            for target, image in () if in_part else self._images(whole, memory):
                self._check_extent(target, whole)
                gl.glGetTexImage(target, box.level, *pixel_type(self.format), image)
        finally:
            gl.glBindTexture(self.target, 0)
        return codecs.unpack(self.format, memory if in_part or box == whole else memory[box.slices])

    def _check_extent(self, target: int, whole: Box) -> None:
        """glGetTexImage writes as much as GL has, however little room it is given."""
        _, extent = origin_and_extent(self._axes, whole)
        asked = (gl.GL_TEXTURE_WIDTH, gl.GL_TEXTURE_HEIGHT, gl.GL_TEXTURE_DEPTH)[: len(extent)]
        said = [query(gl.glGetTexLevelParameteriv, target, whole.level, each) for each in asked]
        recording.note("answers", *extent)
        if said != extent:
            message = f"OpenGL says that a level of size {extent} has the size {said}"
            raise Mismatch(Cause.WRONG_DESCRIPTOR, message)

    def _write_pixel_buffer(self, box: Box, codes: Array) -> None:
        memory = codecs.pack(self.format, codes)
        with temporary_buffer(gl.GL_PIXEL_UNPACK_BUFFER, memory.nbytes, memory):
            self.upload(box, [(self.target, 0)])

    def _read_pixel_buffer(self, box: Box) -> Array:
        memory = codecs.empty_memory(self.format, box.shape)
        with temporary_buffer(gl.GL_PIXEL_PACK_BUFFER, memory.nbytes):
            self.read_pixels(box, range(0, memory.nbytes, memory[0].nbytes))
            gl.glGetBufferSubData(gl.GL_PIXEL_PACK_BUFFER, 0, memory.nbytes, memory)
        return codecs.unpack(self.format, memory)

    @contextmanager
    def _view_of(self, level: int) -> Iterator["GLTexture"]:
        self.side.require("GL_ARB_texture_view")
        spec, whole = self.spec, self.spec.box(level)
        if spec.mutable:
            raise Unsupported("only an immutable texture has views")
        name, layers = generate(gl.glGenTextures), 1 if spec.target.is_volume else whole.depth
        try:
            stored = internal_format(spec.format)
            gl.glTextureView(name, self.target, self.name, stored, level, 1, 0, layers)
            one_level = Spec(spec.format, spec.target, (whole.width, whole.height, whole.depth))
            view = GLTexture(self.side, one_level, None, name)
            view.ruled_out = self.ruled_out
            view.bind()
            view._make_complete()
            view.unbind()
            yield view
        finally:
            delete(gl.glDeleteTextures, name)

    def _write_view(self, box: Box, values: Array) -> None:
        with self._view_of(box.level) as view:
            view.write("draw", box._replace(level=0), values)

    def _read_view(self, box: Box) -> Array:
        with self._view_of(box.level) as view:
            return view.read("sample", box._replace(level=0))

    def _read_sample(self, box: Box, filtered: bool = False) -> Array:
        base = self.spec.base_level
        if box.level >= base:
            return super()._read_sample(box._replace(level=box.level - base), filtered)
        self._set_base_level(0)  # OpenGL ES has no other way to a level below it.
        try:
            return super()._read_sample(box, filtered)
        finally:
            self._set_base_level(base)

    def _set_base_level(self, level: int) -> None:
        self.bind()
        gl.glTexParameteri(self.target, gl.GL_TEXTURE_BASE_LEVEL, level)
        self.unbind()

    def _read_linear(self, box: Box) -> Array:
        smaller = gl.GL_LINEAR_MIPMAP_NEAREST if self.spec.levels > 1 else gl.GL_LINEAR
        sampler = generate(gl.glGenSamplers)
        try:
            gl.glSamplerParameteri(sampler, gl.GL_TEXTURE_MIN_FILTER, smaller)
            gl.glBindSampler(0, sampler)
            return self._read_sample(box, filtered=True)
        finally:
            delete(gl.glDeleteSamplers, sampler)

    @contextmanager
    def _other_levels_restored(self, level: int) -> Iterator[None]:
        others = [self.spec.box(other) for other in range(self.spec.levels) if other != level]
        saved = [self._read_download(box) for box in others]
        yield
        for box, codes in zip(others, saved, strict=True):
            self._write_upload(box, codes)

    def _generate_mipmaps(self) -> None:
        self.bind()
        try:
            gl.glGenerateMipmap(self.target)
        finally:
            self.unbind()

    def _write_mipmap(self, box: Box, codes: Array) -> None:
        """GL may filter as it likes, so only one colour is sure to arrive from level 0."""
        top = self.spec.box(0)
        with self._other_levels_restored(box.level):
            self._write_upload(top, np.tile(codes[:1, :1, :1], (*top.shape, 1)))
            self._generate_mipmaps()

    def _read_mipmap(self, box: Box) -> Array:
        """The next level, stretched to the size of this one."""
        with self._other_levels_restored(box.level):
            self._generate_mipmaps()
            half = self._read_download(self.spec.box(box.level + 1))
        rows = half.take(np.arange(box.y, box.y + box.height) // 2, axis=1, mode="clip")
        return rows.take(np.arange(box.x, box.x + box.width) // 2, axis=2, mode="clip")

    def _has_sub_image(self) -> bool:
        return self.side.has("GL_ARB_get_texture_sub_image")

    def _delete(self) -> None:
        delete(gl.glDeleteTextures, self.name)


class GLCompressedTexture(GLTexture):
    """A texture whose boxes count blocks."""

    def _learn_stored(self, imported: bool) -> None:
        """The bits that GL reports are those of decoded texels."""

    def _allocate_mutable(self) -> None:
        spec = self.spec
        allocate = getattr(gl, f"glCompressedTexImage{len(self._axes)}D")
        for level in range(spec.levels):
            blocks = spec.box(level)
            _, extent = origin_and_extent(self._axes, spec.in_texels(blocks))
            for target, image in self._images(
                blocks, codecs.empty_memory(self.format, blocks.shape)
            ):
                allocate(
                    target, level, internal_format(self.format), *extent, 0, image.nbytes, None
                )

    def _write_upload(self, box: Box, codes: Array) -> None:
        upload = getattr(gl, f"glCompressedTexSubImage{len(self._axes)}D")
        origin, extent = origin_and_extent(self._axes, self.spec.in_texels(box))
        stored = internal_format(self.format)
        self.bind()
        try:
            for target, image in self._images(box, codecs.pack(self.format, codes)):
                upload(target, box.level, *origin, *extent, stored, image.nbytes, image)
        finally:
            self.unbind()

    def _read_download(self, box: Box) -> Array:
        whole = self.spec.box(box.level)
        memory = codecs.empty_memory(self.format, whole.shape)
        self.bind()
        try:
            for target, image in self._images(whole, memory):
                self._check_extent(target, self.spec.in_texels(whole))
                gl.glGetCompressedTexImage(target, box.level, image)
        finally:
            self.unbind()
        return memory[box.slices]

    def _read_copy(self, box: Box) -> Array:
        """OpenGL ES gives blocks back only as the texels of an integer texture."""
        copy = gl.glCopyImageSubData
        if self.side.version < (3, 2):
            self.side.require("GL_EXT_copy_image")
            copy = gl.glCopyImageSubDataEXT
        words = Spec(in_usual_order(self.format), TARGETS["2d-array"], box.shape[::-1])
        *start, width, height, depth = self.spec.in_texels(box)
        with self._twin(words) as twin:
            copy(
                self.name,
                self.target,
                *start,
                twin.name,
                twin.target,
                0,
                0,
                0,
                0,
                width,
                height,
                depth,
            )
            values: Array = twin.read("sample", words.box())
        return values[..., : len(self.format.channels)]

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        if method == "copy":
            return [np.pad(data, [(0, 0)] * 3 + [(0, 4 - data.shape[-1])])]
        return super().as_read(method, typed, data)
