"""Vulkan and OpenGL, through external memory: Vulkan allocates and exports, and GL imports."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.formats import TARGETS, Format
from pytest_gpuinterop.formats.table import derive_format
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.routes.base import BasePair, BaseShared, by_other_call
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute
from pytest_gpuinterop.routes.gl.route import BASE_LEVEL, SETUPS, SWIZZLE

# GL_EXT_external_objects pairs no formats, and GL may keep a packed one's channels in any order, or
# in more bits. So each Vulkan format that could hold it is tried.
# By GL's format, the other Vulkan formats with its channels. The last of some has more bits.
_OTHERS = {
    "rgb565": "B5G6R5_UNORM_PACK16",
    "rgba4": "B4G4R4A4_UNORM_PACK16 A4R4G4B4_UNORM_PACK16 A4B4G4R4_UNORM_PACK16 R8G8B8A8_UNORM",
    "rgb5_a1": "B5G5R5A1_UNORM_PACK16 A1R5G5B5_UNORM_PACK16 R8G8B8A8_UNORM",
    "rgb10_a2": "A2R10G10B10_UNORM_PACK32",
    "rgb10_a2ui": "A2R10G10B10_UINT_PACK32",
}


_BY_NAME = by_other_call("1d", "2d", "2d-array", "3d", "2d-ms", "buffer")


def is_open_choice(spec: Spec) -> bool:
    return spec.format.name in _OTHERS and spec.target.is_image


def _candidates(fmt: Format, stored: Format) -> Iterator[Format]:
    """`fmt` as each Vulkan format has it that has the bits which GL stores."""
    for name in (str(fmt.vk), *_OTHERS[fmt.name].split()):
        if (held := derive_format(name)) and held.bits == stored.bits:
            yield replace(fmt, bits=held.bits, packing=held.packing, vk=name)


def _arrives(shared: BaseShared) -> bool:
    home, box = shared.home, shared.home.spec.box()
    codes = patterns.noise(home.format, box.shape, 0)
    home.write("upload", box, codes)
    with shared.acquired("finish") as view:
        return np.array_equal(view.read("copy", box), codes)


@recording.step("left_out")
def find_layout(fmt: Format, gl: Side, share: Callable[[Spec], BaseShared]) -> Format | None:
    """The one through which data arrives. If there is none, the cases will show why."""
    plain = Spec.default(fmt, TARGETS["2d"])
    with closing(gl.create(plain)) as ordinary:
        stored = ordinary.format
    for candidate in _candidates(fmt, stored):
        try:
            with closing(share(replace(plain, format=candidate))) as shared:
                if _arrives(shared):
                    return candidate
        except (Mismatch, Refused, Unsupported) as error:
            if is_sticky(error):
                raise
    return None


class _MemoryPair(BasePair):
    """A memory object, and the texture or buffer that is in it at present."""

    def __init__(
        self, route: "VKGLRoute", source: View, memory_object: int, cleanup: ExitStack
    ) -> None:
        self.route, self.peer, self.memory_object = route, source, memory_object
        self.view_cleanup = cleanup.enter_context(ExitStack())
        route.new_view(self)
        self._cleanup = cleanup.pop_all()


class VKGLRoute(ExternalMemoryRoute):
    """`vk-gl`: GL_EXT_external_objects."""

    name = "vk-gl"
    specification = "GL_EXT_external_objects"
    clause = "an object in a memory object has its storage there, from the given offset"
    home = GL
    setups = SETUPS
    peers = (VULKAN,)
    targets = tuple(name for name, target in TARGETS.items() if not target.is_renderbuffer)
    owner = "peer"
    lean = False
    variants = (*ExternalMemoryRoute.variants, SWIZZLE, BASE_LEVEL, _BY_NAME)
    # Nothing says that a texture outlives its memory object.
    promises = replace(
        ExternalMemoryRoute.promises,
        handle="memory object",
        has_views=True,
        in_any_context=True,
        packs=True,
    )
    home_side: Any
    importer: Any
    scenarios: ClassVar[tuple[str, ...]] = (
        "tiling-query",
        "uuid-query",
        "object-info",
        "last-instance",
        "misuse.null-memory",
        "misuse.empty-memory",
        "misuse.small-memory",
        "misuse.late-dedication",
        "misuse.late-tiling",
        "misuse.map-buffer",
    )

    @cached_property
    def _layouts(self) -> dict[str, Format | None]:
        return {}

    def layout_of(self, spec: Spec) -> str | None:
        found = self._layouts.get(spec.format.name) if is_open_choice(spec) else None
        return f"VK_FORMAT_{found.vk}" if found else None

    def make(self, spec: Spec) -> View:
        """A packed format is exported in the layout that GL was found to use."""
        name = spec.format.name
        if is_open_choice(spec):
            if name not in self._layouts:
                self._layouts[name] = None  # The search exports each candidate as it is.
                self._layouts[name] = find_layout(spec.format, self.home_side, self.share)
            spec = replace(spec, format=self._layouts[name] or spec.format)
        return super().make(spec)

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BasePair:
        if not spec.target.is_renderbuffer:
            return super().share(spec, before)
        from pytest_gpuinterop.apis.gl.external import renderbuffer_on

        with ExitStack() as cleanup:
            texture = super().share(replace(spec, target=TARGETS["2d"]), before)
            cleanup.callback(texture.close)
            renderbuffer = renderbuffer_on(self.home_side, spec, texture.home, cleanup)
            return BasePair(self, renderbuffer, texture.peer, cleanup.pop_all())

    def adopt(self, source: View) -> _MemoryPair:
        with ExitStack() as cleanup:
            self.exporter.side.finish()
            name = self.importer.memory_object(source.spec, self._memories[source], cleanup)
            return _MemoryPair(self, source, name, cleanup)

    def new_view(self, shared: _MemoryPair) -> None:
        source, cleanup = shared.peer, shared.view_cleanup
        memory = self._memories[source]
        shared.home = self.importer.place(source.spec, memory, shared.memory_object, cleanup)
        self._bring_home(source, shared.home, cleanup)

    def drop_view(self, shared: _MemoryPair) -> None:
        shared.view_cleanup.close()

    def run_scenario(self, name: str) -> None:
        from pytest_gpuinterop.routes.gl.vk_gl_scenarios import SCENARIOS

        SCENARIOS[name](self)


class VKGLESRoute(VKGLRoute):
    """`vk-gles`: the same extension in OpenGL ES."""

    name = "vk-gles"
    home = GLES
    setups = GLES.setups
    lean = True
    variants = VKGLRoute.variants[:-1]  # It has no direct state access.
    # ES lets the query name no 2D texture, and the extension does not say that it adds one.
    scenarios = tuple(name for name in VKGLRoute.scenarios if name != "tiling-query")
