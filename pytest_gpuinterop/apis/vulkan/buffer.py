"""Buffers, also as texel buffers."""

from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, create, struct, vk
from pytest_gpuinterop.apis.vulkan.memory import Allocation
from pytest_gpuinterop.apis.vulkan.shaders import LOCAL_SIZE
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.apis.vulkan.workspace import Workspace
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array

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
TEXEL_USES = ("UNIFORM_TEXEL_BUFFER", "STORAGE_TEXEL_BUFFER")


def buffer_usage(features: int) -> int:
    """Every use, since an importer may put it to any, less those that the format lacks."""
    texels = [use for use in TEXEL_USES if features & getattr(vk, f"VK_FORMAT_FEATURE_{use}_BIT")]
    return sum(getattr(vk, f"VK_BUFFER_USAGE_{use}_BIT") for use in (*USES, *texels))


class VulkanBuffer(VulkanView):
    """A buffer with every usage that its format allows it."""

    def __init__(
        self, side: Workspace, spec: Spec, external: bool, memory: ExternalMemory | None
    ) -> None:
        super().__init__(side, spec)
        physical = side.device.physical
        self.features = physical.format_features(self.vk_format).buffer
        self.usage = buffer_usage(self.features)
        self._stride = codecs.texel_bytes(self.format)
        self.size = spec.size[0] * self._stride
        exportable, dedicated_only = physical.buffer_export(self.usage)
        if external and not exportable:
            raise Unsupported("Vulkan does not claim to export buffers")
        self.allocation = Allocation(
            side.device,
            "Buffer",
            self._placement(external, external and dedicated_only, memory),
            size=self.size + (PADDING if spec.padded else 0),
            usage=self.usage,
        )

    def _copy(self, source: Handle, destination: Handle, region: tuple[int, int, int]) -> None:
        with self.queue.recording() as commands:
            vk.vkCmdCopyBuffer(commands, source, destination, 1, array("VkBufferCopy", [region]))

    def _write_copy(self, box: Box, codes: Array) -> None:
        stage = self._staged(codecs.pack(self.format, codes))
        region = (stage.offset, box.x * self._stride, stage.bytes.size)
        self._copy(stage.buffer, self.allocation.handle, region)

    def _read_copy(self, box: Box) -> Array:
        stage = self.queue.stage(box.width * self._stride)
        region = (box.x * self._stride, stage.offset, stage.bytes.size)
        self._copy(self.allocation.handle, stage.buffer, region)
        return self._collect_codes(stage, box)

    def _shader_view(self, storage: bool, level: int) -> tuple[str, Handle]:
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
        self.queue.when_idle(lambda: vk.vkDestroyBufferView(device, view, vk.NULL))
        return descriptor, view

    def _barrier(self, commands: Handle, **fields: int) -> None:
        barrier = struct(
            "VkBufferMemoryBarrier", buffer=self.allocation.handle, size=2**64 - 1, **fields
        )
        stage = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.vkCmdPipelineBarrier(commands, stage, stage, 0, 0, vk.NULL, 1, barrier, 0, vk.NULL)
