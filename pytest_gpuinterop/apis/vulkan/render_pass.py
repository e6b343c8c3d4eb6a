"""A render pass that writes one value to a part of an attachment."""

from typing import NamedTuple

from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, create, struct, vk
from pytest_gpuinterop.apis.vulkan.queue import Queue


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
