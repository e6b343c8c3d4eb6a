"""OpenGL as its own peer: a second context puts textures on EGLImages of the first one's."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from weakref import WeakSet

from pytest_gpuinterop.apis.gl.egl import EGLContext
from pytest_gpuinterop.apis.gl.egl_calls import attributes, egl, extensions
from pytest_gpuinterop.apis.gl.guest import TEXTURE_EXTENSIONS, GuestContext, GuestTextures
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.registering import Registrar
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import Unavailable, Unsupported, may_decline

_SOURCES: dict[str | None, tuple[str, int]] = {
    # The extension that allows each source, and its EGL target.
    "GL_TEXTURE_2D": ("EGL_KHR_gl_texture_2D_image", 0x30B1),
    "GL_TEXTURE_3D": ("EGL_KHR_gl_texture_3D_image", 0x30B2),
    "GL_TEXTURE_CUBE_MAP": ("EGL_KHR_gl_texture_cubemap_image", 0x30B3),
    "GL_RENDERBUFFER": ("EGL_KHR_gl_renderbuffer_image", 0x30B9),
}
_LEVEL, _Z_OFFSET, _PRESERVED, _FENCE = 0x30BC, 0x30BD, 0x30D2, 0x30F9
_FLUSH, _FOR_EVER = 1, 2**64 - 1


class ImageRegistrar(Registrar):
    """The other contexts: one like the home's, and for the peer "gles" one of OpenGL ES."""

    side: GuestContext

    def __init__(self, home: GLSide) -> None:
        self._home = home
        self._exported: WeakSet[GLView] = WeakSet()
        binding, self._display, _ = home.context.handles()
        if binding != "egl":
            raise Unavailable(f"EGL images need EGL, not {binding.upper()}", "Use --gpu-window=egl")
        self._extensions = extensions(self._display)
        for choices in (["EGL_KHR_image_base"], [_SOURCES["GL_TEXTURE_2D"][0]], TEXTURE_EXTENSIONS):
            if (self._extensions | home.extensions).isdisjoint(choices):
                lacking = " and ".join(choices)
                raise Unavailable(f"the driver lacks {lacking}", "Use a driver with EGL images")
        self.side = self._open("es" if home.es else "core", home.version)
        self._es: GuestContext | None = None

    def _open(self, profile: str, version: tuple[int, int]) -> GuestContext:
        return GuestContext(self._home, partial(EGLContext, self._display, version, profile))

    def side_of(self, peer: str) -> GuestContext:
        if peer != "gles":
            return self.side
        if not self._es:
            with may_decline("OpenGL ES 3.0"):
                self._es = self._open("es", (3, 0))
        return self._es

    def prepare(self, spec: Spec) -> None:
        self.side_of(spec.peer)

    def register(self, source: GLView, cleanup: ExitStack) -> GuestTextures:
        spec = source.spec
        # No document says when an object that has had an image stops being its sibling.
        with may_decline("a second EGLImage") if source in self._exported else nullcontext():
            images: list[int] = []
            cleanup.callback(self.destroy, images)
            for layer in range(spec.box().depth):
                images.append(self.export(spec.target.gl, source.name, spec.level, layer))
            textures = self.side_of(spec.peer).create(spec, images)
        self._exported.add(source)
        textures.images = images
        cleanup.callback(textures.close)
        return textures

    def export(
        self, gl_target: str | None, name: int, level: int, layer: int, owner: GLSide | None = None
    ) -> int:
        extension, source = _SOURCES[gl_target]
        if extension not in self._extensions:
            raise Unsupported(f"EGL lacks {extension}")
        settings = {_PRESERVED: 1} | ({} if gl_target == "GL_RENDERBUFFER" else {_LEVEL: level})
        if gl_target == "GL_TEXTURE_3D":
            settings[_Z_OFFSET] = layer
        else:
            source += layer
        context = (owner or self._home).context.handles().context
        arguments = (self._display, context, source, name, attributes(settings))
        return int(egl("eglCreateImageKHR", *arguments))

    def destroy(self, images: list[int]) -> None:
        while images:
            egl("eglDestroyImageKHR", self._display, images.pop())

    @contextmanager
    def acquired(
        self, views: Sequence[GuestTextures], sync: str, stay: bool = True
    ) -> Iterator[Sequence[GuestTextures]]:
        """`stay` keeps the other context current throughout."""
        if "fence" in sync and not {"EGL_KHR_fence_sync", "EGL_KHR_wait_sync"} <= self._extensions:
            raise Unsupported("EGL lacks EGL_KHR_fence_sync or EGL_KHR_wait_sync")
        outward, back, other = self._end_work(sync), 0, views[0].side
        try:
            with other if stay else nullcontext():
                with other if outward else nullcontext():
                    self._begin_work(outward)
                try:
                    yield views
                finally:
                    with other:
                        back = self._end_work(sync)
        finally:
            self._begin_work(back)

    def _end_work(self, sync: str) -> int:
        """Before leaving a context: wait for its work, or give a fence for `_begin_work`."""
        if sync not in ("fence", "client-fence"):
            self._home.finish()
            return 0
        fence = egl("eglCreateSyncKHR", self._display, _FENCE, None)
        if sync == "fence":
            self._home.flush()
            return int(fence)
        egl("eglClientWaitSyncKHR", self._display, fence, _FLUSH, _FOR_EVER)
        egl("eglDestroySyncKHR", self._display, fence)
        return 0

    def _begin_work(self, fence: int) -> None:
        if fence:
            egl("eglWaitSyncKHR", self._display, fence, 0)
            egl("eglDestroySyncKHR", self._display, fence)

    def close(self) -> None:
        self.side.close()
        if self._es:
            self._es.close()
