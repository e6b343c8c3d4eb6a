"""The routes over external memory between Vulkan, CUDA and OpenCL."""

from dataclasses import replace

from pytest_gpuinterop.apis.api import Handles
from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.external import TIMELINE
from pytest_gpuinterop.apis.handles import SUFFIX
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.formats import TARGETS, Format, Target
from pytest_gpuinterop.routes.base import ENCODING_VARIANTS, with_few_uses
from pytest_gpuinterop.routes.cuda import of_undocumented_format
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute, memory_variants

# Only for CUDA and OpenCL does the emulator change Vulkan, so no other route has this home.
_HOME = replace(VULKAN, opener="open_for_emulated_peer")
_FEW_USES = with_few_uses("2d", "buffer")  # OpenGL would assume every use.


class VKVKRoute(ExternalMemoryRoute):
    """`vk-vk`: one process exports memory and semaphores, and another imports them."""

    name = "vk-vk"
    specification = f"VK_KHR_external_memory_{SUFFIX}"
    clause = "objects that are made alike on one payload, at one offset, have the same contents"
    home = VULKAN
    peers = (replace(VULKAN, prefix="vk2", handles=Handles),)  # Its own mean nothing here.
    targets = tuple(
        name for name, it in TARGETS.items() if name not in ("rectangle", "renderbuffer")
    )
    variants = (
        *(it for it in ExternalMemoryRoute.variants if it.name != "unpadded"),
        *ENCODING_VARIANTS,
        _FEW_USES,
    )
    syncs = (*ExternalMemoryRoute.syncs, TIMELINE)
    promises = replace(ExternalMemoryRoute.promises, packs=True)
    peer_is_elsewhere = True


class VKCUDARoute(ExternalMemoryRoute):
    """`vk-cuda`: an image becomes a mipmapped array, and a buffer a device pointer."""

    name = "vk-cuda"
    specification = "the CUDA driver API's external resource interoperability"
    clause = "an array or a buffer that is mapped onto imported memory has that memory's contents"
    home = _HOME
    peers = (CUDA,)
    targets = ("2d", "2d-mip0", "2d-mip1", "2d-array", "3d", "cube", "buffer")
    # An array is neither linear nor in a layout.
    variants = (*memory_variants("offset", "dedicated"), _FEW_USES)
    promises = replace(ExternalMemoryRoute.promises, packs=True, threads=True, cleans_up=True)
    syncs = (*ExternalMemoryRoute.syncs, TIMELINE)
    controls = staticmethod(of_undocumented_format)

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """No array has three channels, and no document says how one holds Vulkan's depth."""
        return target.is_buffer or bool(fmt.cuda and fmt.channels != "rgb" and not fmt.is_depth)


class VKCLRoute(ExternalMemoryRoute):
    """`vk-cl`: an import has one level, and starts where its memory does."""

    name = "vk-cl"
    specification = "cl_khr_external_memory"
    clause = "a memory object uses the imported memory, from the acquire to the release"
    home = _HOME
    peers = (OPENCL,)
    targets = ("2d", "1d", "1d-array", "2d-array", "3d", "buffer")
    variants = (*memory_variants("dedicated"), _FEW_USES)
    promises = replace(ExternalMemoryRoute.promises, threads=True)
    access_flags = True
    without_variants = ("mip0", "mip1", "mip2")

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """The two APIs pack ten-bit channels in opposite orders."""
        return target.is_buffer or bool(fmt.cl and (fmt.is_plain or fmt.name == "rgb565"))


class CUDAVKRoute(ExternalMemoryRoute):
    """`cuda-vk`: CUDA allocates with its virtual memory calls, and Vulkan imports a buffer."""

    name = "cuda-vk"
    specification = "cuMemExportToShareableHandle and VK_KHR_external_memory_fd"
    clause = "a buffer that is bound to imported memory has that memory's contents"
    home = _HOME
    peers = (CUDA,)
    owner = "peer"
    platform = "linux"
    targets = ("buffer",)
    variants = (*memory_variants("offset"), _FEW_USES)
    syncs = (*ExternalMemoryRoute.syncs, TIMELINE)


class CUDACUDARoute(ExternalMemoryRoute):
    """`cuda-cuda`: another process maps such an allocation."""

    name = "cuda-cuda"
    specification = "the CUDA driver API's virtual memory management"
    clause = "each mapping of an allocation has that allocation's contents"
    home = CUDA
    peers = (replace(CUDA, prefix="cuda2", handles=Handles, queues=False),)
    platform = "linux"
    targets = ("buffer",)
    variants = memory_variants("offset")
    syncs = ("finish",)
    peer_is_elsewhere = True
