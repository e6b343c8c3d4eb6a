"""EGLImage: a GL object seen from another GL or GLES context that shares nothing else with it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.gl import GL, is_in_es
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, View
from pytest_gpuinterop.base.errors import Unavailable, Unsupported, may_decline
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.gl.route import BASE_LEVEL, SWIZZLE, Pair, RegisteringRoute
from pytest_gpuinterop.routes.misuse import expect_error
from pytest_gpuinterop.routes.promises import Promises, SequencedRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.guest import GuestContext, GuestTextures
    from pytest_gpuinterop.apis.gl.side import GLSide
    from pytest_gpuinterop.apis.gl.view import GLView

_FLAT = TARGETS["2d"]
_SOURCES: dict[str | None, tuple[str, int]] = {
    # The extension that allows each source, and its EGL target.
    "GL_TEXTURE_2D": ("EGL_KHR_gl_texture_2D_image", 0x30B1),
    "GL_TEXTURE_3D": ("EGL_KHR_gl_texture_3D_image", 0x30B2),
    "GL_TEXTURE_CUBE_MAP": ("EGL_KHR_gl_texture_cubemap_image", 0x30B3),
    "GL_RENDERBUFFER": ("EGL_KHR_gl_renderbuffer_image", 0x30B9),
}
_LEVEL, _Z_OFFSET, _PRESERVED, _FENCE = 0x30BC, 0x30BD, 0x30D2, 0x30F9
# A texture on an image is not immutable, and its internal format is the driver's choice.
_NEED_SIZED_STORAGE = ("copy", "view")


def _on_flat_textures(api: Api, prefix: str, left_out: Sequence[str]) -> Api:
    """The other context gets 2D textures of any source, and is current only when it works."""

    def flat(method: Method) -> Method:
        def applies(fmt: Format, target: Target) -> bool:
            return (api is GL or is_in_es(fmt)) and method.applies(fmt, _FLAT)

        return replace(method, applies=applies)

    def holds(fmt: Format, target: Target) -> bool:
        return not fmt.is_compressed and (GL.holds(fmt, target) or api.holds(fmt, target))

    writers, readers = (
        tuple(flat(method) for method in methods if method.name not in left_out)
        for methods in (api.writers, api.readers)
    )
    return replace(
        api, prefix=prefix, writers=writers, readers=readers, holds=holds, stateful=False
    )


class _ImagePair(Pair):
    """A GL object, an EGLImage of each of its layers, and the other context's textures on those."""

    peer: "GuestTextures"
    images: list[int]


class EGLImageRoute(RegisteringRoute, SequencedRoute):
    """`egl-image`: GL allocates, and the other context puts a texture on an image of it."""

    name = "egl-image"
    specification = "EGL_KHR_image_base and EGL_KHR_gl_image"
    clause = "the source and each target of an EGLImage are siblings, which share one image"
    peers: ClassVar[tuple[Api, ...]] = (
        _on_flat_textures(GL, "gl2", _NEED_SIZED_STORAGE),
        _on_flat_textures(GLES, "gles", ("image", "clear", "readpixels")),
    )
    targets = ("2d", "2d-mip0", "2d-mip1", "3d", "cube", "renderbuffer")
    variants = (SWIZZLE, BASE_LEVEL)
    syncs = ("finish", "fence")
    outlives_gl_name = True
    scenarios = ("misuse.no-such-texture", "misuse.no-such-level")
    promises = Promises(
        "EGLImage",
        outlives_original=True,
        orphans=True,
        has_views=True,
        views_outlive_handle=True,
        in_any_context=True,
    )
    windows = ("egl",)

    def __init__(self, gl: "GLSide") -> None:
        from pytest_gpuinterop.apis.gl import egl_calls, egl_images

        super().__init__(gl)
        self._egl, self._attributes = egl_calls.egl, egl_calls.attributes
        self._exported: WeakSet[GLView] = WeakSet()
        binding, self._display, _ = gl.context.handles()
        if binding != "egl":
            raise Unavailable(f"EGL images need EGL, not {binding.upper()}", "Use --gpu-window=egl")
        self._extensions = egl_calls.extensions(self._display)
        needs = (["EGL_KHR_image_base"], [_SOURCES[_FLAT.gl][0]], egl_images.TEXTURE_EXTENSIONS)
        for choices in needs:
            if (self._extensions | gl.extensions).isdisjoint(choices):
                lacking = " and ".join(choices)
                raise Unavailable(f"the driver lacks {lacking}", "Use a driver with EGL images")
        self._others = {self.peers[0].prefix: self._other("es" if gl.es else "core", gl.version)}

    def _other(self, profile: str, version: tuple[int, int]) -> "GuestContext":
        from pytest_gpuinterop.apis.gl.egl import EGLContext
        from pytest_gpuinterop.apis.gl.guest import GuestContext

        return GuestContext(self.gl, partial(EGLContext, self._display, version, profile))

    def side(self, peer: str = "") -> "GuestContext":
        if peer == "gles" and peer not in self._others:
            with may_decline("OpenGL ES 3.0"):
                self._others[peer] = self._other("es", (3, 0))
        return self._others[peer or self.peers[0].prefix]

    def drivers(self) -> list[Driver]:
        return [self.gl.driver]

    def _export(self, gl_target: str | None, name: int, level: int, layer: int) -> int:
        extension, source = _SOURCES[gl_target]
        if extension not in self._extensions:
            raise Unsupported(f"EGL lacks {extension}")
        settings = {_PRESERVED: 1} | ({} if gl_target == "GL_RENDERBUFFER" else {_LEVEL: level})
        if gl_target == "GL_TEXTURE_3D":
            settings[_Z_OFFSET] = layer
        else:
            source += layer
        context = self.gl.context.handles().context
        arguments = (self._display, context, source, name, self._attributes(settings))
        return int(self._egl("eglCreateImageKHR", *arguments))

    def _prepare(self, spec: Spec) -> None:
        self.side(spec.peer)

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        """The extensions promise no format. To advertise them is to claim at least `rgba8`."""
        if spec.format != refusals.PLAINEST.format:
            yield from refusals.of_format(spec)
        yield from refusals.of_target(spec)
        yield from refusals.of_level(spec)

    def _register(self, source: "GLView", cleanup: ExitStack) -> Pair:
        spec = source.spec
        # No document says when an object that has had an image stops being its sibling.
        with may_decline("a second EGLImage") if source in self._exported else nullcontext():
            images: list[int] = []
            cleanup.callback(self._destroy, images)
            for layer in range(spec.box().depth):
                images.append(self._export(spec.target.gl, source.name, spec.level, layer))
            textures = self.side(spec.peer).create(spec, images)
        self._exported.add(source)
        cleanup.callback(textures.close)
        pair = _ImagePair(self, source, textures, cleanup.pop_all())
        pair.images = images
        return pair

    def _destroy(self, images: list[int]) -> None:
        while images:
            self._egl("eglDestroyImageKHR", self._display, images.pop())

    def drop_handle(self, shared: _ImagePair) -> None:
        self._destroy(shared.images)

    def drop_view(self, shared: _ImagePair) -> None:
        shared.peer.close()

    def new_view(self, shared: _ImagePair) -> None:
        textures = shared.peer
        textures.layers = textures.side.create(textures.spec, shared.images).layers

    def _end_work(self, sync: str) -> int:
        """Before leaving a context: wait for its work, or give a fence for `_begin_work`."""
        if sync != "fence":
            self.gl.finish()
            return 0
        fence = self._egl("eglCreateSyncKHR", self._display, _FENCE, None)
        self.gl.flush()
        return int(fence)

    def _begin_work(self, fence: int) -> None:
        if fence:
            self._egl("eglWaitSyncKHR", self._display, fence, 0)
            self._egl("eglDestroySyncKHR", self._display, fence)

    def acquired(
        self, resources: Sequence[Any], sync: str = ""
    ) -> AbstractContextManager[Sequence[View]]:
        return self._handed_over(resources, sync, stay=True)

    def lent(self, resources: Sequence[Any], sync: str) -> AbstractContextManager[Sequence[View]]:
        return self._handed_over(resources, sync, stay=False)

    @contextmanager
    def _handed_over(self, resources: Sequence[Any], sync: str, stay: bool) -> Iterator[list[View]]:
        """`stay` keeps the other context current throughout."""
        if sync == "fence" and not {"EGL_KHR_fence_sync", "EGL_KHR_wait_sync"} <= self._extensions:
            raise Unsupported("EGL lacks EGL_KHR_fence_sync or EGL_KHR_wait_sync")
        fence, other = self._end_work(sync), resources[0].peer.side
        with other if stay else nullcontext():
            with other if fence else nullcontext():
                self._begin_work(fence)
            yield [resource.peer for resource in resources]
            with other:
                fence = self._end_work(sync)
        self._begin_work(fence)

    def run_scenario(self, name: str) -> None:
        source = self.gl.create(Spec.default(FORMATS["rgba8"], _FLAT))
        try:
            if name == "misuse.no-such-level":
                with expect_error("sharing a level that does not exist", "EGL_BAD_MATCH"):
                    self._export(_FLAT.gl, source.name, 5, 0)
            else:
                with expect_error("sharing texture 0", "EGL_BAD_PARAMETER"):
                    self._export(_FLAT.gl, 0, 0, 0)
        finally:
            source.close()

    def close(self) -> None:
        for other in self._others.values():
            other.close()


class EGLImageESRoute(EGLImageRoute):
    """`egl-image-es`: the same between two contexts of OpenGL ES."""

    name = "egl-image-es"
    home = GLES
    peers = (_on_flat_textures(GLES, "gles2", ("image",)),)  # Only immutable textures are images.
    lean = True
