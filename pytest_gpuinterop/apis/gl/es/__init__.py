"""OpenGL ES, from 3.0 on, and both GLs as importers of a dma-buf. It needs no desktop OpenGL."""

from collections.abc import Callable
from dataclasses import replace

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.gl import (
    CLEAR,
    DOWNLOAD,
    DRAW,
    GL,
    IMAGE_LOAD,
    IMAGE_STORE,
    KEPT_DRAW,
    KEPT_READ,
    KEPT_VERTICES,
    READ_PIXELS,
    RENDERBUFFER_DRAW,
    RENDERBUFFER_READ,
    SAMPLE,
    UPLOAD,
    VERTEX,
    is_in_es,
)
from pytest_gpuinterop.formats import FORMATS, Format, Shape, Target, in_usual_order

BGRA8 = FORMATS["bgra8"]  # Of GL_EXT_texture_format_BGRA8888. Desktop OpenGL has no such storage.
# glReadPixels is sure to take only one type for each kind of format. These are stored as that.
_READ_AS_STORED = ("rgba8", "srgb8_alpha8", "rgb10_a2", "rgba32i", "rgba32ui", "rgba32f")
_IMAGE_FORMATS = (
    *("rgba8", "rgba8_snorm", "rgba16f", "rgba32f", "r32f", "r32i", "r32ui"),
    *(f"rgba{bits}{sign}" for bits in (8, 16, 32) for sign in ("i", "ui")),
)


def _holds(fmt: Format, target: Target) -> bool:
    if target.shape is Shape.LINE or target.gl == "GL_TEXTURE_RECTANGLE" or fmt.legacy:
        return False
    if fmt == BGRA8:
        return target.gl == "GL_TEXTURE_2D"
    return is_in_es(fmt) and GL.holds(fmt, target)


def _only(method: Method, where: Callable[[Format, Target], bool]) -> Method:
    return replace(
        method, applies=lambda fmt, target: where(fmt, target) and method.applies(fmt, target)
    )


def read_as_stored(method: Method) -> Method:
    return _only(method, lambda fmt, target: fmt.name in _READ_AS_STORED)


def _is_image_format(fmt: Format, target: Target) -> bool:
    return fmt.name in _IMAGE_FORMATS


GLES = Api(
    "gles",
    "opengl-es",
    "OpenGL ES",
    writers=(UPLOAD, DRAW, CLEAR, _only(IMAGE_STORE, _is_image_format), KEPT_DRAW),
    readers=(
        _only(DOWNLOAD, lambda fmt, target: not target.is_image),  # ES cannot download a texture.
        SAMPLE,
        read_as_stored(READ_PIXELS),
        _only(IMAGE_LOAD, _is_image_format),
        VERTEX,
        Method("copy", applies=lambda fmt, target: fmt.is_compressed),
        read_as_stored(KEPT_READ),
        KEPT_VERTICES,
    ),
    holds=_holds,
    format_name=lambda fmt: "GL_BGRA8_EXT" if fmt == BGRA8 else fmt.gl if is_in_es(fmt) else None,
    setups=("egl",),
    stateful=True,
    mutable_storage=True,
    package=__name__,
    dialects=GL.dialects,
    libraries=GL.libraries,
)


def _on_each_plane(method: Method) -> Method:
    """A plane is imported as an image of its own."""

    def applies(fmt: Format, target: Target) -> bool:
        formats = [plane.format for plane in fmt.planes] or [fmt]
        return all(method.applies(in_usual_order(each), target) for each in formats)

    return replace(method, applies=applies)


def _as_guest(
    api: Api, writers: tuple[Method, ...], readers: tuple[Method, ...], *more: Method
) -> Api:
    return replace(
        api,
        writers=tuple(map(_on_each_plane, writers)),
        readers=(*map(_on_each_plane, readers), *more),
        holds=lambda fmt, target: fmt.drm is not None,
        stateful=False,
    )


GL_ON_DMA_BUF = _as_guest(
    GL, (UPLOAD, DRAW, CLEAR, RENDERBUFFER_DRAW), (DOWNLOAD, SAMPLE, READ_PIXELS, RENDERBUFFER_READ)
)
# OpenGL ES moves raw texels only with the type of an internal format, and here that is unknown.
GLES_ON_DMA_BUF = _as_guest(
    GLES,
    (DRAW, CLEAR, RENDERBUFFER_DRAW),
    (SAMPLE,),
    replace(SAMPLE, name="external", applies=lambda fmt, target: not fmt.planes, only_shared=True),
    Method(
        "yuv",
        typed=True,
        applies=lambda fmt, target: bool(fmt.planes),
        converts=True,
        only_shared=True,
    ),
)
