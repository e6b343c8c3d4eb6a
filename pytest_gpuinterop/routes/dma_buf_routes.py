"""The three routes over dma-buf, each named after the side that exports, and EGL's misuses."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_gpuinterop.apis.cpu import CPU
from pytest_gpuinterop.apis.dma_buf import IMPLICIT
from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.es import GL_ON_DMA_BUF, GLES_ON_DMA_BUF
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.vulkan import VULKAN_ON_DMA_BUF
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS, Format
from pytest_gpuinterop.routes.base import (
    ENCODING_VARIANTS,
    PLANAR,
    Variant,
    by_other_call,
    sampled_as,
)
from pytest_gpuinterop.routes.dma_buf import DmaBufRoute
from pytest_gpuinterop.routes.misuse import Misuse, misuses

_WRONG_IMPORTS = (
    ("unknown-format", "importing a format that does not exist", "EGL_BAD_MATCH"),
    ("no-pitch", "importing without a pitch", "EGL_BAD_PARAMETER"),
    ("extra-plane", "importing two planes of a format with one", "EGL_BAD_ATTRIBUTE"),
    ("bad-hint", "importing with a colour space that does not exist", "EGL_BAD_ATTRIBUTE"),
)
_LAYOUTS = {
    "offset": {"offset": True},
    "padded": {"pitch": "padded"},
    "tight": {"pitch": "tight"},
    "disjoint": {"disjoint": True},
}
_LAYOUT_FORMATS = ("r8", "rgba8", "rgba16f", *PLANAR)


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


MISUSES = misuses(*(Misuse(*row, partial(_wrong_import, row[0])) for row in _WRONG_IMPORTS))


def _has_chroma_planes(fmt: Format) -> bool:
    return len(fmt.planes) > 1


def _layout_variants(name: str, changes: dict[str, object]) -> tuple[Variant, Variant]:
    plain = Variant(name, ("2d",), changes, formats=_LAYOUT_FORMATS)
    whole = sampled_as(f"yuv-{name}", encoding="bt601-narrow", **changes)
    if name == "disjoint":
        return replace(plain, fits=_has_chroma_planes), replace(whole, fits=_has_chroma_planes)
    return plain, whole


class DmaBufCPURoute(DmaBufRoute):
    """`dmabuf-cpu`: linear memory that the CPU lays out and fills."""

    name = "dmabuf-cpu"
    home = CPU
    peers = (GLES_ON_DMA_BUF, GL_ON_DMA_BUF, VULKAN_ON_DMA_BUF)
    variants = (
        *ENCODING_VARIANTS,
        by_other_call("2d"),
        *(each for item in _LAYOUTS.items() for each in _layout_variants(*item)),  # type: ignore[arg-type]
        Variant("odd", ("2d",), formats=PLANAR, fits=_has_chroma_planes),
    )
    scenarios = MISUSES


class DmaBufVKRoute(DmaBufRoute):
    """`dmabuf-vk`: Vulkan exports with each modifier that the importer lists too."""

    name = "dmabuf-vk"
    home = VULKAN_ON_DMA_BUF
    peers = (GLES_ON_DMA_BUF, GL_ON_DMA_BUF, replace(VULKAN_ON_DMA_BUF, prefix="vk2"), CPU)


class DmaBufGLRoute(DmaBufRoute):
    """`dmabuf-gl`: OpenGL exports a texture, with the format and the modifier that it chose."""

    name = "dmabuf-gl"
    home = GL
    peers = (GLES_ON_DMA_BUF, VULKAN_ON_DMA_BUF, CPU)
    variants = (DmaBufRoute.variants[0], by_other_call("2d"))
    setups = ("egl",)
    remedy = (
        "An export needs the GPU's DRM node: give this user or container access to /dev/dri, "
        "and for NVIDIA load nvidia-drm"
    )
