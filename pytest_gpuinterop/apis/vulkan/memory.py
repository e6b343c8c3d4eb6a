"""An image or a buffer together with the allocation behind it."""

from contextlib import ExitStack
from typing import Any, NamedTuple

from pytest_gpuinterop.apis import handles
from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.vulkan.calls import Handle, create, output, struct, vk
from pytest_gpuinterop.apis.vulkan.device import HANDLE_WORD, LogicalDevice, handle_field
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.errors import Refused, Unsupported

OFFSET = 65536


class Placement(NamedTuple):
    """How an object is to be given its memory."""

    external: bool = False  # It is exported, unless it is imported.
    dedicated: bool = False  # Even if the driver does not ask for that.
    offset: bool = False  # At `OFFSET`, rounded up to the object's alignment.
    host: bool = False  # Mappable and coherent.
    imported: ExternalMemory | None = None
    inside: "Allocation | None" = None  # One whose memory has room before its own object.


class Allocation:
    """An object bound to memory. `kind` is "Image" or "Buffer", and `fields` fill its info."""

    handle_type = f"VK_EXTERNAL_MEMORY_HANDLE_TYPE_{handles.OPAQUE}_BIT"
    _owns_memory = True
    _nt_handle = 0  # Vulkan gives only one for an allocation.

    def __init__(
        self, device: LogicalDevice, kind: str, placement: Placement, **fields: Any
    ) -> None:
        self.device = device
        self.kind = kind
        self.memory = vk.NULL
        self.is_exported = placement.external and not placement.imported
        if placement.imported:
            self.handle_type = (
                f"VK_EXTERNAL_MEMORY_HANDLE_TYPE_{placement.imported.handle_type}_BIT"
            )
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

        if placement.inside:
            self._join(placement.inside, needs, dedication.requiresDedicatedAllocation)
            return
        self.dedicated = bool(
            placement.dedicated
            or dedication.requiresDedicatedAllocation
            or (
                dedication.prefersDedicatedAllocation
                and not (placement.offset or placement.imported)
            )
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
        allowed, source = needs.memoryTypeBits, placement.imported
        if source and source.handle_type != handles.OPAQUE:
            allowed = self._fitting_types(source, allowed)
        if source and source.memory_type is not None:
            allowed, choices = 1 << source.memory_type, (0, 0)
        self.memory_type = self.device.memory_type(allowed, *choices)
        self._allocate(placement, chain, self.memory_type)
        getattr(vk, f"vkBind{kind}Memory")(device, self.handle, self.memory, self.offset)

    def _join(self, other: "Allocation", needs: Handle, dedicated_only: bool) -> None:
        fits = needs.size <= other.offset and needs.memoryTypeBits >> other.memory_type & 1
        if dedicated_only or not fits:
            raise Unsupported(f"Vulkan cannot put this {self.kind.lower()} before another")
        self._owns_memory, self.dedicated, self.offset = False, False, 0
        self.memory, self.size = other.memory, other.size
        getattr(vk, f"vkBind{self.kind}Memory")(self.device.handle, self.handle, self.memory, 0)

    def _fitting_types(self, source: ExternalMemory, allowed: int) -> int:
        """Those of the allowed memory types that Direct3D's memory can have."""
        ask = self.device.function("vkGetMemoryWin32HandlePropertiesKHR")
        answer = struct("VkMemoryWin32HandlePropertiesKHR")
        with handles.importing(source.new_handle(), source.handle_type) as handle:
            asked = getattr(vk, self.handle_type), vk.ffi.cast("void *", handle)
            ask(self.device.handle, *asked, answer)
        if not allowed & answer.memoryTypeBits:
            raise Refused("Vulkan claims to import such an image, and no memory type suits both")
        return int(allowed & answer.memoryTypeBits)

    def _allocate(self, placement: Placement, chain: Handle, memory_type: int) -> None:
        handle_type = getattr(vk, self.handle_type)
        with ExitStack() as given:
            if source := placement.imported:
                self.size, self.offset = source.size or self.size, source.offset
                handle = source.new_handle()
                given.enter_context(handles.importing(handle, source.handle_type))
                name = f"VkImportMemory{HANDLE_WORD}InfoKHR"
                chain = struct(name, pNext=chain, handleType=handle_type, **handle_field(handle))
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

    def layout_of(self, aspect: int) -> Handle:
        """The VkSubresourceLayout of an image's first level."""
        part, layout = (
            struct("VkImageSubresource", aspectMask=aspect),
            struct("VkSubresourceLayout"),
        )
        vk.vkGetImageSubresourceLayout(self.device.handle, self.handle, part, layout)
        return layout

    def export(self) -> int:
        """A new handle of the memory. The caller owns it."""
        asked = {"memory": self.memory, "handleType": getattr(vk, self.handle_type)}
        if not IS_WINDOWS:
            return self.device.export("Memory", **asked)
        self._nt_handle = self._nt_handle or self.device.export("Memory", **asked)
        return handles.duplicate(self._nt_handle)

    def close(self) -> None:
        if self._nt_handle:
            handles.close(self._nt_handle)
            self._nt_handle = 0
        getattr(vk, f"vkDestroy{self.kind}")(self.device.handle, self.handle, vk.NULL)
        if self._owns_memory:
            vk.vkFreeMemory(self.device.handle, self.memory, vk.NULL)
        self.handle = self.memory = vk.NULL
