"""Vulkan and OpenGL, through external memory: Vulkan allocates and exports, and GL imports.

GL_EXT_external_objects requires no format. So whatever Vulkan claims to export, in a tiling that
GL claims to import, is required, and the rest is unsupported.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.errors import DriverError, Refused, Unsupported
from pytest_gpuinterop.formats import TARGETS, Format, Target
from pytest_gpuinterop.routes.route import Route, Shared, Variant

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide
    from pytest_gpuinterop.apis.vulkan.view import VulkanView
    from pytest_gpuinterop.routes.vk_gl_import import Import


class SharedMemory(Shared):
    def __init__(self, route: "VKGLRoute", vulkan: "VulkanView", imported: "Import") -> None:
        self.route = route
        self.vulkan = vulkan
        self.imported = imported
        self.gl = imported.view

    def close(self) -> None:
        try:
            self.imported.close()
        finally:
            self.vulkan.close()


class VKGLRoute(Route):
    name = "vk-gl"
    peers = (VULKAN,)
    targets = tuple(name for name, target in TARGETS.items() if not target.is_renderbuffer)
    owner = "peer"
    variants = (
        Variant("offset", ("2d", "buffer")),
        Variant("dedicated", ("2d", "buffer")),
        Variant("linear", ("2d",)),
        Variant("unpadded", ("buffer", "texture-buffer")),
    )
    syncs = ("finish", "semaphore")
    outlives_gl_name = True
    scenarios = (
        "tiling-query",
        "misuse.null-memory",
        "misuse.empty-memory",
        "misuse.small-memory",
        "misuse.late-dedication",
        "misuse.late-tiling",
        "misuse.map-buffer",
    )

    def __init__(self, gl: "GLSide") -> None:
        from pytest_gpuinterop.apis.vulkan.side import VulkanSide
        from pytest_gpuinterop.routes.vk_gl_import import device_chooser, gl_pads
        from pytest_gpuinterop.routes.vk_gl_semaphores import Semaphores

        super().__init__(gl)
        self.vulkan = VulkanSide(device_chooser(gl))
        self._semaphores = Semaphores.where_advertised(gl, self.vulkan)
        self._gl_pads = cache(partial(gl_pads, gl, self.vulkan))

    @property
    def usual_sync(self) -> str:
        return "semaphore" if self._semaphores else "finish"

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        return fmt.vk is not None

    def side(self, peer: str = "") -> Side:
        return self.vulkan

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> SharedMemory:
        from pytest_gpuinterop.routes.vk_gl_import import Import

        if spec.target.is_renderbuffer or spec.mutable:
            raise Unsupported("imported memory can back only immutable textures and buffers")
        with ExitStack() as undo:
            vulkan = self.vulkan.create(spec, exported=True)
            undo.callback(vulkan.close)
            fmt = spec.format
            if spec.target.is_image and fmt.is_plain_rgb and self._gl_pads(fmt):
                raise Unsupported(f"OpenGL pads {fmt} to four channels, and {fmt.vk} has three")
            if before:
                before(vulkan)
                self.vulkan.queue.finish()
            imported = Import(self.gl, vulkan, spec)
            undo.callback(imported.close)
            shared = SharedMemory(self, vulkan, imported)
            self._hand_to_gl([shared], wait=True)
            undo.pop_all()
        return shared

    @contextmanager
    def acquired(self, resources: Sequence[SharedMemory], sync: str = "") -> Iterator[list[View]]:
        if sync == "semaphore" and not self._semaphores:
            raise Unsupported("OpenGL and Vulkan do not both have semaphores as file descriptors")
        wait = sync == "finish" or not self._semaphores
        self._hand_to_vulkan(resources, wait)
        try:
            yield [shared.vulkan for shared in resources]
        finally:
            self._hand_to_gl(resources, wait)

    # Only a semaphore operation tells GL an image's layout, and makes it resolve any compression.
    # So where there are semaphores, "finish" uses them too, and adds the waits on the host.

    def _hand_to_vulkan(self, resources: Sequence[SharedMemory], wait: bool) -> None:
        if self._semaphores:
            with self._renewing_after_errors():
                self._semaphores.signal_from_gl([shared.imported for shared in resources])
        if wait:
            self.gl.finish()
        semaphore = self._semaphores and self._semaphores.to_vulkan
        with self.vulkan.queue.recording(wait=semaphore) as commands:
            for shared in resources:
                shared.vulkan.change_owner(commands, to_vulkan=True)

    def _hand_to_gl(self, resources: Sequence[SharedMemory], wait: bool) -> None:
        semaphore = self._semaphores and self._semaphores.to_gl
        with self.vulkan.queue.recording(signal=semaphore) as commands:
            for shared in resources:
                shared.vulkan.change_owner(commands, to_vulkan=False)
        if wait:
            self.vulkan.queue.finish()
        if self._semaphores:
            with self._renewing_after_errors():
                self._semaphores.wait_in_gl([shared.imported for shared in resources])

    @contextmanager
    def _renewing_after_errors(self) -> Iterator[None]:
        """A signal whose wait failed would let GL run ahead in every later case."""
        try:
            yield
        except DriverError as error:
            if self._semaphores and not error.sticky:
                self._semaphores.close()
                self._semaphores = type(self._semaphores)(self.vulkan)
            raise

    def run_scenario(self, name: str) -> None:
        from pytest_gpuinterop.routes.vk_gl_import import PLAINEST, claimed_tilings
        from pytest_gpuinterop.routes.vk_gl_misuse import MISUSES

        if name != "tiling-query":
            MISUSES[name](self)
        elif not claimed_tilings(PLAINEST):
            raise Refused("OpenGL lists no tiling for rgba8, and so claims to import no image")

    def close(self) -> None:
        try:
            if self._semaphores:
                self._semaphores.close()
                self._semaphores = None
        finally:
            self.vulkan.close()
