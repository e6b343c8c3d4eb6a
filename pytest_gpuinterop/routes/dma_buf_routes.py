"""The three routes over dma-buf, each named after the side that exports."""

from dataclasses import replace

from pytest_gpuinterop.apis.cpu import CPU
from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.on_dma_buf import GL_ON_DMA_BUF, GLES_ON_DMA_BUF
from pytest_gpuinterop.apis.vulkan import VULKAN_ON_DMA_BUF
from pytest_gpuinterop.formats import Format
from pytest_gpuinterop.routes.base import Variant
from pytest_gpuinterop.routes.dma_buf import DmaBufRoute
from pytest_gpuinterop.routes.gl.dma_buf_misuse import MISUSES
from pytest_gpuinterop.routes.yuv import ENCODING_VARIANTS, PLANAR, sampled_as

_LAYOUTS = {
    "offset": {"offset": True},
    "padded": {"pitch": "padded"},
    "tight": {"pitch": "tight"},
    "disjoint": {"disjoint": True},
}
_LAYOUT_FORMATS = ("r8", "rgba8", "rgba16f", *PLANAR)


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
    variants = DmaBufRoute.variants[:1]
    setups = ("egl",)
    remedy = (
        "An export needs the GPU's DRM node: give this user or container access to /dev/dri, "
        "and for NVIDIA load nvidia-drm"
    )
