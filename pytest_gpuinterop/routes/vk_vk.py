"""Vulkan and Vulkan, in two processes."""

from dataclasses import replace

from pytest_gpuinterop.apis.api import Handles
from pytest_gpuinterop.apis.external import TIMELINE
from pytest_gpuinterop.apis.handles import SUFFIX
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.formats import TARGETS
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute
from pytest_gpuinterop.routes.yuv import ENCODING_VARIANTS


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
    )
    syncs = (*ExternalMemoryRoute.syncs, TIMELINE)
    peer_is_elsewhere = True
