"""The Vulkan devices of this machine, and what each claims. Nothing here needs a queue."""

import os
from functools import cache
from typing import Any, ClassVar, NamedTuple

from pytest_gpuinterop.apis.handles import OPAQUE, SUFFIX
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, listed, output, struct, text, vk
from pytest_gpuinterop.base.errors import DriverError, Unavailable, debian_packages
from pytest_gpuinterop.emulator.build import VULKAN_LAYER

API_VERSION = 1 << 22 | 1 << 12  # 1.1, where external memory became core.

EXTERNAL_MEMORY = f"VK_KHR_external_memory_{SUFFIX}"
EXTERNAL_SEMAPHORES = f"VK_KHR_external_semaphore_{SUFFIX}"
FORMATS_4444 = "VK_EXT_4444_formats"  # Those with alpha in the highest bits.
KEYED_MUTEXES = "VK_KHR_win32_keyed_mutex"

_STORAGE_WRITE_WITHOUT_FORMAT = 1 << 32  # Of VkFormatFeatureFlags2.

_VENDORS = {
    0x1002: "AMD",
    0x1010: "Imagination",
    0x106B: "Apple",
    0x10DE: "NVIDIA",
    0x13B5: "Arm",
    0x14E4: "Broadcom",
    0x5143: "Qualcomm",
    0x8086: "Intel",
    0x10005: "Mesa",
}
_INSTALL_A_DRIVER = (
    f"Install your GPU's Vulkan driver{debian_packages('mesa-vulkan-drivers')}, and check that "
    "VK_DRIVER_FILES and VK_ICD_FILENAMES are unset or name it"
)


class FormatFeatures(NamedTuple):
    """VkFormatFeatureFlags for each use of one format."""

    linear: int
    optimal: int
    buffer: int


class ImageKind(NamedTuple):
    """What a driver is asked about an image, in Vulkan's own numbers."""

    format: int
    type: int
    tiling: int
    usage: int
    flags: int
    modifier: int | None = None  # Only a dma-buf has one.
    imported: bool = False  # A driver may take memory that it cannot give.
    handle_type: str = OPAQUE  # Of one without a modifier.


class ModifierClaim(NamedTuple):
    """What a driver says of one DRM modifier of a format."""

    memory_planes: int
    features: int


class ImageLimits(NamedTuple):
    """What a driver answers about a kind of image."""

    extent: tuple[int, int, int]
    levels: int
    layers: int
    sample_counts: int
    dedicated_only: bool


def format_number(name: str) -> int:
    """The VkFormat of a name as the format table spells it, without `VK_FORMAT_`."""
    return int(getattr(vk, f"VK_FORMAT_{name}"))


def memory_handle_type(name: str) -> int:
    """The number of a type in `apis.handles`."""
    return int(getattr(vk, f"VK_EXTERNAL_MEMORY_HANDLE_TYPE_{name}_BIT"))


def _export_features(memory: Any, ability: str = "EXPORTABLE") -> tuple[bool, bool]:
    """Whether such memory has the ability, and whether only from a dedicated allocation."""
    features = memory.externalMemoryFeatures
    return (
        bool(features & getattr(vk, f"VK_EXTERNAL_MEMORY_FEATURE_{ability}_BIT")),
        bool(features & vk.VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT),
    )


def timeline_type() -> Handle:
    return struct("VkSemaphoreTypeCreateInfo", semaphoreType=vk.VK_SEMAPHORE_TYPE_TIMELINE)


class PhysicalDevice:
    """One device's identity and claims."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self.extensions = frozenset(
            text(extension.extensionName)
            for extension in listed(
                "VkExtensionProperties", vk.vkEnumerateDeviceExtensionProperties, handle, vk.NULL
            )
        )
        self.features = struct("VkPhysicalDeviceFeatures")
        vk.vkGetPhysicalDeviceFeatures(handle, self.features)
        self.properties = struct("VkPhysicalDeviceProperties")
        vk.vkGetPhysicalDeviceProperties(handle, self.properties)
        self.driver, self.driver_uuid, self.luid = self._identify()
        self.format_features = cache(self._format_features)
        self.writes_without_format = cache(self._writes_without_format)
        self.image_limits = cache(self._image_limits)
        self.buffer_export = cache(self._buffer_export)
        self.modifiers = cache(self._modifiers)

    @property
    def render_node(self) -> str:
        if "VK_EXT_physical_device_drm" not in self.extensions:
            return ""
        drm = struct("VkPhysicalDeviceDrmPropertiesEXT")
        vk.vkGetPhysicalDeviceProperties2(
            self.handle, struct("VkPhysicalDeviceProperties2", pNext=drm)
        )
        return f"/dev/dri/renderD{drm.renderMinor}" if drm.hasRender else ""

    def heap_usage(self) -> int:
        """This process's bytes in all heaps. It needs VK_EXT_memory_budget."""
        budget = struct("VkPhysicalDeviceMemoryBudgetPropertiesEXT")
        chain = struct("VkPhysicalDeviceMemoryProperties2", pNext=budget)
        vk.vkGetPhysicalDeviceMemoryProperties2(self.handle, chain)
        return sum(budget.heapUsage)

    def has_feature(self, structure: str, name: str) -> bool:
        features = struct(f"VkPhysicalDevice{structure}Features")
        vk.vkGetPhysicalDeviceFeatures2(
            self.handle, struct("VkPhysicalDeviceFeatures2", pNext=features)
        )
        return bool(getattr(features, name))

    def _modifiers(self, number: int) -> dict[int, ModifierClaim]:
        listing = struct("VkDrmFormatModifierPropertiesListEXT")
        chain = struct("VkFormatProperties2", pNext=listing)
        vk.vkGetPhysicalDeviceFormatProperties2(self.handle, number, chain)
        found = array("VkDrmFormatModifierPropertiesEXT", listing.drmFormatModifierCount)
        listing.pDrmFormatModifierProperties = found
        vk.vkGetPhysicalDeviceFormatProperties2(self.handle, number, chain)
        return {
            it.drmFormatModifier: ModifierClaim(
                it.drmFormatModifierPlaneCount, it.drmFormatModifierTilingFeatures
            )
            for it in found
        }

    def _identify(self) -> tuple[Driver, str, str]:
        properties = self.properties
        names = struct("VkPhysicalDeviceDriverProperties")
        named = "VK_KHR_driver_properties" in self.extensions
        ids = struct("VkPhysicalDeviceIDProperties", pNext=names if named else vk.NULL)
        if properties.apiVersion >= API_VERSION:
            chain = struct("VkPhysicalDeviceProperties2", pNext=ids)
            vk.vkGetPhysicalDeviceProperties2(self.handle, chain)
        api = properties.apiVersion
        release = text(names.driverInfo) or f"driver {properties.driverVersion:#x}"
        driver = Driver(
            VULKAN.name,
            _VENDORS.get(properties.vendorID, f"{properties.vendorID:#x}"),
            text(properties.deviceName),
            f"{api >> 22 & 0x7F}.{api >> 12 & 0x3FF}.{api & 0xFFF} {release}",
            software=properties.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
            uuid=bytes(ids.deviceUUID).hex(),
        )
        luid = bytes(ids.deviceLUID).hex() if ids.deviceLUIDValid else ""
        return driver, bytes(ids.driverUUID).hex(), luid

    def _format_features(self, number: int) -> FormatFeatures:
        found = struct("VkFormatProperties")
        vk.vkGetPhysicalDeviceFormatProperties(self.handle, number, found)
        return FormatFeatures(
            found.linearTilingFeatures, found.optimalTilingFeatures, found.bufferFeatures
        )

    def _writes_without_format(self, number: int, use: str) -> bool:
        """Whether a shader may write it undeclared. `use` is a field of `FormatFeatures`."""
        if not self.features.shaderStorageImageWriteWithoutFormat:
            return False
        if "VK_KHR_format_feature_flags2" not in self.extensions:
            return True
        wide = struct("VkFormatProperties3")
        chain = struct("VkFormatProperties2", pNext=wide)
        vk.vkGetPhysicalDeviceFormatProperties2(self.handle, number, chain)
        claimed = FormatFeatures(
            wide.linearTilingFeatures, wide.optimalTilingFeatures, wide.bufferFeatures
        )
        return bool(getattr(claimed, use) & _STORAGE_WRITE_WITHOUT_FORMAT)

    def _image_limits(self, kind: ImageKind, exported: bool) -> ImageLimits | None:
        """The limits on such images, or None if they cannot be made or, if asked, exported."""
        question = struct(
            "VkPhysicalDeviceImageFormatInfo2", **dict(zip(kind._fields[:5], kind, strict=False))
        )
        answer = struct("VkImageFormatProperties2")
        handle_type = struct(
            "VkPhysicalDeviceExternalImageFormatInfo",
            handleType=memory_handle_type(kind.handle_type),
        )
        if kind.modifier is not None:
            handle_type = struct(
                "VkPhysicalDeviceExternalImageFormatInfo",
                pNext=struct(
                    "VkPhysicalDeviceImageDrmFormatModifierInfoEXT", drmFormatModifier=kind.modifier
                ),
                handleType=vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT,
            )
        external = struct("VkExternalImageFormatProperties")
        if exported:
            question.pNext, answer.pNext = handle_type, external
        try:
            vk.vkGetPhysicalDeviceImageFormatProperties2(self.handle, question, answer)
        except DriverError as error:
            if error.code == vk.VK_ERROR_FORMAT_NOT_SUPPORTED:
                return None
            raise
        ability = "IMPORTABLE" if kind.imported else "EXPORTABLE"
        exportable, dedicated_only = _export_features(external.externalMemoryProperties, ability)
        if exported and not exportable:
            return None
        limits = answer.imageFormatProperties
        return ImageLimits(
            (limits.maxExtent.width, limits.maxExtent.height, limits.maxExtent.depth),
            limits.maxMipLevels,
            limits.maxArrayLayers,
            limits.sampleCounts,
            dedicated_only,
        )

    def _buffer_export(self, usage: int) -> tuple[bool, bool]:
        """Whether such a buffer can be exported, and whether only from a dedicated allocation."""
        question = struct(
            "VkPhysicalDeviceExternalBufferInfo",
            usage=usage,
            handleType=memory_handle_type(OPAQUE),
        )
        answer = struct("VkExternalBufferProperties")
        vk.vkGetPhysicalDeviceExternalBufferProperties(self.handle, question, answer)
        return _export_features(answer.externalMemoryProperties)

    def shares_semaphores(self, handle_type: str, timeline: bool = False) -> bool:
        """Whether it exports them as `OPAQUE`, or exports and imports them as "SYNC_FD"."""
        needed = {EXTERNAL_SEMAPHORES, *(["VK_KHR_timeline_semaphore"] if timeline else [])}
        if not needed <= self.extensions:
            return False
        question = struct(
            "VkPhysicalDeviceExternalSemaphoreInfo",
            pNext=timeline_type() if timeline else vk.NULL,
            handleType=getattr(vk, f"VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_{handle_type}_BIT"),
        )
        answer = struct("VkExternalSemaphoreProperties")
        vk.vkGetPhysicalDeviceExternalSemaphoreProperties(self.handle, question, answer)
        wanted = vk.VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT
        if handle_type == "SYNC_FD":
            wanted |= vk.VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT
        return bool(answer.externalSemaphoreFeatures & wanted == wanted)


def can_emulate() -> bool:
    layers = listed("VkLayerProperties", vk.vkEnumerateInstanceLayerProperties)
    return any(text(layer.layerName) == VULKAN_LAYER for layer in layers)


class Instance:
    """A VkInstance, and in `devices` those that have Vulkan 1.1. Raises `Unavailable` for none.

    The first that is closed stays alive: with no X server, NVIDIA's driver ends EGL's display when
    a process's last instance is destroyed. One scenario tests that, through `destroy_kept`.
    """

    _kept: ClassVar[list[Handle]] = []

    def __init__(self, emulating: bool = False) -> None:
        """`emulating` asks for the emulator's semaphores and UUID. See `can_emulate`."""
        self.emulating = emulating
        self.is_emulated = emulating or VULKAN_LAYER in os.environ.get("VK_INSTANCE_LAYERS", "")
        layers = [array("char", VULKAN_LAYER.encode())] if emulating else []
        info = struct(
            "VkInstanceCreateInfo",
            pApplicationInfo=struct("VkApplicationInfo", apiVersion=API_VERSION),
            enabledLayerCount=len(layers),
            ppEnabledLayerNames=array("char *", layers) if layers else vk.NULL,
        )
        self.handle = vk.NULL
        try:
            self.handle = output("VkInstance", vk.vkCreateInstance, info, vk.NULL)
            handles = listed("VkPhysicalDevice", vk.vkEnumeratePhysicalDevices, self.handle)
        except DriverError as error:
            self.close()
            raise Unavailable(f"No Vulkan driver answered: {error}", _INSTALL_A_DRIVER) from None
        found = [PhysicalDevice(handle) for handle in handles]
        self.devices = [device for device in found if device.properties.apiVersion >= API_VERSION]
        if not self.devices:
            self.close()
            raise Unavailable("No device has Vulkan 1.1 or later", _INSTALL_A_DRIVER)

    def close(self) -> None:
        handle, self.handle = self.handle, vk.NULL
        if handle and self._kept:
            vk.vkDestroyInstance(handle, vk.NULL)
        elif handle:
            self._kept.append(handle)

    @classmethod
    def destroy_kept(cls) -> None:
        while cls._kept:
            vk.vkDestroyInstance(cls._kept.pop(), vk.NULL)
