"""Routes on which a peer imports the memory of a Direct3D texture. OpenGL's is in `routes.gl`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.handles import D3D11_LEGACY
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.routes.base import BasePair, Variant
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute, Half
from pytest_gpuinterop.routes.yuv import ENCODING_VARIANTS

KEYED_MUTEX = "keyed-mutex"


def _pass(giver: Half, given: list[View], taker: Half, taken: list[View], waits: bool) -> None:
    giver.release(given, None)
    if waits:
        giver.side.finish()
    taker.acquire(taken, None)


class D3D11MemoryRoute(ExternalMemoryRoute):
    """A texture has an NT handle, and a keyed mutex if the peer has those."""

    home = D3D11
    platform = "win32"
    targets: ClassVar[tuple[str, ...]] = ("2d", "2d-mip0", "2d-mip1", "2d-array", "3d")
    variants: ClassVar[tuple[Variant, ...]] = (
        Variant("no-mutex", ("2d",), {"keyed_mutex": False}, every_format=True),
        Variant("legacy", ("2d",), {"handle": D3D11_LEGACY}, every_format=True),
        Variant(
            "legacy-no-mutex",
            ("2d",),
            {"handle": D3D11_LEGACY, "keyed_mutex": False},
            every_format=True,
        ),
    )
    syncs: ClassVar[tuple[str, ...]] = (KEYED_MUTEX, "finish")
    outlives_home = False  # Its mutex would be abandoned.

    @property
    def usual_sync(self) -> str:
        return KEYED_MUTEX if self.importer.has_keyed_mutexes else "finish"

    def make(self, spec: Spec) -> View:
        keyed = spec.keyed_mutex and self.importer.has_keyed_mutexes
        return super().make(replace(spec, keyed_mutex=keyed))

    def _own_sync(self, spec: Spec) -> str:
        """What orders the two APIs on such a resource."""
        return KEYED_MUTEX if spec.keyed_mutex else "finish"

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[list[View]]:
        """A resource's own lock is always used, and "finish" adds a wait on the host."""
        homes, peers = [pair.home for pair in resources], [pair.peer for pair in resources]
        own = {self._own_sync(view.spec) for view in homes}
        if sync not in ("", "finish") and own != {sync}:
            raise Unsupported(f"with {self.peers[0].title}, this resource has no {sync} here")
        waits = "finish" in (sync, *own)
        _pass(self._home, homes, self._peer, peers, waits)
        try:
            yield peers
        finally:
            _pass(self._peer, peers, self._home, homes, waits)


class D3D11VKRoute(D3D11MemoryRoute):
    """`d3d11-vk`: Vulkan makes an image like the texture, on the texture's memory."""

    name = "d3d11-vk"
    specification = "VK_KHR_external_memory_win32"
    clause = "an image on a texture's memory has its contents, once it has been handed over"
    peers = (VULKAN,)
    variants = (*D3D11MemoryRoute.variants, *ENCODING_VARIANTS)
