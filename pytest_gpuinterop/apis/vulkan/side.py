"""Vulkan on one device."""

from collections.abc import Sequence
from contextlib import closing

from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side
from pytest_gpuinterop.apis.vulkan.image import VulkanImage
from pytest_gpuinterop.apis.vulkan.instance import PhysicalDevice, can_emulate
from pytest_gpuinterop.apis.vulkan.view import VulkanBuffer, VulkanView
from pytest_gpuinterop.apis.vulkan.workspace import Workspace
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unavailable


class VulkanSide(Workspace, Side):
    """Vulkan on the device that `choose` picks, by default the first. Raises `Unavailable`."""

    copies_buffers = True

    def copy_buffer(self, source: VulkanBuffer, destination: VulkanBuffer) -> None:
        source.copy(source.allocation.handle, destination.allocation.handle, (0, 0, source.size))

    def memory_in_use(self) -> dict[str, int]:
        physical = self.device.physical
        # A software driver tells of the whole machine's memory.
        if self.driver.software or "VK_EXT_memory_budget" not in physical.extensions:
            return {}
        return {"video memory by VK_EXT_memory_budget": physical.heap_usage()}

    def create(
        self,
        spec: Spec,
        external: bool = False,
        memory: ExternalMemory | None = None,
        beside: VulkanView | None = None,
    ) -> VulkanView:
        """An `external` object lies `beside` another, in `memory`, or in new memory to export."""
        kind = VulkanImage if spec.target.is_image else VulkanBuffer
        return kind(self, spec, external, memory, beside)


def open_side(opening: Opening, emulating: bool = False) -> VulkanSide:
    def choose(devices: Sequence[PhysicalDevice]) -> PhysicalDevice:
        for index, device in enumerate(devices):
            if opening.chooses(index, device.driver.device, device.render_node):
                return device
        choices = ", ".join(f"{n} ({each.driver.device})" for n, each in enumerate(devices))
        remedy = f"Give --gpu-device one of: {choices}"
        raise Unavailable(f"Vulkan has no device {opening.device!r}", remedy, Cause.OTHER_DEVICE)

    side = VulkanSide(choose, emulating)
    side.locator = side.device.physical.render_node or opening.device
    return side


@recording.step("left_out")
def _is_lavapipe(opening: Opening) -> bool:
    with closing(open_side(opening)) as side:
        return side.driver.device.startswith("llvmpipe")


def open_for_emulated_peer(opening: Opening) -> VulkanSide:
    """As `open_side`. On lavapipe, the emulator adds what a stand-in of another API needs."""
    return open_side(opening, emulating=can_emulate() and _is_lavapipe(opening))
