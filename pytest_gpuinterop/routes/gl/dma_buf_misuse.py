"""The errors that EGL_EXT_image_dma_buf_import promises for a wrong description."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from pytest_gpuinterop.apis.dma_buf import IMPLICIT
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS
from pytest_gpuinterop.routes.dma_buf import DmaBufRoute
from pytest_gpuinterop.routes.misuse import Misuse, misuses


def _wrong_import(name: str, route: DmaBufRoute, cleanup: ExitStack) -> Callable[[], object]:
    importer: Any = route.importer("gles")
    from pytest_gpuinterop.apis.gl import dma_buf_calls as calls

    fmt, encoding = ("nv12", "bt601-narrow") if name == "bad-hint" else ("rgba8", "")
    spec = Spec(ALL_FORMATS[fmt], TARGETS["2d"], (64, 32, 1), peer="gles", encoding=encoding)
    source = route.exporter.export(cleanup.enter_context(closing(route.make(spec))), cleanup)
    # With a modifier, a further plane would have a meaning.
    settings = calls.description(spec, source._replace(modifier=IMPLICIT))
    first, second = calls.PLANES[:2]
    if name == "no-pitch":
        del settings[first[2]]
    elif name == "extra-plane":
        settings |= {new: settings[old] for old, new in zip(first[:3], second, strict=False)}
    else:
        settings[calls.FOURCC if name == "unknown-format" else calls.MATRIX] = 1
    return partial(importer.display.new_image, settings, cleanup)


_ROWS = (
    ("unknown-format", "importing a format that does not exist", "EGL_BAD_MATCH"),
    ("no-pitch", "importing without a pitch", "EGL_BAD_PARAMETER"),
    ("extra-plane", "importing two planes of a format with one", "EGL_BAD_ATTRIBUTE"),
    ("bad-hint", "importing with a colour space that does not exist", "EGL_BAD_ATTRIBUTE"),
)
MISUSES = misuses(*(Misuse(*row, partial(_wrong_import, row[0])) for row in _ROWS))
