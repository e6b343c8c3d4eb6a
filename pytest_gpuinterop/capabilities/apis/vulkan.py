"""Format features for each tiling and for buffers, and whether such an object can be exported."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, cached_property, partial

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.apis.vulkan.calls import vk
from pytest_gpuinterop.apis.vulkan.instance import ImageKind, Instance
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.capabilities.apis import Probe, spelled
from pytest_gpuinterop.capabilities.listing import Claims, Device, without_blanks
from pytest_gpuinterop.capabilities.minimums import Minimum, vulkan_minimum
from pytest_gpuinterop.capabilities.texels import BitFields, Translated
from pytest_gpuinterop.capabilities.verify import Trial
from pytest_gpuinterop.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Kind

_EXPORT = "VK_KHR_external_memory_fd"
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
_ROWS = {fmt.vk: fmt for fmt in FORMATS.values()} | {
    "D16_UNORM_S8_UINT": Format("d16s8", "ds", Kind.UNORM, (16, 8), vk="D16_UNORM_S8_UINT")
}


@cache
def _enumeration(name: str) -> dict[int, str]:
    values = sorted(vk.ffi.typeof(name).elements.items())
    return {value: word for value, word in values if value and "MAX_ENUM" not in word}


def _feature_names(flags: int) -> list[str]:
    known = _enumeration("VkFormatFeatureFlagBits")
    names = (known.get(1 << bit, hex(1 << bit)) for bit in range(32) if flags >> bit & 1)
    return [spelled(re.sub(r"^VK_FORMAT_FEATURE_|_BIT(_[A-Z]+)?$", "", name)) for name in names]


class VulkanProbe(Probe):
    @staticmethod
    def keys() -> list[str]:
        return [str(index) for index in range(len(Instance().devices))]

    def __init__(self, key: str) -> None:
        self._index = int(key)
        physical = self._physical = Instance().devices[self._index]
        sharing = (_EXPORT, "VK_KHR_external_semaphore_fd")
        self.device = Device(
            **asdict(physical.driver),
            sharing_extensions={name: name in physical.extensions for name in sharing},
        )

    @cached_property
    def _side(self) -> VulkanSide:
        return VulkanSide(lambda devices: devices[self._index])

    def claims(self) -> dict[str, Claims]:
        claims = {
            name: without_blanks(
                (place, self._features(number, place)) for place in ("optimal", "linear", "buffer")
            )
            for number, name in _enumeration("VkFormat").items()
            if self._may_ask(number)
        }
        exported = sum("export" in each.get("optimal", ()) for each in claims.values())
        self.device.notes.append(
            f"{exported} formats can be exported as 2D images with optimal tiling."
            if _EXPORT in self._physical.extensions
            else f"Nothing can be exported as a file descriptor: the device lacks {_EXPORT}."
        )
        return claims

    def _may_ask(self, number: int) -> bool:
        extension = (number - _FIRST_EXTENSION_VALUE) // 1000 + 1
        return extension <= 0 or _EXTENSIONS.get(extension) in self._physical.extensions

    def _features(self, number: int, place: str) -> list[str]:
        physical = self._physical
        features = _feature_names(getattr(physical.format_features(number), place))
        usage = sum(getattr(vk, f"VK_{_USAGES[name]}_BIT") for name in features if name in _USAGES)
        if not usage or _EXPORT not in physical.extensions:
            return features
        if place == "buffer":
            exported = physical.buffer_export(usage)[0]
        else:
            tiling = getattr(vk, f"VK_IMAGE_TILING_{place.upper()}")
            kind = ImageKind(number, vk.VK_IMAGE_TYPE_2D, tiling, usage, 0)
            exported = physical.image_limits(kind, True) is not None
        return [*features, "export"] if exported else features

    def minimum(self) -> Minimum:
        return vulkan_minimum()

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        short = name.removeprefix("VK_FORMAT_")
        fmt, fields = _ROWS.get(short), None
        if fmt is None:
            fields = BitFields.named(short)
            if fields is None:
                raise Unsupported("no codec for compressed, YCbCr, stencil-only or 64-bit formats")
            if getattr(vk, name) >= _FIRST_EXTENSION_VALUE:
                raise Unsupported("it needs a device extension, and --verify enables none")
            fmt = replace(fields.format, vk=short)
        if {name for names in claims.values() for name in names} <= {"vertex-buffer", "export"}:
            raise Unsupported("it is claimed only for vertex data")
        # A shader's write is not promised for a format that SPIR-V has no name for.
        without = ["write image"] if fields else []
        for place in claims:
            for target in _TRIED[place]:
                spec = replace(Spec.default(fmt, TARGETS[target]), linear=place == "linear")
                if spec.target.is_image or any("texel" in name for name in claims[place]):
                    where = "linear" if place == "linear" else target
                    yield Trial.of(where, VULKAN, spec, partial(self._create, fields), without)

    def _create(self, fields: BitFields | None, spec: Spec) -> View:
        if fields:
            spec = replace(spec, format=fields.carrier(vk=spec.format.vk))
        view = self._side.create(spec)
        stores = (
            not spec.target.is_image and view.usage & vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
        )
        if stores and not view.features & vk.VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT:
            view.close()
            raise Unsupported("a buffer that is made for stores may have no view of this format")
        return view if spec.format.is_depth else Translated(view, fields)


PROBE = VulkanProbe
