"""What Vulkan images and buffers have in common, and buffers, also as texel buffers."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.dma_buf import LINEAR
from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.resource import FEW_USES, Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, create, struct, vk
from pytest_gpuinterop.apis.vulkan.instance import format_number
from pytest_gpuinterop.apis.vulkan.memory import Allocation, Placement
from pytest_gpuinterop.apis.vulkan.queue import Stage
from pytest_gpuinterop.apis.vulkan.shaders import LOCAL_SIZE, shader_name
from pytest_gpuinterop.apis.vulkan.workspace import Workspace
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array

VALUE_BYTES = 16
_VECTORS_IN_A_BLOCK = 1024  # As in access.glsl. Every driver allows so many.
Release = Callable[[Callable[[], None]], object]  # It is given the step that destroys something.

_WRITERS = {method.name: method for method in VULKAN.writers}
_READERS = {method.name: method for method in VULKAN.readers}

# Some GL drivers want room past a buffer's end. The variant "unpadded" shows that fault alone,
# so that it does not hide what happens to the data of every other buffer.
PADDING = 256
USES = (
    "TRANSFER_SRC",
    "TRANSFER_DST",
    "UNIFORM_BUFFER",
    "STORAGE_BUFFER",
    "INDEX_BUFFER",
    "VERTEX_BUFFER",
    "INDIRECT_BUFFER",
)
_FEW_USES = ("TRANSFER_SRC", "TRANSFER_DST", "STORAGE_BUFFER")
TEXEL_USES = ("UNIFORM_TEXEL_BUFFER", "STORAGE_TEXEL_BUFFER")


@dataclass(frozen=True)
class VulkanObject:
    """A VkImage or a VkBuffer, and what is needed to use it. Handles are the `vulkan` package's.

    An image is in VK_IMAGE_LAYOUT_GENERAL and must be left so. Submit work to `queue`.
    """

    handle: Any
    format: int
    usage: int
    memory: Any
    memory_offset: int
    instance: Any
    physical_device: Any
    device: Any
    queue: Any
    queue_family: int


def texel_count(box: Box) -> int:
    return box.width * box.height * box.depth


class VulkanView(View):
    """A Vulkan image or buffer, and the allocation behind it."""

    allocation: Allocation
    usage: int
    features: int  # VkFormatFeatureFlags for this object's tiling, or for buffers.
    other_family = 2**32 - 2  # VK_QUEUE_FAMILY_EXTERNAL.
    has_keyed_mutex = False
    _holds_export = False  # Whether this queue owns an object that another may outlast.

    def __init__(self, side: Workspace, spec: Spec) -> None:
        if spec.format.vk is None:
            raise Unsupported(f"Vulkan has no counterpart of {spec.format}")
        self.side = side
        self.queue = side.queue
        self.spec = spec
        self.format = spec.format
        self.vk_format = format_number(spec.format.vk)
        self._kept = ExitStack()
        self._kept_sets: dict[Box, tuple[str, Handle, Stage]] = {}

    def _placement(
        self, external: bool, dedicated_only: bool, memory: ExternalMemory | None, beside: Any
    ) -> Placement:
        dedicated = memory.dedicated if memory else dedicated_only or self.spec.dedicated
        self._holds_export = external and not memory
        self.has_keyed_mutex = bool(memory and memory.keyed_mutex)
        inside = beside.allocation if beside else None
        return Placement(external, dedicated, self.spec.offset, imported=memory, inside=inside)

    @property
    def native(self) -> VulkanObject:
        device = self.side.device
        return VulkanObject(
            handle=self.allocation.handle,
            format=self.vk_format,
            usage=self.usage,
            memory=self.allocation.memory,
            memory_offset=self.allocation.offset,
            instance=self.side.instance.handle,
            physical_device=device.physical.handle,
            device=device.handle,
            queue=self.queue.lend(),
            queue_family=device.family,
        )

    def write(self, method: str, box: Box, data: Array) -> None:
        self._check(method, _WRITERS[method].applies(self.format, self.spec.target))
        getattr(self, f"_write_{method}".replace("-", "_"))(box, data)

    def read(self, method: str, box: Box) -> Array:
        self._check(method, _READERS[method].applies(self.format, self.spec.target))
        data: Array = getattr(self, f"_read_{method}".replace("-", "_"))(box)
        return data

    def start_read(self, method: str, box: Box) -> Callable[[], Array]:
        self._check(method, not (self.format.is_depth or self.format.planes))
        later = ExitStack()
        stage = self.queue.own_stage(texel_count(box) * codecs.texel_bytes(self.format), later)
        self._copy_out(box, stage)
        self.queue.submit(vk.NULL)

        def collect() -> Array:
            with later:
                return self._collect_codes(stage, box)

        return collect

    def close(self) -> None:
        if self.allocation.handle:
            try:
                if (
                    self._holds_export
                ):  # Without this half of a transfer, an import has no contents.
                    with self.queue.recording() as commands:
                        self.change_owner(commands, to_vulkan=False)
                self.queue.finish_if_busy()
            finally:
                self._kept.close()
                self.allocation.close()

    def _check(self, method: str, applies: bool) -> None:
        if not self.allocation.handle:
            raise ValueError("this Vulkan object has been closed")
        if not applies:
            raise Unsupported(f"Vulkan has no {method} for {self.format} {self.spec.target}")

    def _need(self, feature: str) -> None:
        name = f"VK_FORMAT_FEATURE_{feature}_BIT"
        if not self.features & getattr(vk, name):
            raise Unsupported(f"Vulkan does not claim {name} for {self.format.vk}")

    def _staged(self, data: Array) -> Stage:
        stage = self.queue.stage(data.nbytes)
        np.copyto(stage.bytes.view(data.dtype).reshape(data.shape), data)
        recording.note("vk.staged", stage.bytes, True)
        return stage

    def _staged_values(self, values: Array) -> Stage:
        return self._staged(values.astype(codecs.value_dtype(self.format), copy=False))

    def _collect_values(self, stage: Stage, box: Box) -> Array:
        values = self.queue.collect(stage).view(codecs.value_dtype(self.format))
        return values.reshape(*box.shape, 4)

    def _collect_codes(self, stage: Stage, box: Box) -> Array:
        texel = codecs.empty_memory(self.format, ())
        memory = self.queue.collect(stage).view(texel.dtype)
        return codecs.unpack(self.format, memory.reshape(*box.shape, texel.size))

    def _write_image(self, box: Box, values: Array) -> None:
        tiling = "linear" if self.spec.linear or self.spec.modifier == LINEAR else "optimal"
        use = tiling if self.spec.target.is_image else "buffer"
        if not self.side.device.physical.writes_without_format(self.vk_format, use):
            raise Unsupported(f"Vulkan does not claim writes without a format for {self.format.vk}")
        self._dispatch("image", box, self._staged_values(values))

    def _read_sample(self, box: Box) -> Array:
        stage = self.queue.stage(texel_count(box) * VALUE_BYTES)
        self._dispatch("sample", box, stage)
        return self._collect_values(stage, box)

    def _read_copy(self, box: Box) -> Array:
        stage = self.queue.stage(texel_count(box) * codecs.texel_bytes(self.format))
        self._copy_out(box, stage)
        return self._collect_codes(stage, box)

    def _read_kept_sample(self, box: Box) -> Array:
        compute, target = self.side.compute, self.spec.target
        if box not in self._kept_sets:
            stage = self.queue.own_stage(texel_count(box) * VALUE_BYTES, self._kept)
            descriptor, view = self._shader_view(False, box.level, self._kept.callback)
            self._kept_sets[box] = (
                descriptor,
                compute.keep(descriptor, view, stage, self._kept),
                stage,
            )
        descriptor, kept, stage = self._kept_sets[box]
        shader = shader_name("sample", self.format, target)
        compute.run(shader, descriptor, None, box, target.samples, stage, kept=kept)
        return self._collect_values(stage, box)

    def _dispatch(self, method: str, box: Box, stage: Stage) -> None:
        if stage.bytes.size > self.side.device.physical.properties.limits.maxStorageBufferRange:
            raise Unsupported("so many texels exceed Vulkan's maxStorageBufferRange")
        descriptor, view = self._shader_view(method == "image", box.level, self.queue.when_idle)
        shader = shader_name(method, self.format, self.spec.target)
        self.side.compute.run(shader, descriptor, view, box, self.spec.target.samples, stage)

    @abstractmethod
    def _copy_out(self, box: Box, stage: Stage) -> None: ...

    @abstractmethod
    def _shader_view(self, storage: bool, level: int, release: Release) -> tuple[str, Handle]:
        """A descriptor type, and a view for it."""

    @abstractmethod
    def _barrier(self, commands: Handle, **fields: int) -> None:
        """Record a memory barrier for the whole object."""

    def change_owner(self, commands: Handle, to_vulkan: bool) -> None:
        """Record this queue's half of a transfer from or to whoever shares the memory."""
        if self.allocation.handle:  # Or it was deleted first, and the memory lives on.
            self._barrier(commands, **self._transfer_of(to_vulkan))

    def _transfer_of(self, to_vulkan: bool) -> dict[str, int]:
        self._holds_export = to_vulkan and self.allocation.is_exported
        ours, theirs = self.side.device.family, self.other_family
        written = vk.VK_ACCESS_MEMORY_WRITE_BIT
        return {
            "srcAccessMask": 0 if to_vulkan else written,
            "dstAccessMask": written | vk.VK_ACCESS_MEMORY_READ_BIT if to_vulkan else 0,
            "srcQueueFamilyIndex": theirs if to_vulkan else ours,
            "dstQueueFamilyIndex": ours if to_vulkan else theirs,
        }


def buffer_usage(features: int) -> int:
    """Every use, since an importer may put it to any, less those that the format lacks."""
    texels = [use for use in TEXEL_USES if features & getattr(vk, f"VK_FORMAT_FEATURE_{use}_BIT")]
    return sum(getattr(vk, f"VK_BUFFER_USAGE_{use}_BIT") for use in (*USES, *texels))


class VulkanBuffer(VulkanView):
    """A buffer with every usage that its format allows it."""

    def __init__(
        self,
        side: Workspace,
        spec: Spec,
        external: bool,
        memory: ExternalMemory | None,
        beside: Any = None,
    ) -> None:
        super().__init__(side, spec)
        physical = side.device.physical
        self.features = physical.format_features(self.vk_format).buffer
        self.usage = buffer_usage(self.features)
        if spec.variant == FEW_USES:
            self.usage = sum(getattr(vk, f"VK_BUFFER_USAGE_{use}_BIT") for use in _FEW_USES)
        self.usage = spec.usage or self.usage
        self._stride = codecs.texel_bytes(self.format)
        self.size = spec.size[0] * self._stride
        exportable, dedicated_only = physical.buffer_export(self.usage)
        if external and not exportable:
            raise Unsupported("Vulkan does not claim to share buffers")
        if memory and dedicated_only and not memory.dedicated:
            raise Unsupported("Vulkan imports a buffer only from an allocation that is dedicated")
        self.allocation = Allocation(
            side.device,
            "Buffer",
            self._placement(external, external and dedicated_only, memory, beside),
            size=self.size + (PADDING if spec.padded else 0),
            usage=self.usage,
        )

    def copy(self, source: Handle, destination: Handle, region: tuple[int, int, int]) -> None:
        with self.queue.recording() as commands:
            vk.vkCmdCopyBuffer(commands, source, destination, 1, array("VkBufferCopy", [region]))

    def _write_copy(self, box: Box, codes: Array) -> None:
        stage = self._staged(codecs.pack(self.format, codes))
        region = (stage.offset, box.x * self._stride, stage.bytes.size)
        self.copy(stage.buffer, self.allocation.handle, region)

    def _copy_out(self, box: Box, stage: Stage) -> None:
        region = (box.x * self._stride, stage.offset, stage.bytes.size)
        self.copy(self.allocation.handle, stage.buffer, region)

    def _write_storage(self, box: Box, codes: Array) -> None:
        whole = (self.allocation.handle, 0, self.size)
        self.side.compute.run("store", "STORAGE_BUFFER", whole, box, 1, self._staged(codes))

    def _read_storage(self, box: Box) -> Array:
        stage, whole = (
            self.queue.stage(box.width * VALUE_BYTES),
            (self.allocation.handle, 0, self.size),
        )
        self.side.compute.run("load", "STORAGE_BUFFER", whole, box, 1, stage)
        return self._collect_codes(stage, box)

    def _read_uniform(self, box: Box) -> Array:
        parts = []
        for start in range(box.x, box.x + box.width, _VECTORS_IN_A_BLOCK):
            part = box._replace(x=0, width=min(_VECTORS_IN_A_BLOCK, box.x + box.width - start))
            stage = self.queue.stage(part.width * VALUE_BYTES)
            span = (self.allocation.handle, start * VALUE_BYTES, stage.bytes.size)
            self.side.compute.run("uniform", "UNIFORM_BUFFER", span, part, 1, stage)
            parts.append(self._collect_codes(stage, part))
        return np.concatenate(parts, axis=2)

    def _shader_view(self, storage: bool, level: int, release: Release) -> tuple[str, Handle]:
        descriptor = "STORAGE_TEXEL_BUFFER" if storage else "UNIFORM_TEXEL_BUFFER"
        self._need(descriptor)
        limits = self.side.device.physical.properties.limits
        most = min(limits.maxTexelBufferElements, limits.maxComputeWorkGroupCount[0] * LOCAL_SIZE)
        if self.spec.size[0] > most:
            raise Unsupported(f"a Vulkan shader reaches at most {most} texels of a buffer")
        device = self.side.device.handle
        view = create(
            "BufferView",
            device,
            buffer=self.allocation.handle,
            format=self.vk_format,
            range=self.size,
        )
        release(lambda: vk.vkDestroyBufferView(device, view, vk.NULL))
        return descriptor, view

    def _barrier(self, commands: Handle, **fields: int) -> None:
        barrier = struct(
            "VkBufferMemoryBarrier", buffer=self.allocation.handle, size=2**64 - 1, **fields
        )
        stage = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.vkCmdPipelineBarrier(commands, stage, stage, 0, 0, vk.NULL, 1, barrier, 0, vk.NULL)
