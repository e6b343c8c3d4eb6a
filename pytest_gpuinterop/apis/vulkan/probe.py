"""Format features for each tiling and for buffers, and whether such an object can be exported."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

from pytest_gpuinterop.apis.probe import (
    Claims,
    DeviceFacts,
    FormatList,
    Probe,
    Trial,
    numbered,
    spelled,
    without_blanks,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.apis.vulkan.calls import vk
from pytest_gpuinterop.apis.vulkan.catalogue import vulkan_minimum
from pytest_gpuinterop.apis.vulkan.instance import (
    EXTERNAL_MEMORY,
    EXTERNAL_SEMAPHORES,
    KEYED_MUTEXES,
    ImageKind,
    Instance,
)
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Kind
from pytest_gpuinterop.formats.table import derive_format

_FIRST_EXTENSION_VALUE = 1_000_000_000
# A format's value holds the number of its extension, and only a device with that may be asked.
_EXTENSIONS = {
    55: "VK_IMG_format_pvrtc",
    67: "VK_EXT_texture_compression_astc_hdr",
    157: "VK_KHR_sampler_ycbcr_conversion",
    331: "VK_EXT_ycbcr_2plane_444_formats",
    341: "VK_EXT_4444_formats",
    465: "VK_NV_optical_flow",
    471: "VK_KHR_maintenance5",
}
_USAGES = {
    "transfer-src": "IMAGE_USAGE_TRANSFER_SRC",
    "transfer-dst": "IMAGE_USAGE_TRANSFER_DST",
    "sampled-image": "IMAGE_USAGE_SAMPLED",
    "color-attachment": "IMAGE_USAGE_COLOR_ATTACHMENT",
    "depth-stencil-attachment": "IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT",
    "storage-image": "IMAGE_USAGE_STORAGE",
    "vertex-buffer": "BUFFER_USAGE_VERTEX_BUFFER",
    "uniform-texel-buffer": "BUFFER_USAGE_UNIFORM_TEXEL_BUFFER",
    "storage-texel-buffer": "BUFFER_USAGE_STORAGE_TEXEL_BUFFER",
}
_TRIED = {
    "optimal": ("2d", "1d", "2d-array", "3d", "cube"),
    "linear": ("2d",),
    "buffer": ("texture-buffer",),
}
_D16_S8 = Format("d16s8", "ds", Kind.UNORM, (16, 8), vk="D16_UNORM_S8_UINT", gl=None)
_ROWS = {fmt.vk: fmt for fmt in (*FORMATS.values(), _D16_S8)}


@cache
def _enumeration(name: str) -> dict[int, str]:
    values = sorted(vk.ffi.typeof(name).elements.items())
    return {value: word for value, word in values if value and "MAX_ENUM" not in word}


def _feature_names(flags: int) -> list[str]:
    known = _enumeration("VkFormatFeatureFlagBits")
    names = (known.get(1 << bit, hex(1 << bit)) for bit in range(32) if flags >> bit & 1)
    return [spelled(re.sub(r"^VK_FORMAT_FEATURE_|_BIT(_[A-Z]+)?$", "", name)) for name in names]


def _derived(short: str) -> Format:
    """A format that the table lacks, from its name without the prefix."""
    fmt = derive_format(short)
    if fmt is None:
        raise Unsupported("no codec for compressed, YCbCr, stencil-only or 64-bit formats")
    if getattr(vk, f"VK_FORMAT_{short}") >= _FIRST_EXTENSION_VALUE:
        raise Unsupported("it needs a device extension, and --verify enables none")
    return replace(fmt, vk=short)


def _for_shaders(fmt: Format) -> Format:
    """A side picks its shaders by kind, and a scaled format needs those for floats."""
    if "SCALED" not in fmt.name:
        return fmt
    return replace(fmt, kind=Kind.SNORM if fmt.kind is Kind.INT else Kind.UNORM)


class VulkanProbe(Probe):
    """The formats of one Vulkan physical device."""

    @staticmethod
    def openings() -> list[Opening]:
        return numbered(len(Instance().devices))

    def __init__(self, opening: Opening) -> None:
        self._index = int(opening.device)
        physical = self._physical = Instance().devices[self._index]
        sharing = (EXTERNAL_MEMORY, EXTERNAL_SEMAPHORES, *([KEYED_MUTEXES] if IS_WINDOWS else []))
        self.identity = DeviceFacts(
            physical.driver,
            sharing_extensions={name: name in physical.extensions for name in sharing},
        )

    @cached_property
    def _side(self) -> VulkanSide:
        return VulkanSide(lambda devices: devices[self._index])

    def claims(self) -> FormatList:
        claims = {
            name: without_blanks(
                (place, self._features(number, place)) for place in ("optimal", "linear", "buffer")
            )
            for number, name in _enumeration("VkFormat").items()
            if self._may_ask(number)
        }
        exported = sum("export" in each.get("optimal", ()) for each in claims.values())
        self.identity.notes.append(
            f"{exported} formats can be exported as 2D images with optimal tiling."
            if EXTERNAL_MEMORY in self._physical.extensions
            else f"Nothing can be exported: the device lacks {EXTERNAL_MEMORY}."
        )
        return claims

    def _may_ask(self, number: int) -> bool:
        extension = (number - _FIRST_EXTENSION_VALUE) // 1000 + 1
        return extension <= 0 or _EXTENSIONS.get(extension) in self._physical.extensions

    def _features(self, number: int, place: str) -> list[str]:
        physical = self._physical
        features = _feature_names(getattr(physical.format_features(number), place))
        usage = sum(getattr(vk, f"VK_{_USAGES[name]}_BIT") for name in features if name in _USAGES)
        if not usage or EXTERNAL_MEMORY not in physical.extensions:
            return features
        if place == "buffer":
            exported = physical.buffer_export(usage)[0]
        else:
            tiling = getattr(vk, f"VK_IMAGE_TILING_{place.upper()}")
            kind = ImageKind(number, vk.VK_IMAGE_TYPE_2D, tiling, usage, 0)
            exported = physical.image_limits(kind, True) is not None
        return [*features, "export"] if exported else features

    def minimum(self) -> FormatList:
        return vulkan_minimum()

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        short = name.removeprefix("VK_FORMAT_")
        fmt = _ROWS.get(short) or _derived(short)
        if {name for names in claims.values() for name in names} <= {"vertex-buffer", "export"}:
            raise Unsupported("it is claimed only for vertex data")
        # A shader's write is not promised for a format that SPIR-V has no name for.
        without = [] if short in _ROWS else ["write image"]
        made, colour = _for_shaders(fmt), None if fmt.is_depth else fmt
        for place in claims:
            for target in _TRIED[place]:
                spec = replace(Spec.default(made, TARGETS[target]), linear=place == "linear")
                if spec.target.is_image or any("texel" in name for name in claims[place]):
                    where = "linear" if place == "linear" else target
                    yield Trial.of(where, VULKAN, spec, self._side.create, without, colour=colour)


PROBE = VulkanProbe
