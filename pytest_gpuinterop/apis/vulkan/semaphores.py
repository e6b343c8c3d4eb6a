"""Semaphores that leave or enter a device as file descriptors: "OPAQUE_FD" or "SYNC_FD"."""

import os
from contextlib import suppress

from pytest_gpuinterop.apis.vulkan.calls import Handle, create, struct, vk
from pytest_gpuinterop.apis.vulkan.device import Device
from pytest_gpuinterop.apis.vulkan.instance import timeline_type
from pytest_gpuinterop.errors import DriverError


class Semaphore:
    """A VkSemaphore with one type of handle."""

    def __init__(
        self, device: Device, handle_type: str, *, exported: bool, timeline: bool = False
    ) -> None:
        self._device, self._is_sync_file = device, handle_type == "SYNC_FD"
        self._type = getattr(vk, f"VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_{handle_type}_BIT")
        chain = timeline_type() if timeline else vk.NULL
        if exported:
            chain = struct("VkExportSemaphoreCreateInfo", pNext=chain, handleTypes=self._type)
        self.handle: Handle = create("Semaphore", device.handle, pNext=chain)

    def export(self) -> int:
        """A new descriptor, which the caller owns. That of a signalled sync file may be -1."""
        info = struct("VkSemaphoreGetFdInfoKHR", semaphore=self.handle, handleType=self._type)
        return self._device.export("vkGetSemaphoreFdKHR", info)

    def adopt(self, descriptor: int) -> None:
        """It takes the descriptor over, whether or not that succeeds."""
        info = struct(
            "VkImportSemaphoreFdInfoKHR",
            semaphore=self.handle,
            flags=vk.VK_SEMAPHORE_IMPORT_TEMPORARY_BIT * self._is_sync_file,
            handleType=self._type,
            fd=descriptor,
        )
        try:
            self._device.function("vkImportSemaphoreFdKHR")(self._device.handle, info)
        except DriverError:
            with suppress(OSError):
                os.close(descriptor)
            raise

    def close(self) -> None:
        vk.vkDestroySemaphore(self._device.handle, self.handle, vk.NULL)
