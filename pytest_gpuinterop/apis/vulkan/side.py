"""Vulkan on one device."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side
from pytest_gpuinterop.apis.vulkan.buffer import VulkanBuffer
from pytest_gpuinterop.apis.vulkan.calls import Handle, create, struct, vk
from pytest_gpuinterop.apis.vulkan.compute import Compute
from pytest_gpuinterop.apis.vulkan.device import Device
from pytest_gpuinterop.apis.vulkan.image import VulkanImage
from pytest_gpuinterop.apis.vulkan.instance import Instance, PhysicalDevice
from pytest_gpuinterop.apis.vulkan.queue import Queue
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Unavailable

Chooser = Callable[[Sequence[PhysicalDevice]], PhysicalDevice]


class VulkanSide(Side):
    """Opens the device that `choose` picks, by default the first. Raises `Unavailable`."""

    def __init__(self, choose: Chooser = lambda devices: devices[0]) -> None:
        with ExitStack() as opened:
            self.instance = Instance()
            opened.callback(self.instance.close)
            physical = choose(self.instance.devices)
            self.driver = physical.driver
            try:
                self.device = Device(physical)
                opened.callback(self.device.close)
                self.queue = Queue(self.device)
                opened.callback(self.queue.close)
                self.compute = Compute(self.queue)
                opened.callback(self.compute.close)
            except DriverError as error:
                raise Unavailable(
                    f"Vulkan cannot open {self.driver.device}: {error}",
                    "Check the driver with vulkaninfo",
                    Cause.REFUSED,
                ) from None
            self._opened = opened.pop_all()

    def create(self, spec: Spec, exported: bool = False) -> VulkanView:
        kind = VulkanImage if spec.target.is_image else VulkanBuffer
        return kind(self, spec, exported)

    def export_semaphore(self) -> tuple[Handle, int]:
        """A semaphore and a descriptor of it. The caller owns both."""
        device, opaque = self.device.handle, vk.VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT
        export = struct("VkExportSemaphoreCreateInfo", handleTypes=opaque)
        semaphore = create("Semaphore", device, pNext=export)
        info = struct("VkSemaphoreGetFdInfoKHR", semaphore=semaphore, handleType=opaque)
        return semaphore, self.device.export("vkGetSemaphoreFdKHR", info)

    def destroy_semaphore(self, semaphore: Handle) -> None:
        self.queue.finish()
        vk.vkDestroySemaphore(self.device.handle, semaphore, vk.NULL)

    def close(self) -> None:
        if self.instance.handle:
            with self._opened:
                self.queue.finish()
