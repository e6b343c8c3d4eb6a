"""An image or a buffer together with the allocation behind it."""

import os
from contextlib import ExitStack
from typing import Any, NamedTuple

from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.vulkan.calls import Handle, create, output, struct, vk
from pytest_gpuinterop.apis.vulkan.device import Device
from pytest_gpuinterop.errors import Unsupported

OFFSET = 65536


class Placement(NamedTuple):
    """How an object is to be given its memory."""

    external: bool = False  # It is exported, unless it is imported.
    dedicated: bool = False  # Even if the driver does not ask for that.
    offset: bool = False  # At `OFFSET`, rounded up to the object's alignment.
    host: bool = False  # Mappable and coherent.
    imported: ExternalMemory | None = None


class Allocation:
    """An object bound to memory. `kind` is "Image" or "Buffer", and `fields` fill its info."""

    handle_type = "VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT"

    def __init__(self, device: Device, kind: str, placement: Placement, **fields: Any) -> None:
        self.device = device
        self.kind = kind
        self.memory = vk.NULL
        self.is_exported = placement.external and not placement.imported
        if placement.external:
            fields["pNext"] = struct(
                f"VkExternalMemory{kind}CreateInfo",
                pNext=fields.get("pNext", vk.NULL),
                handleTypes=getattr(vk, self.handle_type),
            )
        self.handle = create(kind, device.handle, **fields)
        try:
            self._bind(placement)
        except BaseException:
            self.close()
            raise

    def _bind(self, placement: Placement) -> None:
        device, kind = self.device.handle, self.kind
        itself = {kind.lower(): self.handle}
        dedication = struct("VkMemoryDedicatedRequirements")
        answer = struct("VkMemoryRequirements2", pNext=dedication)
        question = struct(f"Vk{kind}MemoryRequirementsInfo2", **itself)
        getattr(vk, f"vkGet{kind}MemoryRequirements2")(device, question, answer)
        needs = answer.memoryRequirements

        self.dedicated = bool(
            placement.dedicated
            or dedication.requiresDedicatedAllocation
            or (dedication.prefersDedicatedAllocation and not placement.offset)
        )
        if placement.offset and self.dedicated:
            raise Unsupported(
                f"Vulkan allows this {kind.lower()} only in a dedicated allocation, at offset 0"
            )
        self.offset = -(-OFFSET // needs.alignment) * needs.alignment if placement.offset else 0
        self.size = self.offset + needs.size

        chain = struct("VkMemoryDedicatedAllocateInfo", **itself) if self.dedicated else vk.NULL
        choices = (vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0)
        if placement.host:
            mapped = (
                vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
            )
            choices = (mapped | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped)
        self._allocate(placement, chain, self.device.memory_type(needs.memoryTypeBits, *choices))
        getattr(vk, f"vkBind{kind}Memory")(device, self.handle, self.memory, self.offset)

    def _allocate(self, placement: Placement, chain: Handle, memory_type: int) -> None:
        handle_type = getattr(vk, self.handle_type)
        with ExitStack() as on_failure:
            if source := placement.imported:
                self.size, self.offset = source.size, source.offset
                descriptor = source.new_descriptor()
                on_failure.callback(os.close, descriptor)  # Only a successful import takes it.
                chain = struct(
                    "VkImportMemoryFdInfoKHR", pNext=chain, handleType=handle_type, fd=descriptor
                )
            elif placement.external:
                chain = struct("VkExportMemoryAllocateInfo", pNext=chain, handleTypes=handle_type)
            info = struct(
                "VkMemoryAllocateInfo",
                pNext=chain,
                allocationSize=self.size,
                memoryTypeIndex=memory_type,
            )
            device = self.device.handle
            self.memory = output("VkDeviceMemory", vk.vkAllocateMemory, device, info, vk.NULL)
            on_failure.pop_all()

    def layout_of(self, aspect: int) -> Handle:
        """The VkSubresourceLayout of an image's first level."""
        part, layout = (
            struct("VkImageSubresource", aspectMask=aspect),
            struct("VkSubresourceLayout"),
        )
        vk.vkGetImageSubresourceLayout(self.device.handle, self.handle, part, layout)
        return layout

    def export(self) -> int:
        """A new file descriptor for the memory. The caller owns it."""
        info = struct(
            "VkMemoryGetFdInfoKHR",
            memory=self.memory,
            handleType=getattr(vk, self.handle_type),
        )
        return self.device.export("vkGetMemoryFdKHR", info)

    def close(self) -> None:
        getattr(vk, f"vkDestroy{self.kind}")(self.device.handle, self.handle, vk.NULL)
        vk.vkFreeMemory(self.device.handle, self.memory, vk.NULL)
        self.handle = self.memory = vk.NULL
