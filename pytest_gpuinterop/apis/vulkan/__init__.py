"""The Vulkan side."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_gpuinterop.apis.api import Api, Handles, Method, holds_separate_texels, holds_vectors
from pytest_gpuinterop.apis.windows import IS_WINDOWS, system_library
from pytest_gpuinterop.formats import Format, Kind, Shape, Target
from pytest_gpuinterop.oracle.rule import Tolerance


def _holds(fmt: Format, target: Target) -> bool:
    if fmt.vk is None or fmt.has_padding or target.is_renderbuffer:
        return False
    if fmt.planes:
        return target.name == "2d"
    if fmt.is_compressed:
        return target.shape in (Shape.PLANE, Shape.CUBE) and target.samples == 1
    return holds_separate_texels(fmt, target)


def _single_sample(fmt: Format, target: Target) -> bool:
    return target.samples == 1


def _blits(fmt: Format, target: Target) -> bool:
    # A depth image can be blitted only to its own format, which would convert nothing.
    return target.is_image and target.samples == 1 and not (fmt.is_depth or fmt.planes)


def _samples(fmt: Format, target: Target) -> bool:
    return not (target.is_buffer or fmt.planes)


def _stores(fmt: Format, target: Target) -> bool:
    """Whether SPIR-V has such an image format. For others a shader's write is not promised."""
    if (
        target.is_buffer
        or fmt.is_depth
        or fmt.planes
        or fmt.kind in (Kind.SRGB, Kind.SHARED_EXPONENT)
    ):
        return False
    if fmt.packing:
        return fmt.packing.word_bits == 32 and fmt.packing.shifts[0] == 0
    return fmt.channels != "rgb" and not fmt.order


def _through_float32(fmt: Format) -> Tolerance:
    """A float32 near 1 cannot tell neighbouring codes of 24 bits apart."""
    return Tolerance(codes=fmt.bits[0] == 24)


def _from_float(fmt: Format) -> Tolerance:
    """Vulkan may store either of the two closest codes ("Fixed-Point Data Conversions")."""
    return Tolerance(codes=1) + _through_float32(fmt)


def _to_float(fmt: Format) -> Tolerance:
    """Vulkan gives a formula and no bound, so the value must be nearest to its own code."""
    return Tolerance(codes=0.5) + _through_float32(fmt)


class VulkanHandles(Handles):
    """Vulkan, as handles of the `vulkan` package. Submit your work to `queue`."""

    @property
    def instance(self) -> Any:
        return self.side.instance.handle

    @property
    def physical_device(self) -> Any:
        return self.side.device.physical.handle

    @property
    def device(self) -> Any:
        return self.side.device.handle

    @property
    def queue(self) -> Any:
        return self.side.queue.handle

    @property
    def queue_family(self) -> int:
        return int(self.side.device.family)


def _libraries(uses: Callable[..., bool]) -> str:
    if not uses("VK"):
        return ""
    return system_library("vulkan-1") if IS_WINDOWS else "-lvulkan"


COPY = Method("copy", applies=_single_sample, queued=True)
_STORAGE = Method("storage", applies=holds_vectors, extra=True)

VULKAN = Api(
    "vk",
    "vulkan",
    "Vulkan",
    writers=(
        COPY,
        Method("image", typed=True, applies=_stores, tolerance=_from_float, draws=True),
        Method("blit", typed=True, applies=_blits, tolerance=_from_float, draws=True),
        Method(
            "clear",
            typed=True,
            applies=lambda fmt, target: target.is_image and not fmt.planes,
            tolerance=_from_float,
            constant=True,
            partial=False,
        ),
        Method(
            "render-pass",
            typed=True,
            applies=lambda fmt, target: 1 in target.axes and not (target.is_volume or fmt.planes),
            tolerance=_from_float,
            constant=True,
            extra=True,
        ),
        _STORAGE,
    ),
    readers=(
        COPY,
        Method("sample", typed=True, applies=_samples, tolerance=_to_float),
        Method("blit", typed=True, applies=_blits, tolerance=_to_float),
        Method("yuv", typed=True, applies=lambda fmt, target: bool(fmt.planes), converts=True),
        _STORAGE,
        Method("uniform", applies=holds_vectors, extra=True),
        # Its view and its descriptor set are made once.
        Method("kept-sample", typed=True, applies=_samples, tolerance=_to_float, extra=True),
    ),
    holds=_holds,
    format_name=lambda fmt: fmt.vk and f"VK_FORMAT_{fmt.vk}",
    package=__name__,
    handles=VulkanHandles,
    bindings=("vulkan",),
    variables=("VK_", "__VK_"),
    dialects={"vk[A-Z.]": "pytest_gpuinterop.repro.dialects.vulkan:VulkanDialect"},
    libraries=_libraries,
)
# On a dma-buf, Vulkan takes a padded format for the one with alpha.
VULKAN_ON_DMA_BUF = replace(VULKAN, holds=lambda fmt, target: bool(fmt.drm and fmt.vk))
