"""Direct3D 11 and Vulkan, through VK_KHR_external_memory_win32."""

from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.routes.d3d11.memory import D3D11MemoryRoute
from pytest_gpuinterop.routes.yuv import ENCODING_VARIANTS


class D3D11VKRoute(D3D11MemoryRoute):
    """`d3d11-vk`: Vulkan makes an image like the texture, on the texture's memory."""

    name = "d3d11-vk"
    specification = "VK_KHR_external_memory_win32"
    clause = "an image on a texture's memory has its contents, once it has been handed over"
    peers = (VULKAN,)
    variants = (*D3D11MemoryRoute.variants, *ENCODING_VARIANTS)
