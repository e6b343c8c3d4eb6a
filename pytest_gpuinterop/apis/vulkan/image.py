"""Images. Between Vulkan's commands they are in the general layout, which every access accepts."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from pytest_gpuinterop.apis.external import ExternalMemory, layout_name
from pytest_gpuinterop.apis.resource import GENERAL, Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, create, struct, vk
from pytest_gpuinterop.apis.vulkan.image_plan import ImagePlan, Region, plan_image
from pytest_gpuinterop.apis.vulkan.instance import format_number
from pytest_gpuinterop.apis.vulkan.memory import Allocation, Placement
from pytest_gpuinterop.apis.vulkan.queue import Queue, Stage
from pytest_gpuinterop.apis.vulkan.shaders import shape_of
from pytest_gpuinterop.apis.vulkan.view import VALUE_BYTES, Release, VulkanView, texel_count
from pytest_gpuinterop.apis.vulkan.workspace import Workspace
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array

VIEW_TYPES = {"1DArray": "1D_ARRAY", "2DArray": "2D_ARRAY", "2DMS": "2D", "3D": "3D"}
_COLOUR, _DEPTH, _STENCIL, _FIRST_PLANE = 1, 2, 4, 16  # VkImageAspectFlagBits.
_ALL = 2**32 - 1  # All the remaining levels or layers, and also VK_QUEUE_FAMILY_IGNORED.


class Attachment(NamedTuple):
    """A view of some layers of one level, in the general layout."""

    view: Handle
    format: int
    samples: int
    aspect: int  # Colour or depth. Stencil is kept.
    size: tuple[int, int]


def _render_pass(device: Handle, attachment: Attachment, load: int) -> Handle:
    general, is_depth = (
        vk.VK_IMAGE_LAYOUT_GENERAL,
        attachment.aspect != vk.VK_IMAGE_ASPECT_COLOR_BIT,
    )
    described = struct(
        "VkAttachmentDescription",
        format=attachment.format,
        samples=attachment.samples,
        loadOp=load,
        initialLayout=general,
        finalLayout=general,
    )
    if is_depth:
        used = (0, vk.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL)
        roles = {"pDepthStencilAttachment": array("VkAttachmentReference", [used])}
    else:
        used = (0, vk.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL)
        colours = array("VkAttachmentReference", [used])
        roles = {"colorAttachmentCount": 1, "pColorAttachments": colours}
    # The pass changes the layout on its way in and out, and the implicit dependencies are too weak.
    stages = (vk.VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
    written, outside = vk.VK_ACCESS_MEMORY_WRITE_BIT, 2**32 - 1
    accesses = (written, written | vk.VK_ACCESS_MEMORY_READ_BIT)
    dependencies = [(outside, 0, *stages[::-1], *accesses), (0, outside, *stages, *accesses)]
    return create(
        "RenderPass",
        device,
        attachmentCount=1,
        pAttachments=described,
        subpassCount=1,
        pSubpasses=struct("VkSubpassDescription", **roles),
        dependencyCount=len(dependencies),
        pDependencies=array("VkSubpassDependency", dependencies),
    )


def clear_in_pass(queue: Queue, attachment: Attachment, box: Box, value: Handle) -> None:
    """A whole level is cleared as the pass begins. For a part, the pass loads what is there."""
    device, (width, height) = queue.device.handle, attachment.size
    whole = (box.width, box.height) == attachment.size
    load = vk.VK_ATTACHMENT_LOAD_OP_CLEAR if whole else vk.VK_ATTACHMENT_LOAD_OP_LOAD
    with queue.recording() as commands:
        render_pass = _render_pass(device, attachment, load)
        queue.when_idle(lambda: vk.vkDestroyRenderPass(device, render_pass, vk.NULL))
        framebuffer = create(
            "Framebuffer",
            device,
            renderPass=render_pass,
            attachmentCount=1,
            pAttachments=array("VkImageView", [attachment.view]),
            width=width,
            height=height,
            layers=box.depth,
        )
        queue.when_idle(lambda: vk.vkDestroyFramebuffer(device, framebuffer, vk.NULL))
        begin = struct(
            "VkRenderPassBeginInfo",
            renderPass=render_pass,
            framebuffer=framebuffer,
            renderArea=((0, 0), attachment.size),
            clearValueCount=1,
            pClearValues=value,
        )
        vk.vkCmdBeginRenderPass(commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
        if not whole:
            clear = array("VkClearAttachment", [(attachment.aspect, 0, value[0])])
            area = array("VkClearRect", [(((box.x, box.y), (box.width, box.height)), 0, box.depth)])
            vk.vkCmdClearAttachments(commands, 1, clear, 1, area)
        vk.vkCmdEndRenderPass(commands)


def value_format(fmt: Format) -> str:
    """The format that holds values unconverted, and so is the other end of a blit."""
    return "R32G32B32A32_" + {Kind.INT: "SINT", Kind.UINT: "UINT"}.get(fmt.kind, "SFLOAT")


@cache
def why_not(use: str, usage: int, format_name: str | None) -> str:
    """Empty if `usage` has the flag for `use`, which is its name without prefix and suffix."""
    name = f"VK_IMAGE_USAGE_{use}_BIT"
    if usage & getattr(vk, name):
        return ""
    return f"Vulkan does not claim {name} for such an image of {format_name}"


def _layers(aspect: int, level: int, region: Region) -> tuple[int, int, int, int]:
    return aspect, level, region.first_layer, region.layers


def _image_barrier(commands: Handle, image: Handle, aspects: int, **fields: int) -> None:
    fields.setdefault("oldLayout", vk.VK_IMAGE_LAYOUT_GENERAL)
    fields.setdefault("newLayout", vk.VK_IMAGE_LAYOUT_GENERAL)
    barrier = struct(
        "VkImageMemoryBarrier",
        image=image,
        subresourceRange=(aspects, 0, _ALL, 0, _ALL),
        **fields,
    )
    stage = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
    vk.vkCmdPipelineBarrier(commands, stage, stage, 0, 0, vk.NULL, 0, vk.NULL, 1, barrier)


def _give_first_layout(commands: Handle, image: Handle, aspects: int) -> None:
    _image_barrier(
        commands,
        image,
        aspects,
        oldLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
        dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
        srcQueueFamilyIndex=_ALL,
        dstQueueFamilyIndex=_ALL,
    )


def _copy(
    commands: Handle, image: Handle, where: tuple[int, int, Region], stage: Stage, inward: bool
) -> None:
    """Copy between staging memory and an (aspect, level, region) of an image."""
    region = where[2]
    copy = array(
        "VkBufferImageCopy", [(stage.offset, 0, 0, _layers(*where), region.offset, region.extent)]
    )
    if inward:
        vk.vkCmdCopyBufferToImage(
            commands, stage.buffer, image, vk.VK_IMAGE_LAYOUT_GENERAL, 1, copy
        )
    else:
        vk.vkCmdCopyImageToBuffer(
            commands, image, vk.VK_IMAGE_LAYOUT_GENERAL, stage.buffer, 1, copy
        )


class VulkanImage(VulkanView):
    """An image with every usage that the driver allows it."""

    def __init__(
        self,
        side: Workspace,
        spec: Spec,
        external: bool,
        memory: ExternalMemory | None,
        beside: Any = None,
    ) -> None:
        super().__init__(side, spec)
        plan = plan_image(side.device.physical, spec, external, memory)
        placement = self._placement(external, plan.limits.dedicated_only, memory, beside)
        self._make(plan, partial(Allocation, side.device, "Image", placement), bool(memory))

    def _make(self, plan: ImagePlan, allocate: Callable[..., Allocation], imported: bool) -> None:
        spec = self.spec
        self.kind, self.features, self.usage = plan.kind, plan.features, plan.kind.usage
        self._typed_aspect = _DEPTH if self.format.is_depth else _COLOUR
        self._aspects = self._typed_aspect | _STENCIL * self.format.has_stencil
        self.allocation = allocate(
            **self._shape(Region.of(spec.target, spec.in_texels(spec.box(0)))),
            flags=plan.kind.flags,
            format=self.vk_format,
            tiling=plan.kind.tiling,
            usage=self.usage,
            mipLevels=spec.levels,
            samples=spec.target.samples,
        )
        if not imported:  # An import has its layout from the exporter, and would lose its contents.
            with self.queue.recording() as commands:
                _give_first_layout(commands, self.allocation.handle, self._aspects)

    def _shape(self, size: Region) -> dict[str, Any]:
        return {"imageType": self.kind.type, "extent": size.extent, "arrayLayers": size.layers}

    def plane(self, index: int) -> View:
        return _Plane(self, index)

    def _need_use(self, use: str) -> None:
        if reason := why_not(use, self.usage, self.format.vk):
            raise Unsupported(reason)

    def _barrier(self, commands: Handle, **fields: int) -> None:
        _image_barrier(commands, self.allocation.handle, self._aspects, **fields)

    def _transfer(self, aspect: int, box: Box, stage: Stage, inward: bool) -> None:
        self._need_use("TRANSFER_DST" if inward else "TRANSFER_SRC")
        where = (aspect, box.level, Region.of(self.spec.target, self.spec.in_texels(box)))
        with self.queue.recording() as commands:
            _copy(commands, self.allocation.handle, where, stage, inward)

    def _planes(self) -> list[tuple[int, np.dtype[Any]]]:
        """Depth and stencil are copied apart, each as an array of this type."""
        depth = (_DEPTH, codecs.code_dtype(self.format))
        return [depth, (_STENCIL, np.dtype(np.uint8))] if self.format.has_stencil else [depth]

    def _write_copy(self, box: Box, codes: Array) -> None:
        if not self.format.is_depth:
            self._transfer(_COLOUR, box, self._staged(codecs.pack(self.format, codes)), True)
            return
        for channel, (aspect, dtype) in enumerate(self._planes()):
            self._transfer(aspect, box, self._staged(codes[..., channel].astype(dtype)), True)

    def _copy_out(self, box: Box, stage: Stage) -> None:
        self._transfer(_COLOUR, box, stage, False)

    def _read_copy(self, box: Box) -> Array:
        if not self.format.is_depth:
            return super()._read_copy(box)
        codes = np.empty((*box.shape, len(self.format.channels)), codecs.code_dtype(self.format))
        for channel, (aspect, dtype) in enumerate(self._planes()):
            stage = self.queue.stage(texel_count(box) * dtype.itemsize)
            self._transfer(aspect, box, stage, False)
            codes[..., channel] = self.queue.collect(stage).view(dtype).reshape(box.shape)
        if self.format.bits[0] == 24:
            codes &= 0xFFFFFF  # The top byte of a copied depth is undefined.
        return codes

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        if typed or not self.format.is_depth:
            return super().as_read(method, typed, data)
        return [data[..., n].astype(dtype) for n, (_, dtype) in enumerate(self._planes())]

    def _blit(self, box: Box, stage: Stage, inward: bool) -> None:
        """Convert between the box and staged values, through a scratch image of values."""
        self._need("BLIT_DST" if inward else "BLIT_SRC")
        self._need_use("TRANSFER_DST" if inward else "TRANSFER_SRC")
        region = Region.of(self.spec.target, box)
        whole = Region((0, 0, 0), region.extent, 0, region.layers)
        scratch = Allocation(
            self.side.device,
            "Image",
            Placement(),
            **self._shape(whole),
            format=format_number(value_format(self.format)),
            usage=vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
            mipLevels=1,
            samples=1,
        )
        self.queue.when_idle(scratch.close)
        ends = [
            (self.allocation.handle, _layers(_COLOUR, box.level, region), region.corners),
            (scratch.handle, _layers(_COLOUR, 0, whole), whole.corners),
        ]
        (source, *origin), (destination, *goal) = reversed(ends) if inward else ends
        blit = array("VkImageBlit", [(*origin, *goal)])
        layout = vk.VK_IMAGE_LAYOUT_GENERAL
        with self.queue.recording() as commands:
            _give_first_layout(commands, scratch.handle, _COLOUR)
            if inward:
                _copy(commands, scratch.handle, (_COLOUR, 0, whole), stage, True)
                self.queue.barrier(commands)
            vk.vkCmdBlitImage(
                commands, source, layout, destination, layout, 1, blit, vk.VK_FILTER_NEAREST
            )
            if not inward:
                self.queue.barrier(commands)
                _copy(commands, scratch.handle, (_COLOUR, 0, whole), stage, False)

    def _write_blit(self, box: Box, values: Array) -> None:
        self._blit(box, self._staged_values(values), True)

    def _read_blit(self, box: Box) -> Array:
        stage = self.queue.stage(texel_count(box) * VALUE_BYTES)
        self._blit(box, stage, False)
        return self._collect_values(stage, box)

    def _write_clear(self, box: Box, values: Array) -> None:
        self._need_use("TRANSFER_DST")
        region = Region.of(self.spec.target, box)
        if region.extent != Region.of(self.spec.target, self.spec.box(box.level)).extent:
            raise Unsupported("Vulkan clears only whole layers of a level")
        part = (self._typed_aspect, box.level, 1, region.first_layer, region.layers)
        texel = np.ascontiguousarray(values[0, 0, 0], codecs.value_dtype(self.format))
        if self.format.is_depth:
            clear = vk.vkCmdClearDepthStencilImage
            value = struct("VkClearDepthStencilValue", depth=float(texel[0]))
        else:
            clear = vk.vkCmdClearColorImage
            value = struct("VkClearColorValue", uint32=texel.view(np.uint32).tolist())
        ranges = array("VkImageSubresourceRange", [part])
        with self.queue.recording() as commands:
            clear(commands, self.allocation.handle, vk.VK_IMAGE_LAYOUT_GENERAL, value, 1, ranges)

    def _write_render_pass(self, box: Box, values: Array) -> None:
        use = "DEPTH_STENCIL_ATTACHMENT" if self.format.is_depth else "COLOR_ATTACHMENT"
        view = self._view(use, "2D_ARRAY", (self._aspects, box.level, 1, box.z, box.depth))
        whole, samples = self.spec.box(box.level), self.spec.target.samples
        size = (whole.width, whole.height)
        # A depth is the first word of a VkClearValue, as red is.
        texel = np.ascontiguousarray(values[0, 0, 0], codecs.value_dtype(self.format))
        value = array("VkClearValue", [{"color": {"uint32": texel.view(np.uint32).tolist()}}])
        attachment = Attachment(view, self.vk_format, samples, self._typed_aspect, size)
        clear_in_pass(self.queue, attachment, box, value)

    def _shader_view(self, storage: bool, level: int, release: Release) -> tuple[str, Handle]:
        use, shape = "STORAGE" if storage else "SAMPLED", VIEW_TYPES[shape_of(self.spec.target)]
        part = (self._typed_aspect, level, 1, 0, _ALL)
        return f"{use}_IMAGE", self._view(use, shape, part, release=release)

    def _read_yuv(self, box: Box) -> Array:
        conversion, sampler = self.side.yuv.sampler(
            self.vk_format, self.spec.encoding, self.features
        )
        stage = self.queue.stage(texel_count(box) * VALUE_BYTES)
        converting = struct("VkSamplerYcbcrConversionInfo", conversion=conversion)
        view = self._view("SAMPLED", "2D", (_COLOUR, 0, 1, 0, 1), converting)
        self.side.compute.run("sampler2D", "COMBINED_IMAGE_SAMPLER", view, box, 1, stage, sampler)
        return self._collect_values(stage, box)

    def _view(
        self,
        use: str,
        shape: str,
        part: tuple[int, ...],
        chain: Handle = None,
        release: Release | None = None,
    ) -> Handle:
        """A VkImageView for the next recording. By default it lasts until the queue is idle."""
        self._need_use(use)
        self.queue.make_room()
        device = self.side.device.handle
        view = create(
            "ImageView",
            device,
            pNext=struct(
                "VkImageViewUsageCreateInfo",
                pNext=chain or vk.NULL,
                usage=getattr(vk, f"VK_IMAGE_USAGE_{use}_BIT"),
            ),
            image=self.allocation.handle,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{shape}"),
            format=self.vk_format,
            subresourceRange=part,
        )
        (release or self.queue.when_idle)(lambda: vk.vkDestroyImageView(device, view, vk.NULL))
        return view

    def change_owner(self, commands: Handle, to_vulkan: bool) -> None:
        """Whoever shares the memory has the image in `spec.layout`."""
        if self.spec.layout == GENERAL or not self.allocation.handle:
            super().change_owner(commands, to_vulkan)
            return
        theirs = getattr(vk, f"VK_IMAGE_LAYOUT_{layout_name(self.spec)}_OPTIMAL")
        within_queue = {
            "srcAccessMask": vk.VK_ACCESS_MEMORY_WRITE_BIT,
            "dstAccessMask": vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
            "srcQueueFamilyIndex": _ALL,
            "dstQueueFamilyIndex": _ALL,
        }
        if not to_vulkan:
            self._barrier(commands, newLayout=theirs, **within_queue)
        self._barrier(commands, oldLayout=theirs, newLayout=theirs, **self._transfer_of(to_vulkan))
        if to_vulkan:
            self._barrier(commands, oldLayout=theirs, **within_queue)


class _Plane(View):
    """One plane of an image, which only copies reach."""

    def __init__(self, image: VulkanImage, index: int) -> None:
        self.spec, self._image = image.spec.plane(index), image
        self.format, planes = self.spec.format, image.format.planes
        # A packed format is one colour aspect, which is addressed by whole texels.
        self._aspect = _FIRST_PLANE << index if planes[1:] else _COLOUR
        self._texels_across = 1 if planes[1:] else planes[0].subsampling[0]

    @property
    def native(self) -> object:
        return self._image.native

    def _transfer(self, box: Box, stage: Stage, inward: bool) -> None:
        across = self._texels_across
        texels = box._replace(x=box.x * across, width=box.width * across)
        self._image._transfer(self._aspect, texels, stage, inward)

    def write(self, method: str, box: Box, data: Array) -> None:
        self._transfer(box, self._image._staged(codecs.pack(self.format, data)), True)

    def read(self, method: str, box: Box) -> Array:
        queue = self._image.queue
        stage = queue.stage(texel_count(box) * codecs.texel_bytes(self.format))
        self._transfer(box, stage, False)
        return queue.collect(stage).view(codecs.code_dtype(self.format)).reshape(*box.shape, -1)

    def close(self) -> None:
        """It is the image's."""
