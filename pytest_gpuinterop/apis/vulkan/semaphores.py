"""Semaphores that leave or enter a device by a handle: `handles.OPAQUE`, or "SYNC_FD"."""

from pytest_gpuinterop.apis.handles import importing
from pytest_gpuinterop.apis.vulkan.calls import Handle, create, struct, vk
from pytest_gpuinterop.apis.vulkan.device import HANDLE_WORD, LogicalDevice, handle_field
from pytest_gpuinterop.apis.vulkan.instance import timeline_type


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
