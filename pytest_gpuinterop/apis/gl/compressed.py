"""Compressed textures, whose blocks are moved as they are and never decoded."""

import numpy as np

from pytest_gpuinterop.apis.gl.calls import gl, internal_format
from pytest_gpuinterop.apis.gl.texture import GLTexture, origin_and_extent
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.formats import TARGETS, codecs, in_usual_order
from pytest_gpuinterop.formats.codecs import Array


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
