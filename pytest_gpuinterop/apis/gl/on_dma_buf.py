"""OpenGL and OpenGL ES as importers of a dma-buf, where the driver chooses the internal format."""

from dataclasses import replace

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.gl import CLEAR, DOWNLOAD, DRAW, GL, READ_PIXELS, SAMPLE, UPLOAD
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.formats import Format, Target, in_usual_order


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


GL_ON_DMA_BUF = _as_guest(GL, (UPLOAD, DRAW, CLEAR), (DOWNLOAD, SAMPLE, READ_PIXELS))
# OpenGL ES moves raw texels only with the type of an internal format, and here that is unknown.
GLES_ON_DMA_BUF = _as_guest(
    GLES,
    (DRAW, CLEAR),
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
