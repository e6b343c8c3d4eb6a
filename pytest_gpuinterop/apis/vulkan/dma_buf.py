"""Vulkan's half of a dma-buf route. It is never implicit: its fences are semaphores' sync files."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from pytest_gpuinterop.apis.dma_buf import DmaBuf, DmaBufExporter, DmaBufHalf, DmaBufImporter
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side
from pytest_gpuinterop.apis.vulkan.device import DMA_BUF_EXTENSIONS
from pytest_gpuinterop.apis.vulkan.dma_buf_image import DmaBufImage, plan_for
from pytest_gpuinterop.apis.vulkan.instance import format_number
from pytest_gpuinterop.apis.vulkan.semaphores import Semaphore
from pytest_gpuinterop.apis.vulkan.side import VulkanSide, open_side
from pytest_gpuinterop.base.errors import Unavailable


class _VulkanHalf(DmaBufHalf[DmaBufImage]):
    """What exporting and importing have in common."""

    is_implicit = False

    def _use(self, side: VulkanSide) -> None:
        physical = side.device.physical
        for name in (name for name in DMA_BUF_EXTENSIONS if name not in physical.extensions):
            raise Unavailable(
                f"Vulkan on {side.driver.device} lacks {name}",
                "Use a Linux driver that has it. lavapipe needs Mesa 25 and /dev/udmabuf",
            )
        self.side: VulkanSide = side
        self.emulated = side.instance.is_emulated
        self.has_fences = physical.shares_semaphores("SYNC_FD")

    def _claimed(self, spec: Spec, imported: bool) -> list[int]:
        physical, name = self.side.device.physical, spec.format.vk
        listed = physical.modifiers(format_number(name)) if name else {}
        return [each for each in listed if plan_for(physical, str(name), each, imported, False)]

    def _change_owner(self, views: Sequence[DmaBufImage], to_vulkan: bool) -> None:
        with self.side.queue.recording() as commands:
            for view in views:
                view.change_owner(commands, to_vulkan)

    def release(self, views: Sequence[DmaBufImage]) -> None:
        self._change_owner(views, to_vulkan=False)

    def acquire(self, views: Sequence[DmaBufImage]) -> None:
        self._change_owner(views, to_vulkan=True)

    def _semaphore(self, exported: bool) -> Semaphore:
        """A new one each time, since one that a queue still uses cannot be given a payload."""
        self.side.queue.make_room()
        semaphore = Semaphore(self.side.device, "SYNC_FD", exported=exported)
        self.side.queue.when_idle(semaphore.close)
        return semaphore

    def new_fence(self) -> int:
        semaphore = self._semaphore(exported=True)
        with self.side.queue.recording(signal=semaphore.handle):
            pass
        return semaphore.export()

    def wait_for(self, fence: int) -> None:
        semaphore = self._semaphore(exported=False)
        semaphore.adopt(fence)
        with self.side.queue.recording(wait=semaphore.handle):
            pass


class VulkanExporter(_VulkanHalf, DmaBufExporter[DmaBufImage]):
    """Vulkan as an exporter. It stands for an application that draws for a compositor."""

    def __init__(self, side: VulkanSide) -> None:
        self._use(side)

    def exports(self, spec: Spec) -> Sequence[int]:
        return self._claimed(spec, imported=False)

    def make(self, spec: Spec) -> DmaBufImage:
        return DmaBufImage(self.side, spec)

    def export(self, view: DmaBufImage, cleanup: ExitStack) -> DmaBuf:
        return view.export(cleanup)


class VulkanImporter(_VulkanHalf, DmaBufImporter[DmaBufImage]):
    """Vulkan on an instance of its own."""

    def __init__(self, device: str, home: Side) -> None:
        with ExitStack() as undo:
            self._use(undo.enter_context(closing(open_side(Opening(device=device)))))
            undo.pop_all()

    def imports(self, spec: Spec) -> Sequence[int]:
        return self._claimed(spec, imported=True)

    def adopt(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> DmaBufImage:
        return cleanup.enter_context(closing(DmaBufImage(self.side, spec, source)))


EXPORTER, IMPORTER = VulkanExporter, VulkanImporter
