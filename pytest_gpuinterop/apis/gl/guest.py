"""OpenGL as a route's peer: a context that takes turns with the home, and its textures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.context import Context, current, release
from pytest_gpuinterop.apis.gl.device import GLDevice
from pytest_gpuinterop.apis.gl.existing import ForeignContext, ForeignSide, warn_of_pending_error
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.state import neutral
from pytest_gpuinterop.apis.gl.view import GLView, Storage
from pytest_gpuinterop.apis.resource import OTHER_CALL, Box, Spec
from pytest_gpuinterop.apis.side import ForwardingSide, ForwardingView, Side, View
from pytest_gpuinterop.base.errors import Unsupported, may_decline
from pytest_gpuinterop.formats import TARGETS, Format
from pytest_gpuinterop.formats.codecs import Array

ON_RENDERBUFFER = {"renderbuffer": ("draw", "readpixels")}  # How that method writes and reads.
# What makes an application's OpenGL ES context current, to import dma-bufs in place of a new one.
OWN_ES_CONTEXT: ContextVar[Callable[[], Context] | None] = ContextVar("own ES", default=None)
TEXTURE_EXTENSIONS = ("GL_OES_EGL_image", "GL_EXT_EGL_image_storage")


def texture_storage(side: GLDevice, image: int, other_call: bool = False) -> Storage:
    if side.has("GL_OES_EGL_image") and not other_call:
        return lambda target, name: gl.glEGLImageTargetTexture2DOES(target, image)
    side.require("GL_EXT_EGL_image_storage")
    if side.has("GL_ARB_direct_state_access"):
        return lambda target, name: gl.glEGLImageTargetTextureStorageEXT(name, image, None)
    return lambda target, name: gl.glEGLImageTargetTexStorageEXT(target, image, None)


def renderbuffer_on_image(side: GLSide, flat: Spec, image: int) -> "closing[GLView]":
    """The extension lets a driver decline any."""
    if not image:
        raise Unsupported("there is no EGLImage to put a renderbuffer on")
    side.require("GL_OES_EGL_image")
    with may_decline("a renderbuffer on this EGLImage"):
        view = side.create(
            replace(flat, target=TARGETS["renderbuffer"]),
            lambda target, _: gl.glEGLImageTargetRenderbufferStorageOES(target, image),
        )
    view.renders_as_others = False
    return closing(view)


class TextureNames(list[int]):
    """The name of each plane's, layer's or face's texture, and the `target` to bind them to."""

    def __init__(self, textures: Sequence[Any]) -> None:
        super().__init__(texture.name for texture in textures)
        self.target: int = textures[0].target


@lru_cache(maxsize=4)
def _flat_spec(fmt: Format, width: int, height: int) -> Spec:
    return Spec(fmt, TARGETS["2d"], (width, height, 1))


def _flat(box: Box) -> Box:
    return Box(0, box.x, box.y, 0, box.width, box.height, 1)


class GuestTextures(View):
    """One 2D texture in the other context for each layer or face."""

    images: Sequence[int] = ()  # The EGLImages under them, if they are shared.

    def __init__(self, side: "GuestContext", spec: Spec, layers: list[GLView]) -> None:
        self.side, self.spec, self.layers = side, spec, layers

    @property
    def format(self) -> Format:  # type: ignore[override]
        return self.layers[0].format

    @property
    def native(self) -> TextureNames:
        return TextureNames(self.layers)

    def write(self, method: str, box: Box, data: Array) -> None:
        flat = _flat(box)
        with self.side:
            for n in range(box.depth):
                with self._layer(box.z + n, method) as layer:
                    layer.write(ON_RENDERBUFFER.get(method, (method,))[0], flat, data[n : n + 1])

    def read(self, method: str, box: Box) -> Array:
        flat, parts = _flat(box), []
        with self.side:
            for n in range(box.depth):
                with self._layer(box.z + n, method) as layer:
                    parts.append(layer.read(ON_RENDERBUFFER.get(method, (method,))[-1], flat))
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def start_read(self, method: str, box: Box) -> Callable[[], Array]:
        with self.side:
            started = [
                it.start_read(method, _flat(box)) for it in self.layers[box.z :][: box.depth]
            ]
        return self.side.later(lambda: np.concatenate([collect() for collect in started]))

    def _layer(self, number: int, method: str) -> AbstractContextManager[GLView]:
        if method not in ON_RENDERBUFFER:
            return nullcontext(self.layers[number])
        image = self.images[number] if self.images else 0
        return renderbuffer_on_image(self.side.gl, self.layers[number].spec, image)

    def respecify(self, images: Sequence[int] = ()) -> None:
        """Put the same names on other images, or give them storage of their own."""
        with self.side:
            for n, layer in enumerate(self.layers):
                storage = texture_storage(self.side.gl, images[n]) if images else None
                layer.respecify(replace(layer.spec, mutable=not images), storage)

    def close(self) -> None:
        with self.side:
            for layer in self.layers:
                layer.close()


class GuestView(ForwardingView):
    """An object of a guest, whose context is current for each call."""

    def __init__(self, side: "Guest", view: GLView) -> None:
        self.side, self.view, self.spec, self.format = side, view, view.spec, view.format

    @property
    def native(self) -> int:
        return self.view.name

    def _forward(self, method: str, *arguments: object) -> Any:
        with self.side:
            return getattr(self.view, method)(*arguments)

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        return self.view.as_read(method, typed, data)  # It needs no context.


class Guest(ForwardingSide):
    """A context that shares no names with any other, and is current only in a `with` block.

    Afterwards `home` is current again if it is OpenGL, or else whichever context was before.
    """

    def __init__(self, home: Side, open_context: Callable[[], Context]) -> None:
        self._home, self._depth = home, 0
        self._step_in()
        try:
            context = open_context()
            self.gl = (ForeignSide if isinstance(context, ForeignContext) else GLSide)(context)
        finally:
            self._step_out()
        self.driver = self.gl.driver

    def _step_in(self) -> None:
        self._displaced = None if isinstance(self._home, GLSide) else current()
        if self._displaced:
            release()

    def _step_out(self) -> None:
        if isinstance(self._home, GLSide):
            self._home.context.make_current()
        elif self._displaced:
            self._displaced.restore()
        elif hasattr(self, "gl"):
            self.gl.context.leave_thread()

    def __enter__(self) -> None:
        if not self._depth:
            self._step_in()
            self.gl.context.make_current()
        self._depth += 1

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._step_out()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        with self:
            self.gl.context.make_current()
            warn_of_pending_error()
            with neutral():
                yield

    def later(self, collect: Callable[[], Array]) -> Callable[[], Array]:
        def in_its_context() -> Array:
            with self:
                return collect()

        return in_its_context

    def create(self, spec: Spec) -> View:
        with self:
            return GuestView(self, self.gl.create(spec))

    def _forward(self, method: str, *arguments: object) -> Any:
        with self:
            return getattr(self.gl, method)(*arguments)


class GuestContext(Guest):
    """A guest that has a 2D texture for each layer or face, as it gets them from EGL."""

    def create(self, spec: Spec, images: Sequence[int] = ()) -> GuestTextures:
        """Textures on the given EGL images, or with storage of their own."""
        box = spec.box()
        flat = _flat_spec(spec.format, box.width, box.height)
        with self, ExitStack() as on_failure:
            textures = GuestTextures(self, spec, [])
            on_failure.callback(textures.close)
            for n in range(box.depth):
                other_call = spec.variant == OTHER_CALL
                storage = texture_storage(self.gl, images[n], other_call) if images else None
                textures.layers.append(self.gl.create(flat, storage))
            on_failure.pop_all()
        return textures
