"""The semaphores that order GL's work and Vulkan's on the vk-gl route."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.gl.calls import delete, generate, gl
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Unavailable
from pytest_gpuinterop.routes.vk_gl_import import Import, import_descriptor


class Semaphores:
    """One semaphore for each direction. Every signal is followed at once by its wait."""

    def __init__(self, vulkan: VulkanSide) -> None:
        with ExitStack() as cleanup:
            self.to_vulkan, self._signalled_by_gl = self._share(vulkan, cleanup)
            self.to_gl, self._awaited_by_gl = self._share(vulkan, cleanup)
            self._cleanup = cleanup.pop_all()

    @classmethod
    def where_advertised(cls, side: GLSide, vulkan: VulkanSide) -> "Semaphores | None":
        in_gl = side.has("GL_EXT_semaphore") and side.has("GL_EXT_semaphore_fd")
        if not (in_gl and vulkan.device.physical.exports_semaphores()):
            return None
        try:
            return cls(vulkan)
        except DriverError as error:
            vulkan.close()
            raise Unavailable(
                f"Both APIs advertise semaphores, but {error}",
                "Report this to the driver's vendor",
                Cause.REFUSED,
            ) from None

    @staticmethod
    def _share(vulkan: VulkanSide, cleanup: ExitStack) -> tuple[Any, int]:
        semaphore, descriptor = vulkan.export_semaphore()
        cleanup.callback(vulkan.destroy_semaphore, semaphore)
        name = generate(gl.glGenSemaphoresEXT)
        cleanup.callback(delete, gl.glDeleteSemaphoresEXT, name)
        import_descriptor(gl.glImportSemaphoreFdEXT, name, descriptor=descriptor)
        return semaphore, name

    @staticmethod
    def _barriers(imports: Sequence[Import]) -> tuple[Any, ...]:
        alive = [each for each in imports if each.view.name]
        buffers, textures = (
            np.array([i.storage_name for i in alive if i.view.spec.target.is_image == image], "u4")
            for image in (False, True)
        )
        layouts = np.full_like(textures, gl.GL_LAYOUT_GENERAL_EXT)
        return buffers.size, buffers, textures.size, textures, layouts

    def signal_from_gl(self, imports: Sequence[Import]) -> None:
        gl.glSignalSemaphoreEXT(self._signalled_by_gl, *self._barriers(imports))
        gl.glFlush()  # Vulkan may wait only for a signal that has been submitted.

    def wait_in_gl(self, imports: Sequence[Import]) -> None:
        gl.glWaitSemaphoreEXT(self._awaited_by_gl, *self._barriers(imports))

    def close(self) -> None:
        with self._cleanup:
            gl.glFinish()
