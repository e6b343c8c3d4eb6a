"""Vulkan's half of a dma-buf route, and its images. Its fences are semaphores' sync files."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.dma_buf import (
    DmaBuf,
    DmaBufExporter,
    DmaBufHalf,
    DmaBufImporter,
    MemoryPlane,
    modifier_name,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, output, struct, vk
from pytest_gpuinterop.apis.vulkan.device import DMA_BUF_EXTENSIONS, LogicalDevice, Semaphore
from pytest_gpuinterop.apis.vulkan.image import VulkanImage
from pytest_gpuinterop.apis.vulkan.image_plan import ImagePlan, widest_usage, within_limits
from pytest_gpuinterop.apis.vulkan.instance import ImageKind, PhysicalDevice, format_number
from pytest_gpuinterop.apis.vulkan.memory import Allocation, Placement
from pytest_gpuinterop.apis.vulkan.side import VulkanSide, open_side
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.apis.vulkan.workspace import Workspace
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Unavailable, Unsupported


def _aspect(memory_plane: int) -> int:
    return int(vk.VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT << memory_plane)


def plan_for(
    physical: PhysicalDevice, name: str, modifier: int, imported: bool, disjoint: bool
) -> ImagePlan | None:
    number = format_number(name)
    claim = physical.modifiers(number).get(modifier)
    if not claim or (disjoint and not claim.features & vk.VK_FORMAT_FEATURE_DISJOINT_BIT):
        return None
    tiling, flags = (
        vk.VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT,
        vk.VK_IMAGE_CREATE_DISJOINT_BIT * disjoint,
    )
    kind = ImageKind(number, vk.VK_IMAGE_TYPE_2D, tiling, 0, flags, modifier, imported)
    return widest_usage(physical, kind, claim.features, 1, exported=True)


class _Export(Allocation):
    """Memory that leaves as a dma-buf."""

    handle_type = "VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT"


class _Import(_Export):
    """An image on one dma-buf, or with one for each of its memory planes."""

    def __init__(self, device: LogicalDevice, descriptors: list[int], **fields: Any) -> None:
        self._descriptors, self._memories = descriptors, ExitStack()
        super().__init__(device, "Image", Placement(external=True), **fields)
        self.is_exported, self.offset = False, 0

    def _bind(self, placement: Placement) -> None:
        device, disjoint = self.device.handle, bool(self._descriptors[1:])
        binds = []
        for number, descriptor in enumerate(self._descriptors):
            plane = struct("VkImagePlaneMemoryRequirementsInfo", planeAspect=_aspect(number))
            question = struct(
                "VkImageMemoryRequirementsInfo2",
                pNext=plane if disjoint else vk.NULL,
                image=self.handle,
            )
            answer = struct("VkMemoryRequirements2")
            vk.vkGetImageMemoryRequirements2(device, question, answer)
            # A disjoint image cannot have a dedicated allocation.
            dedicated = struct("VkMemoryDedicatedAllocateInfo", image=self.handle)
            memory = self._import(
                descriptor, answer.memoryRequirements, vk.NULL if disjoint else dedicated
            )
            plane = struct("VkBindImagePlaneMemoryInfo", planeAspect=_aspect(number))
            chain = plane if disjoint else vk.NULL
            binds.append(
                struct("VkBindImageMemoryInfo", pNext=chain, image=self.handle, memory=memory)
            )
        vk.vkBindImageMemory2(
            device, len(binds), array("VkBindImageMemoryInfo", [it[0] for it in binds])
        )

    def _import(self, descriptor: int, needs: Any, chain: Handle) -> Handle:
        device, handle_type = self.device.handle, getattr(vk, self.handle_type)
        if needs.size > linux.size_of(descriptor):
            raise Unsupported(
                f"Vulkan needs {needs.size} bytes, and the dma-buf has {linux.size_of(descriptor)}"
            )
        fitting = struct("VkMemoryFdPropertiesKHR")
        self.device.function("vkGetMemoryFdPropertiesKHR")(device, handle_type, descriptor, fitting)
        if not (allowed := needs.memoryTypeBits & fitting.memoryTypeBits):
            raise Unsupported("Vulkan has no memory type for both this dma-buf and this image")
        copy = linux.duplicate(descriptor)
        info = struct(
            "VkMemoryAllocateInfo",
            pNext=struct("VkImportMemoryFdInfoKHR", pNext=chain, handleType=handle_type, fd=copy),
            allocationSize=needs.size,
            memoryTypeIndex=self.device.memory_type(allowed, 0),
        )
        try:
            memory = output("VkDeviceMemory", vk.vkAllocateMemory, device, info, vk.NULL)
        except DriverError:
            os.close(copy)  # Only a successful import takes it.
            raise
        self._memories.callback(vk.vkFreeMemory, device, memory, vk.NULL)
        return memory

    def close(self) -> None:
        with self._memories:
            super().close()


class ImageInDmaBuf(VulkanImage):
    """An image on `source`, or else a new one with `spec.modifier`."""

    other_family = 2**32 - 3  # VK_QUEUE_FAMILY_FOREIGN_EXT: the other side may be any device.

    def __init__(self, side: Workspace, spec: Spec, source: DmaBuf | None = None) -> None:
        VulkanView.__init__(self, side, spec)
        assert spec.modifier is not None
        self.modifier, physical = spec.modifier, side.device.physical
        disjoint = bool(
            source and len({os.fstat(it.descriptor).st_ino for it in source.planes}) > 1
        )
        plan = plan_for(physical, str(spec.format.vk), self.modifier, bool(source), disjoint)
        what = f"{modifier_name(self.modifier)} images of {spec.format.vk}"
        what = f"disjoint {what}" if disjoint else what
        if not plan:
            raise Unsupported(f"Vulkan does not claim to {'import' if source else 'export'} {what}")
        self._memory_planes = physical.modifiers(self.vk_format)[self.modifier].memory_planes
        self._holds_export = not source
        allocate = partial(self._import, source, disjoint) if source else self._export
        self._make(within_limits(plan, spec, what), allocate, imported=bool(source))

    def _export(self, **fields: Any) -> Allocation:
        choice = struct(
            "VkImageDrmFormatModifierListCreateInfoEXT",
            drmFormatModifierCount=1,
            pDrmFormatModifiers=array("uint64_t", [self.modifier]),
        )
        placement = Placement(external=True, dedicated=True)
        return _Export(self.side.device, "Image", placement, pNext=choice, **fields)

    def _import(self, source: DmaBuf, disjoint: bool, **fields: Any) -> Allocation:
        if len(source.planes) != self._memory_planes:
            counts = f"{len(source.planes)} memory planes, and Vulkan lists {self._memory_planes}"
            raise Mismatch(Cause.WRONG_DESCRIPTOR, f"the export has {counts}")
        layouts = [{"offset": plane.offset, "rowPitch": plane.pitch} for plane in source.planes]
        given = struct(
            "VkImageDrmFormatModifierExplicitCreateInfoEXT",
            drmFormatModifier=self.modifier,
            drmFormatModifierPlaneCount=len(layouts),
            pPlaneLayouts=array("VkSubresourceLayout", layouts),
        )
        descriptors = [plane.descriptor for plane in source.planes][: None if disjoint else 1]
        return _Import(self.side.device, descriptors, pNext=given, **fields)

    def export(self, cleanup: ExitStack) -> DmaBuf:
        descriptor, planes = self.allocation.export(), []
        cleanup.callback(linux.close, descriptor)
        for number in range(self._memory_planes):
            layout = self.allocation.layout_of(_aspect(number))
            planes.append(MemoryPlane(descriptor, layout.offset, layout.rowPitch))
        return DmaBuf(self.format, self.modifier, planes)


class _VulkanHalf(DmaBufHalf[ImageInDmaBuf]):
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

    def _change_owner(self, views: Sequence[ImageInDmaBuf], to_vulkan: bool) -> None:
        with self.side.queue.recording() as commands:
            for view in views:
                view.change_owner(commands, to_vulkan)

    def release(self, views: Sequence[ImageInDmaBuf]) -> None:
        self._change_owner(views, to_vulkan=False)

    def acquire(self, views: Sequence[ImageInDmaBuf]) -> None:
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


class VulkanExporter(_VulkanHalf, DmaBufExporter[ImageInDmaBuf]):
    """Vulkan as an exporter. It stands for an application that draws for a compositor."""

    def __init__(self, side: VulkanSide) -> None:
        self._use(side)

    def exports(self, spec: Spec) -> Sequence[int]:
        return self._claimed(spec, imported=False)

    def make(self, spec: Spec) -> ImageInDmaBuf:
        return ImageInDmaBuf(self.side, spec)

    def export(self, view: ImageInDmaBuf, cleanup: ExitStack) -> DmaBuf:
        return view.export(cleanup)


class VulkanImporter(_VulkanHalf, DmaBufImporter[ImageInDmaBuf]):
    """Vulkan on an instance of its own."""

    def __init__(self, device: str, home: Side) -> None:
        with ExitStack() as undo:
            self._use(undo.enter_context(closing(open_side(Opening(device=device)))))
            undo.pop_all()

    def imports(self, spec: Spec) -> Sequence[int]:
        return self._claimed(spec, imported=True)

    def adopt(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> ImageInDmaBuf:
        return cleanup.enter_context(closing(ImageInDmaBuf(self.side, spec, source)))


EXPORTER, IMPORTER = VulkanExporter, VulkanImporter
