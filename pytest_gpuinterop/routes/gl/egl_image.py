"""EGLImage: a GL object seen from another GL or GLES context that shares nothing else with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.gl import GL, RENDERBUFFER_DRAW, RENDERBUFFER_READ, is_in_es
from pytest_gpuinterop.apis.gl.es import GLES, read_as_stored
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, Side, View
from pytest_gpuinterop.formats import TARGETS, Format, Target
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.base import Promises, by_other_call
from pytest_gpuinterop.routes.gl.route import BASE_LEVEL, SWIZZLE
from pytest_gpuinterop.routes.misuse import Misuse, misuses
from pytest_gpuinterop.routes.registering import RegisteringRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.guest import GuestTextures
    from pytest_gpuinterop.apis.gl.registering import ImageRegistrar
    from pytest_gpuinterop.apis.gl.side import GLSide

_FLAT = TARGETS["2d"]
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

    reader = RENDERBUFFER_READ if api is GL else read_as_stored(RENDERBUFFER_READ)
    writers, readers = (
        tuple(flat(method) for method in methods if method.name not in left_out)
        for methods in ((*api.writers, RENDERBUFFER_DRAW), (*api.readers, reader))
    )
    return replace(
        api, prefix=prefix, writers=writers, readers=readers, holds=holds, stateful=False
    )


def _exporting(route: "EGLImageRoute", cleanup: ExitStack) -> Callable[..., object]:
    """The call that makes an image of a new texture, with arguments that a misuse can replace."""
    source = cleanup.enter_context(closing(route.home_side.create(refusals.PLAINEST)))
    return partial(route.registrar.export, _FLAT.gl, name=source.name, level=0, layer=0)


# fmt: off
_MISUSES = misuses(
    Misuse("no-such-texture", "sharing texture 0", "EGL_BAD_PARAMETER",
           _exporting, lambda export: export(name=0)),
    Misuse("no-such-level", "sharing a level that does not exist", "EGL_BAD_MATCH",
           _exporting, lambda export: export(level=5)),
)
# fmt: on


class EGLImageRoute(RegisteringRoute):
    """`egl-image`: GL allocates, and the other context puts a texture on an image of it."""

    name = "egl-image"
    specification = "EGL_KHR_image_base and EGL_KHR_gl_image"
    clause = "the source and each target of an EGLImage are siblings, which share one image"
    home = GL
    setups = ("egl",)
    peers: ClassVar[tuple[Api, ...]] = (
        _on_flat_textures(GL, "gl2", _NEED_SIZED_STORAGE),
        _on_flat_textures(GLES, "gles", ("image", "clear", "readpixels")),
    )
    targets = ("2d", "2d-mip0", "2d-mip1", "3d", "cube", "renderbuffer")
    variants = (SWIZZLE, BASE_LEVEL, by_other_call("2d", "renderbuffer"))
    syncs = ("finish", "fence", "client-fence")
    outlives_home = True
    scenarios = _MISUSES
    promises = Promises(
        "EGLImage",
        orphans=True,
        has_views=True,
        views_outlive_handle=True,
        in_any_context=True,
        moves_views=True,
        cleans_up=True,
        outlives_owner=True,
        homes_at_once=True,
    )
    home_side: "GLSide"
    registrar: "ImageRegistrar"

    def open_registrar(self, apart: bool) -> "ImageRegistrar":
        from pytest_gpuinterop.apis.gl.registering import ImageRegistrar

        return ImageRegistrar(self.home_side)

    def side(self, peer: str = "") -> Side:
        return self.registrar.side_of(peer)

    def drivers(self) -> list[Driver]:
        return [self.home_side.driver]

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        """The extensions promise no format. To advertise them is to claim at least `rgba8`."""
        if spec.format != refusals.PLAINEST.format:
            yield from refusals.of_format(spec)
        yield from refusals.of_target(spec)
        yield from refusals.of_level(spec)

    def drop_handle(self, shared: Any) -> None:
        self.registrar.destroy(shared.peer.images)

    def drop_view(self, shared: Any) -> None:
        shared.peer.close()

    def new_view(self, shared: Any) -> None:
        textures = shared.peer
        textures.layers = textures.side.create(textures.spec, textures.images).layers

    def move_view(self, old: Any, new: Any) -> None:
        old.peer.respecify(new.peer.images)
        old.peer.layers, new.peer.layers = new.peer.layers, old.peer.layers

    def orphan_view(self, shared: Any) -> View:
        textures: GuestTextures = shared.peer
        textures.respecify()
        return textures

    def abandon(self, shared: Any) -> None:
        self.close()
        self.drop_handle(shared)  # It is the display's.

    def from_lost_owner(self, spec: Spec, fill: Callable[[View], None], cleanup: ExitStack) -> View:
        with closing(self.another()) as other:
            owner: Any = other.side()
            with owner:
                fill(source := owner.gl.create(spec))
                owner.gl.finish()
                with self.judging_refusals(spec):
                    images = [self.registrar.export(spec.target.gl, source.name, 0, 0, owner.gl)]
            cleanup.callback(self.registrar.destroy, images)
            textures = self.registrar.side_of(spec.peer).create(spec, images)
            return cleanup.enter_context(closing(textures))

    def lent(self, resources: Sequence[Any], sync: str) -> AbstractContextManager[Sequence[View]]:
        return self.registrar.acquired([pair.peer for pair in resources], sync, stay=False)

    def close(self) -> None:
        self.registrar.close()


class EGLImageESRoute(EGLImageRoute):
    """`egl-image-es`: the same between two contexts of OpenGL ES."""

    name = "egl-image-es"
    home = GLES
    peers = (_on_flat_textures(GLES, "gles2", ("image",)),)  # Only immutable textures are images.
    lean = True
