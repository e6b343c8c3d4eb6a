"""The samplers that turn a YUV image into RGB."""

from pytest_gpuinterop.apis.vulkan.calls import Handle, create, struct, vk
from pytest_gpuinterop.apis.vulkan.device import LogicalDevice
from pytest_gpuinterop.base.errors import Unsupported


class YuvSamplers:
    """A conversion and its sampler for each format and encoding. Pipelines are built on them."""

    def __init__(self, device: LogicalDevice) -> None:
        self._device = device
        self._made: dict[tuple[int, str, int], tuple[Handle, Handle]] = {}

    def sampler(self, vk_format: int, encoding: str, features: int) -> tuple[Handle, Handle]:
        """`features` are those of the image's tiling."""
        if features & vk.VK_FORMAT_FEATURE_MIDPOINT_CHROMA_SAMPLES_BIT:
            siting = vk.VK_CHROMA_LOCATION_MIDPOINT
        else:
            siting = vk.VK_CHROMA_LOCATION_COSITED_EVEN
            if not features & vk.VK_FORMAT_FEATURE_COSITED_CHROMA_SAMPLES_BIT:
                raise Unsupported("Vulkan claims no place of chroma samples for such an image")
        if not self._device.converts_yuv:
            raise Unsupported("Vulkan lacks samplerYcbcrConversion")
        key = (vk_format, encoding, siting)
        if key not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def _make(self, vk_format: int, encoding: str, siting: int) -> tuple[Handle, Handle]:
        matrix, span = encoding.upper().removeprefix("BT").split("-")
        conversion = create(
            "SamplerYcbcrConversion",
            self._device.handle,
            format=vk_format,
            ycbcrModel=getattr(vk, f"VK_SAMPLER_YCBCR_MODEL_CONVERSION_YCBCR_{matrix}"),
            ycbcrRange=getattr(vk, f"VK_SAMPLER_YCBCR_RANGE_ITU_{span}"),
            xChromaOffset=siting,
            yChromaOffset=siting,
        )
        edges = {f"addressMode{axis}": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE for axis in "UVW"}
        converting = struct("VkSamplerYcbcrConversionInfo", conversion=conversion)
        return conversion, create("Sampler", self._device.handle, pNext=converting, **edges)

    def close(self) -> None:
        for conversion, sampler in self._made.values():
            vk.vkDestroySampler(self._device.handle, sampler, vk.NULL)
            vk.vkDestroySamplerYcbcrConversion(self._device.handle, conversion, vk.NULL)
