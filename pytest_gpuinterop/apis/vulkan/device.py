"""A logical device: its queue family, memory types, extension functions and shared semaphores."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pytest_gpuinterop.apis.handles import OPAQUE, importing
from pytest_gpuinterop.apis.vulkan.calls import (
    Handle,
    array,
    create,
    extension_function,
    listed,
    output,
    struct,
    vk,
)
from pytest_gpuinterop.apis.vulkan.instance import (
    EXTERNAL_MEMORY,
    EXTERNAL_SEMAPHORES,
    FORMATS_4444,
    KEYED_MUTEXES,
    PhysicalDevice,
    timeline_type,
)
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Unavailable

_FEATURES = (
    "shaderStorageImageWriteWithoutFormat",
    "shaderStorageImageMultisample",
    *(f"textureCompression{family}" for family in ("BC", "ETC2", "ASTC_LDR")),
)
_EXTENSIONS = (
    EXTERNAL_MEMORY,
    EXTERNAL_SEMAPHORES,
    KEYED_MUTEXES,
    "VK_KHR_timeline_semaphore",
    FORMATS_4444,
)
DMA_BUF_EXTENSIONS = (
    "VK_EXT_external_memory_dma_buf",
    "VK_EXT_image_drm_format_modifier",
    "VK_EXT_queue_family_foreign",
    "VK_KHR_image_format_list",
)
HANDLE_WORD = "Win32Handle" if IS_WINDOWS else "Fd"  # In the names of functions and structures.


def handle_field(handle: int) -> dict[str, Handle]:
    """Of a structure that imports one."""
    return {"handle": vk.ffi.cast("void *", handle)} if IS_WINDOWS else {"fd": handle}


def exported_handle(find: Callable[[str], Any], device: Handle, what: str, **fields: Handle) -> int:
    info = struct(f"Vk{what}Get{HANDLE_WORD}InfoKHR", **fields)
    made = output(
        "void *" if IS_WINDOWS else "int", find(f"vkGet{what}{HANDLE_WORD}KHR"), device, info
    )
    return int(vk.ffi.cast("intptr_t", made))


def _queue_family(physical: PhysicalDevice) -> int:
    needed = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
    families = listed(
        "VkQueueFamilyProperties", vk.vkGetPhysicalDeviceQueueFamilyProperties, physical.handle
    )
    for index, family in enumerate(families):
        if family.queueFlags & needed == needed:
            return index
    raise Unavailable(
        f"{physical.driver.device} has no Vulkan queue for both graphics and compute",
        "Choose another GPU with --gpu-device",
    )


class LogicalDevice:
    """A VkDevice with one queue for graphics and compute."""

    def __init__(self, physical: PhysicalDevice) -> None:
        self.physical = physical
        self.family = _queue_family(physical)
        has_dma_buf = physical.extensions >= {*DMA_BUF_EXTENSIONS}
        wanted = (*_EXTENSIONS, *DMA_BUF_EXTENSIONS) if has_dma_buf else _EXTENSIONS
        names = [array("char", name.encode()) for name in wanted if name in physical.extensions]
        self.converts_yuv = physical.has_feature("SamplerYcbcrConversion", "samplerYcbcrConversion")
        chain = vk.NULL
        if self.converts_yuv:
            chain = struct(
                "VkPhysicalDeviceSamplerYcbcrConversionFeatures", samplerYcbcrConversion=True
            )
        if physical.shares_semaphores(OPAQUE, timeline=True):
            chain = struct(
                "VkPhysicalDeviceTimelineSemaphoreFeatures", pNext=chain, timelineSemaphore=True
            )
        features = {name: getattr(physical.features, name) for name in _FEATURES}
        info = struct(
            "VkDeviceCreateInfo",
            pNext=chain,
            queueCreateInfoCount=1,
            pQueueCreateInfos=struct(
                "VkDeviceQueueCreateInfo",
                queueFamilyIndex=self.family,
                queueCount=1,
                pQueuePriorities=array("float", [1.0]),
            ),
            enabledExtensionCount=len(names),
            ppEnabledExtensionNames=array("char *", names),
            pEnabledFeatures=struct("VkPhysicalDeviceFeatures", **features),
        )
        self.handle = output("VkDevice", vk.vkCreateDevice, physical.handle, info, vk.NULL)
        self.function = cache(partial(extension_function, self.handle))
        memory = struct("VkPhysicalDeviceMemoryProperties")
        vk.vkGetPhysicalDeviceMemoryProperties(physical.handle, memory)
        self._memory_types = [
            memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)
        ]

    def memory_type(self, allowed: int, *choices: int) -> int:
        """The first allowed type with the properties of the earliest choice that any has."""
        recording.note("vk.wanting", choices[-1] or choices[0])
        for wanted in choices:
            for index, properties in enumerate(self._memory_types):
                if allowed >> index & 1 and properties & wanted == wanted:
                    return index
        raise RuntimeError(f"no memory type among {allowed:#x} has the properties {choices}")

    def export(self, what: str, **fields: Handle) -> int:
        """A new handle of some "Memory" or a "Semaphore". The caller owns it."""
        return exported_handle(self.function, self.handle, what, **fields)

    def close(self) -> None:
        vk.vkDestroyDevice(self.handle, vk.NULL)


class Semaphore:
    """A VkSemaphore with one type of handle."""

    def __init__(
        self, device: LogicalDevice, handle_type: str, *, exported: bool, timeline: bool = False
    ) -> None:
        self._device, self._is_sync_file = device, handle_type == "SYNC_FD"
        self._type = getattr(vk, f"VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_{handle_type}_BIT")
        chain = timeline_type() if timeline else vk.NULL
        if exported:
            chain = struct("VkExportSemaphoreCreateInfo", pNext=chain, handleTypes=self._type)
        self.handle: Handle = create("Semaphore", device.handle, pNext=chain)

    def export(self) -> int:
        """A new handle, which the caller owns. That of a signalled sync file may be -1."""
        return self._device.export("Semaphore", semaphore=self.handle, handleType=self._type)

    def adopt(self, handle: int) -> None:
        """It takes the handle over, whether or not that succeeds."""
        info = struct(
            f"VkImportSemaphore{HANDLE_WORD}InfoKHR",
            semaphore=self.handle,
            flags=vk.VK_SEMAPHORE_IMPORT_TEMPORARY_BIT * self._is_sync_file,
            handleType=self._type,
            **handle_field(handle),
        )
        with importing(handle):
            self._device.function(f"vkImportSemaphore{HANDLE_WORD}KHR")(self._device.handle, info)

    def close(self) -> None:
        vk.vkDestroySemaphore(self._device.handle, self.handle, vk.NULL)
