"""Vulkan and OpenGL, through external memory: Vulkan allocates and exports, and GL imports."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.formats import TARGETS
from pytest_gpuinterop.routes.base import BasePair
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute
from pytest_gpuinterop.routes.gl.route import BASE_LEVEL, SWIZZLE, Route


class VKGLRoute(ExternalMemoryRoute, Route):
    """`vk-gl`: GL_EXT_external_objects."""

    name = "vk-gl"
    peers = (VULKAN,)
    targets = tuple(name for name, target in TARGETS.items() if not target.is_renderbuffer)
    owner = "peer"
    variants = (*ExternalMemoryRoute.variants, SWIZZLE, BASE_LEVEL)
    scenarios = (
        "tiling-query",
        "misuse.null-memory",
        "misuse.empty-memory",
        "misuse.small-memory",
        "misuse.late-dedication",
        "misuse.late-tiling",
        "misuse.map-buffer",
    )

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BasePair:
        if not spec.target.is_renderbuffer:
            return super().share(spec, before)
        from pytest_gpuinterop.routes.gl.vk_gl_renderbuffer import renderbuffer_on

        with ExitStack() as cleanup:
            texture = super().share(replace(spec, target=TARGETS["2d"]), before)
            cleanup.callback(texture.close)
            renderbuffer = renderbuffer_on(self.gl, spec, texture.home, cleanup)
            return BasePair(self, renderbuffer, texture.peer, cleanup.pop_all())

    def run_scenario(self, name: str) -> None:
        from pytest_gpuinterop.routes.gl.vk_gl_scenarios import SCENARIOS

        SCENARIOS[name](self)
