"""GL_EXT_semaphore for Mesa's CPU drivers, which lack it, so that the route's use of it runs.

The semaphores are real Vulkan ones. This plays GL's part by submitting their signals and waits to
the route's own queue, where the validation layers see whether each wait has its signal.
"""

import ctypes
import os

from pytest_gpuinterop.apis.external import BINARY
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.external import SHARER
from pytest_gpuinterop.apis.vulkan.calls import array, struct, vk
from pytest_gpuinterop.apis.vulkan.external import VulkanSharer
from pytest_gpuinterop.apis.vulkan.instance import PhysicalDevice


class Pretence:
    def __init__(self):
        self.by_descriptor = {}
        self.by_name = []

    def install(self):
        open_sharer = SHARER.__init__

        def with_semaphores(importer, side):
            side.extensions = {*side.extensions, "GL_EXT_semaphore", "GL_EXT_semaphore_fd"}
            open_sharer(importer, side)

        SHARER.__init__ = with_semaphores
        PhysicalDevice.shares_semaphores = lambda device, handle_type, timeline=False: not timeline
        VulkanSharer.export_semaphore = lambda sharer, kind, cleanup: self.export(sharer, cleanup)
        for name in dir(self):
            if name.startswith("gl"):
                setattr(gl, name, getattr(self, name))

    def export(self, sharer, cleanup):
        self.side = sharer.side
        semaphore, descriptor = sharer._new_semaphore(BINARY, False, cleanup).handle, os.dup(0)
        self.by_descriptor[descriptor] = semaphore
        return semaphore, descriptor

    def glGenSemaphoresEXT(self, count, names):
        self.by_name.append(None)
        ctypes.cast(names, ctypes.POINTER(ctypes.c_uint))[0] = len(self.by_name)

    def glImportSemaphoreFdEXT(self, name, handle_type, descriptor):
        assert handle_type == gl.GL_HANDLE_TYPE_OPAQUE_FD_EXT
        self.by_name[name - 1] = self.by_descriptor.pop(descriptor)
        os.close(descriptor)

    def glDeleteSemaphoresEXT(self, count, names):
        self.by_name[ctypes.cast(names, ctypes.POINTER(ctypes.c_uint))[0] - 1] = None

    def glSignalSemaphoreEXT(self, name, *barriers):
        semaphores = self._named(name, *barriers)
        gl.glFinish()
        self._submit(signalSemaphoreCount=1, pSignalSemaphores=semaphores)

    def glWaitSemaphoreEXT(self, name, *barriers):
        semaphores = self._named(name, *barriers)
        stages = array("uint32_t", [vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT])
        self._submit(waitSemaphoreCount=1, pWaitSemaphores=semaphores, pWaitDstStageMask=stages)
        vk.vkQueueWaitIdle(self.side.queue.handle)

    def _named(self, name, buffer_count, buffers, texture_count, textures, layouts):
        assert sum(gl.glIsBuffer(int(buffer)) for buffer in buffers) == buffer_count
        assert sum(gl.glIsTexture(int(texture)) for texture in textures) == texture_count
        assert len(layouts) == texture_count
        assert all(
            gl.GL_LAYOUT_GENERAL_EXT <= it <= gl.GL_LAYOUT_TRANSFER_DST_EXT for it in layouts
        )
        return array("VkSemaphore", [self.by_name[name - 1]])

    def _submit(self, **fields):
        vk.vkQueueSubmit(self.side.queue.handle, 1, struct("VkSubmitInfo", **fields), vk.NULL)
