"""An imported dma-buf in OpenGL: a 2D texture for each plane, or one external texture."""

from contextlib import ExitStack
from dataclasses import replace

from pytest_gpuinterop.apis.gl.calls import delete, generate, gl
from pytest_gpuinterop.apis.gl.guest import GuestContext
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, Shape, Target, in_usual_order
from pytest_gpuinterop.formats.codecs import Array

_EXTERNAL = Target("external", Shape.PLANE, (1, 1, 1), gl="GL_TEXTURE_EXTERNAL_OES")


class _ExternalTexture:
    """A texture of GL_OES_EGL_image_external, which can only be sampled."""

    def __init__(self, side: GuestContext, spec: Spec, image: int) -> None:
        side.gl.require("GL_OES_EGL_image_external_essl3")
        self.spec, self.format = replace(spec, target=_EXTERNAL), FORMATS["rgba8"]
        self.target, self.name = gl.GL_TEXTURE_EXTERNAL_OES, generate(gl.glGenTextures)
        try:
            gl.glBindTexture(self.target, self.name)
            for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
                gl.glTexParameteri(self.target, setting, gl.GL_NEAREST)
            gl.glEGLImageTargetTexture2DOES(self.target, image)
            gl.glBindTexture(self.target, 0)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        delete(gl.glDeleteTextures, self.name)


class PlanesView(View):
    """An image in a guest, as a texture for each plane or as one external texture.

    `textures` is empty if the driver allows only the latter.
    `image` is the EGLImage of the whole, if there is one.
    """

    hides_padding = encoding_is_a_hint = True

    def __init__(
        self, side: GuestContext, spec: Spec, textures: list[GLView], image: int = 0
    ) -> None:
        self.side, self.spec, self.format = side, spec, spec.format
        self._textures, self._image = textures, image
        self._external: _ExternalTexture | None = None

    @property
    def native(self) -> list[int]:
        """The textures' names."""
        with self.side:
            return [each.name for each in self._textures] or [self._as_external().name]

    def plane(self, index: int) -> View:
        return PlanesView(self.side, self.spec.plane(index), self._textures[index : index + 1])

    def _texture(self) -> GLView:
        if not self._textures:
            raise Unsupported("EGL claims it only for an external texture")
        return self._textures[0]

    def _as_external(self) -> _ExternalTexture:
        if not self._image:
            raise Unsupported("only an EGLImage can be an external texture")
        self._external = self._external or _ExternalTexture(self.side, self.spec, self._image)
        return self._external

    def write(self, method: str, box: Box, data: Array) -> None:
        with self.side:
            self._texture().write(method, box, data)

    def read(self, method: str, box: Box) -> Array:
        with self.side:
            if method in ("external", "yuv") or (method == "sample" and not self._textures):
                return self.side.gl.shaders.sample(self._as_external(), box)
            return self._texture().read(method, box)

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        return [data] if typed else self._texture().as_read(method, typed, data)

    def close(self) -> None:
        with self.side, ExitStack() as closing:
            for texture in filter(None, (*self._textures, self._external)):
                closing.callback(texture.close)
            self._external = None


def plain_specs(spec: Spec) -> list[Spec]:
    """Each plane as OpenGL sees it, which is red first however it lies in memory."""
    planes = [spec.plane(n) for n in range(len(spec.format.planes))] or [spec]
    return [Spec(in_usual_order(plane.format), plane.target, plane.size) for plane in planes]
