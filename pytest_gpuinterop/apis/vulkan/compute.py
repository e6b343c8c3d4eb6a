"""Runs `access.glsl` between a view of a resource and staging memory."""

from contextlib import ExitStack

from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, create, output, struct, vk
from pytest_gpuinterop.apis.vulkan.queue import MOST_RECORDINGS, Queue, Stage
from pytest_gpuinterop.apis.vulkan.shaders import LOCAL_SIZE, spirv

_DESCRIPTORS = (
    "SAMPLED_IMAGE",
    "STORAGE_IMAGE",
    "UNIFORM_TEXEL_BUFFER",
    "STORAGE_TEXEL_BUFFER",
    "COMBINED_IMAGE_SAMPLER",
    "STORAGE_BUFFER",
    "UNIFORM_BUFFER",
)
_MOST_PLANES = 3  # A converting sampler may take a descriptor for each.
_PUSHED_BYTES = 28


def _descriptor_type(name: str) -> int:
    return int(getattr(vk, f"VK_DESCRIPTOR_TYPE_{name}"))


class Compute:
    """The pipelines and descriptors of one queue's shaders."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._device = queue.device.handle
        # By a descriptor type or a shader, and the sampler that is built in, if any.
        self._layouts: dict[tuple[str, Handle], tuple[Handle, Handle]] = {}
        self._pipelines: dict[tuple[str, Handle], Handle] = {}
        self._pool = self._new_pool(MOST_RECORDINGS)

    def _new_pool(self, sets: int) -> Handle:
        sizes = [(_descriptor_type(name), sets * _MOST_PLANES) for name in _DESCRIPTORS]
        listed = {"poolSizeCount": len(sizes), "pPoolSizes": array("VkDescriptorPoolSize", sizes)}
        return create("DescriptorPool", self._device, maxSets=sets, **listed)

    def keep(self, descriptor: str, view: Handle, stage: Stage, cleanup: ExitStack) -> Handle:
        """A descriptor set for `run` that lasts until `cleanup` is closed."""
        pool = self._new_pool(1)
        cleanup.callback(vk.vkDestroyDescriptorPool, self._device, pool, vk.NULL)
        return self._describe(pool, self._layouts_for(descriptor, None)[0], descriptor, view, stage)

    def _layouts_for(self, descriptor: str, sampler: Handle) -> tuple[Handle, Handle]:
        if (descriptor, sampler) not in self._layouts:
            self._layouts[descriptor, sampler] = self._make_layouts(descriptor, sampler)
        return self._layouts[descriptor, sampler]

    def _make_layouts(self, descriptor: str, sampler: Handle) -> tuple[Handle, Handle]:
        stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
        samplers = array("VkSampler", [sampler]) if sampler else vk.NULL
        bindings = [
            (0, _descriptor_type(descriptor), 1, stage, samplers),
            (1, _descriptor_type("STORAGE_BUFFER"), 1, stage, vk.NULL),
        ]
        set_layout = create(
            "DescriptorSetLayout",
            self._device,
            bindingCount=len(bindings),
            pBindings=array("VkDescriptorSetLayoutBinding", bindings),
        )
        return set_layout, create(
            "PipelineLayout",
            self._device,
            setLayoutCount=1,
            pSetLayouts=array("VkDescriptorSetLayout", [set_layout]),
            pushConstantRangeCount=1,
            pPushConstantRanges=array("VkPushConstantRange", [(stage, 0, _PUSHED_BYTES)]),
        )

    def _make_pipeline(self, shader: str, layout: Handle) -> Handle:
        code = spirv(shader)
        words = array("uint32_t", memoryview(code).cast("I").tolist())
        module = create("ShaderModule", self._device, codeSize=len(code), pCode=words)
        stage = struct(
            "VkPipelineShaderStageCreateInfo",
            stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
            module=module,
            pName=array("char", b"main"),
        )
        info = struct("VkComputePipelineCreateInfo", stage=stage[0], layout=layout)
        try:
            return output(
                "VkPipeline", vk.vkCreateComputePipelines, self._device, vk.NULL, 1, info, vk.NULL
            )
        finally:
            vk.vkDestroyShaderModule(self._device, module, vk.NULL)

    def _describe(
        self, pool: Handle, set_layout: Handle, descriptor: str, view: Handle, stage: Stage
    ) -> Handle:
        info = struct(
            "VkDescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=1,
            pSetLayouts=array("VkDescriptorSetLayout", [set_layout]),
        )
        described = output("VkDescriptorSet", vk.vkAllocateDescriptorSets, self._device, info)
        if pool is self._pool:
            self._queue.when_idle(lambda: vk.vkResetDescriptorPool(self._device, pool, 0))
        if "IMAGE" in descriptor:
            image = (vk.NULL, view, vk.VK_IMAGE_LAYOUT_GENERAL)
            texels = {"pImageInfo": array("VkDescriptorImageInfo", [image])}
        elif "TEXEL" in descriptor:
            texels = {"pTexelBufferView": array("VkBufferView", [view])}
        else:
            texels = {"pBufferInfo": array("VkDescriptorBufferInfo", [view])}
        span = (stage.buffer, stage.offset, stage.bytes.size)
        staging = {"pBufferInfo": array("VkDescriptorBufferInfo", [span])}
        for binding, (name, what) in enumerate(((descriptor, texels), ("STORAGE_BUFFER", staging))):
            write = struct(
                "VkWriteDescriptorSet",
                dstSet=described,
                dstBinding=binding,
                descriptorCount=1,
                descriptorType=_descriptor_type(name),
                **what,
            )
            vk.vkUpdateDescriptorSets(self._device, 1, write, 0, vk.NULL)
        return described

    def run(
        self,
        shader: str,
        descriptor: str,
        view: Handle,
        box: Box,
        samples: int,
        stage: Stage,
        sampler: Handle = None,
        kept: Handle = None,
    ) -> None:
        """`view` is a VkImageView of the box's level, a VkBufferView, or a span of a buffer."""
        set_layout, layout = self._layouts_for(descriptor, sampler)
        if (shader, sampler) not in self._pipelines:
            self._pipelines[shader, sampler] = self._make_pipeline(shader, layout)
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        pushed = array("int32_t", [box.x, box.y, box.z, samples, box.width, box.height, box.depth])
        with self._queue.recording() as commands:
            described = kept or self._describe(self._pool, set_layout, descriptor, view, stage)
            sets = array("VkDescriptorSet", [described])
            vk.vkCmdBindPipeline(commands, point, self._pipelines[shader, sampler])
            vk.vkCmdBindDescriptorSets(commands, point, layout, 0, 1, sets, 0, vk.NULL)
            vk.vkCmdPushConstants(
                commands, layout, vk.VK_SHADER_STAGE_COMPUTE_BIT, 0, _PUSHED_BYTES, pushed
            )
            vk.vkCmdDispatch(commands, -(-box.width // LOCAL_SIZE), box.height, box.depth)

    def close(self) -> None:
        for pipeline in self._pipelines.values():
            vk.vkDestroyPipeline(self._device, pipeline, vk.NULL)
        for set_layout, layout in self._layouts.values():
            vk.vkDestroyPipelineLayout(self._device, layout, vk.NULL)
            vk.vkDestroyDescriptorSetLayout(self._device, set_layout, vk.NULL)
        vk.vkDestroyDescriptorPool(self._device, self._pool, vk.NULL)
