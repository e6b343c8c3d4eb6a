"""OpenGL's half of a dma-buf route, through EGL, and the textures that it puts on an import."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.apis.dma_buf import (
    IMPLICIT,
    LINEAR,
    DmaBuf,
    DmaBufExporter,
    DmaBufHalf,
    DmaBufImporter,
)
from pytest_gpuinterop.apis.gl.calls import delete, generate, gl
from pytest_gpuinterop.apis.gl.context import ES
from pytest_gpuinterop.apis.gl.dma_buf_calls import Display, description
from pytest_gpuinterop.apis.gl.guest import (
    ON_RENDERBUFFER,
    OWN_ES_CONTEXT,
    GuestContext,
    TextureNames,
    renderbuffer_on_image,
    texture_storage,
)
from pytest_gpuinterop.apis.gl.opening import open_context
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.resource import OTHER_CALL, Box, Spec
from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS, Format, Shape, Target, in_usual_order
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
    def native(self) -> TextureNames:
        with self.side.set_aside():
            return TextureNames(self._textures or [self._as_external()])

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
            if method not in ON_RENDERBUFFER:
                self._texture().write(method, box, data)
                return
            with renderbuffer_on_image(self.side.gl, self._texture().spec, self._image) as view:
                view.write(ON_RENDERBUFFER[method][0], box, data)

    def read(self, method: str, box: Box) -> Array:
        with self.side:
            if method in ("external", "yuv") or (method == "sample" and not self._textures):
                return self.side.gl.shaders.sample(self._as_external(), box)
            if method not in ON_RENDERBUFFER:
                return self._texture().read(method, box)
            with renderbuffer_on_image(self.side.gl, self._texture().spec, self._image) as view:
                return view.read(ON_RENDERBUFFER[method][1], box)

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


class _GLHalf(DmaBufHalf[View]):
    """What exporting and importing have in common."""

    is_implicit = True

    def _use(self, side: GLSide, *needed: str) -> None:
        binding, display, _ = side.context.handles()
        if binding != "egl":
            raise Unavailable(f"dma-bufs need EGL, not {binding.upper()}", "Use --gpu-window=egl")
        self.display, self.emulated = Display(display), side.emulated
        for name in (name for name in needed if name not in self.display.extensions):
            raise Unavailable(
                f"EGL on {side.driver.device} lacks {name}",
                "Use a Linux driver that has it. llvmpipe needs Mesa 25 and /dev/udmabuf",
            )
        self.has_fences = self.display.extensions >= {
            "EGL_ANDROID_native_fence_sync",
            "EGL_KHR_wait_sync",
        }

    def release(self, views: Sequence[View]) -> None:
        with self.working():
            gl.glFlush()

    def acquire(self, views: Sequence[View]) -> None:
        """OpenGL has no owners."""

    def new_fence(self) -> int:
        with self.working():
            return self.display.new_fence()

    def wait_for(self, fence: int) -> None:
        with self.working():
            self.display.wait_for(fence)


class GLDmaBufExporter(_GLHalf, DmaBufExporter[View]):
    """An ordinary texture, exported as the driver has laid it out."""

    side: GLSide
    takes_modifier = False

    def __init__(self, side: GLSide) -> None:
        self.side = side
        self._use(side, "EGL_MESA_image_dma_buf_export", "EGL_KHR_gl_texture_2D_image")
        self._choices: dict[tuple[Format, tuple[int, ...]], list[int]] = {}

    @recording.step("left_out")
    def exports(self, spec: Spec) -> Sequence[int]:
        """Only an export tells. If that fails, so will the case's own."""
        key = (spec.format, spec.size)
        if key not in self._choices:
            self._choices[key] = []
            with suppress(Refused, Mismatch, Unsupported), ExitStack() as cleanup:
                view = cleanup.enter_context(closing(self.make(spec)))
                self._choices[key] = [self.export(view, cleanup).modifier]
        return self._choices[key]

    def make(self, spec: Spec) -> GLView:
        return self.side.create(spec)

    def export(self, view: View, cleanup: ExitStack) -> DmaBuf:
        assert isinstance(view, GLView)
        exported = self.display.export(self.side.context.handles().context, view.name, cleanup)
        stored = view.format
        # Three channels may be kept in a format that has a fourth.
        if (
            exported.format.bits[: len(stored.bits)] != stored.bits
            or exported.format.kind is not stored.kind
        ):
            raise Mismatch(
                Cause.WRONG_DESCRIPTOR, f"a texture of {stored} is exported as {exported.format}"
            )
        if exported.format.channels != stored.channels:
            raise Unsupported(
                f"OpenGL exports {stored} as {exported.format}, whose alpha is undefined"
            )
        return exported


class _PlanarGuest(GuestContext):
    """A guest whose objects have planes, shared or not."""

    def create(self, spec: Spec, images: Sequence[int] = ()) -> PlanesView:  # type: ignore[override]
        textures: list[GLView] = []
        with self, ExitStack() as on_failure:
            for n, plane in enumerate(plain_specs(spec)):
                other_call = spec.variant == OTHER_CALL
                storage = texture_storage(self.gl, images[n], other_call) if images else None
                textures.append(on_failure.enter_context(closing(self.gl.create(plane, storage))))
                textures[-1].renders_as_others = not images  # Only sampling is claimed.
                if textures[-1].format.bits != plane.format.bits:
                    said = f"OpenGL has {textures[-1].format.bits} bits for {plane.format}"
                    raise Mismatch(Cause.WRONG_DESCRIPTOR, said) if images else Unsupported(said)
            on_failure.pop_all()
        return PlanesView(self, spec, textures, 0 if spec.format.planes else next(iter(images), 0))


class GLDmaBufImporter(_GLHalf, DmaBufImporter[View]):
    """A context of its own, which is current only while it works."""

    side: _PlanarGuest
    profile = "core"

    def __init__(self, device: str, home: Side) -> None:
        self._own = OWN_ES_CONTEXT.get() if self.profile == ES else None
        new = partial(open_context, Opening("egl", device, profile=self.profile))
        self.side = _PlanarGuest(home, self._own or new)
        self._knows_implicit = (
            isinstance(home, GLSide) and home.driver.device == self.side.driver.device
        )
        with ExitStack() as undo:
            undo.callback(self.side.close)
            self._use(
                self.side.gl,
                "EGL_EXT_image_dma_buf_import",
                "EGL_EXT_image_dma_buf_import_modifiers",
            )
            undo.pop_all()

    def working(self) -> AbstractContextManager[None]:
        return self.side

    def _listed(self, fmt: Format) -> dict[int, bool]:
        listed = self.display.modifiers(fmt)
        usable = {
            each: external for each, external in listed.items() if self.side.gl.es or not external
        }
        return usable | ({IMPLICIT: False} if self._knows_implicit else {})

    def imports(self, spec: Spec) -> Sequence[int]:
        if spec.encoding or not spec.format.planes:
            return list(self._listed(spec.format))
        # Only of the linear layout is it known that a plane is an image of its own.
        each_plane = (
            self._listed(plane.format).get(LINEAR) is False for plane in spec.format.planes
        )
        return [LINEAR] if all(each_plane) else []

    def _image(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> int:
        return self.display.new_image(description(spec, source), cleanup)

    def adopt(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> PlanesView:
        with self.side.set_aside() if self._own else nullcontext():
            return self._adopt(spec, source, cleanup)

    def _adopt(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> PlanesView:
        if spec.encoding or (not spec.format.planes and self._listed(spec.format)[source.modifier]):
            view = PlanesView(self.side, spec, [], self._image(spec, source, cleanup))
        elif not spec.format.planes:
            view = self.side.create(spec, [self._image(spec, source, cleanup)])
        else:
            planes = [(spec.plane(n), memory) for n, memory in enumerate(source.planes)]
            images = [
                self._image(it, DmaBuf(it.format, LINEAR, [at]), cleanup) for it, at in planes
            ]
            view = self.side.create(spec, images)
        return cleanup.enter_context(closing(view))


EXPORTER, IMPORTER = GLDmaBufExporter, GLDmaBufImporter
