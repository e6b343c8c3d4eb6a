"""Direct3D 11 with OpenCL, CUDA and Vulkan. Its route with OpenGL is in `routes.gl`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from pytest_gpuinterop.apis import d3d11
from pytest_gpuinterop.apis.api import holds_separate_texels
from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.handles import D3D11_LEGACY
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.registering import Registrar
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import TARGETS, Format, Target
from pytest_gpuinterop.routes import cuda, refusals
from pytest_gpuinterop.routes.base import ENCODING_VARIANTS, BasePair, Promises, Variant
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute, Half
from pytest_gpuinterop.routes.misuse import Misuse, misuses
from pytest_gpuinterop.routes.refusals import PLAINEST
from pytest_gpuinterop.routes.registering import RegisteringRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.d3d11.side import D3D11Side
    from pytest_gpuinterop.apis.d3d11.view import D3D11View
    from pytest_gpuinterop.apis.opencl.registering import CLD3D11Registrar


KEYED_MUTEX = "keyed-mutex"

# A driver may share such a resource in place, and copy any other.
_SHARED = Variant("shared", ("2d", "2d-mip1", "2d-array", "3d", "buffer"), every_format=True)
_READ_WRITE, _USE_HOST_POINTER = 1, 8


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
    promises = Promises("import")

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


class _D3D11Route(RegisteringRoute):
    """A registering route whose home is Direct3D."""

    home = d3d11.D3D11
    home_side: "D3D11Side"
    platform = "win32"
    targets = d3d11.TARGETS
    variants: ClassVar[tuple[Variant, ...]] = (_SHARED,)
    access_flags = lean = True
    syncs: ClassVar[tuple[str, ...]] = ("implicit", "finish")

    def make(self, spec: Spec) -> "D3D11View":
        return self.home_side.create(spec, ["SHARED"] if spec.variant == _SHARED.name else [])

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[Sequence[View]]:
        try:
            with super().acquired(resources, sync) as views:
                yield views
        finally:
            self.home_side.check_for_reset()


def _references(route: "_D3D11Route") -> None:
    """Both specifications say that sharing holds a reference, until it ends."""
    with closing(route.make(PLAINEST)) as source:
        before = source.resource.references()
        with closing(route.adopt(source)) as shared:
            if (meanwhile := source.resource.references()) <= before:
                recording.note("answers", before + 1)
                message = f"sharing took a texture from {before} references to {meanwhile}"
                raise Mismatch(Cause.STATE_CHANGED, message)
            with shared.acquired("finish"):
                pass
        after = source.resource.references()
        recording.note("answers", before)
        if after != before:
            message = f"a texture had {before} references before it was shared, and {after} after"
            raise Mismatch(Cause.MEMORY_LEAK, message)


def _object_info(route: _D3D11Route) -> None:
    from pytest_gpuinterop.apis.opencl.registering import memories_of, subresource_of

    spec = replace(Spec.default(PLAINEST.format, TARGETS["2d-array"]), levels=2, level=1)
    with closing(route.share(spec)) as shared:
        said, true = [*map(subresource_of, memories_of(shared.peer))], [1, 3, 5]
        recording.note("answers", *true)
        if said != true:
            message = f"the subresources {true} are described as {said}"
            raise Mismatch(Cause.WRONG_DESCRIPTOR, message)


def _texture(
    route: "D3D11CLRoute", cleanup: ExitStack, shared: bool = False
) -> Callable[[int, int], object]:
    """The call that shares a new texture, given the flags and the subresource."""
    source = cleanup.enter_context(closing(route.make(PLAINEST)))
    if shared:
        cleanup.enter_context(closing(route.adopt(source)))
    return lambda flags, number: route.registrar.share(flags, source.resource, number)


def _enqueuing(
    route: "D3D11CLRoute", cleanup: ExitStack, acquired: bool = False
) -> Callable[[str], object]:
    """The call that acquires or releases a new shared texture."""
    shared = cleanup.enter_context(closing(route.share(PLAINEST)))
    if acquired:
        cleanup.enter_context(shared.acquired())
    return partial(route.registrar.enqueue, views=[shared.peer])


def _unshared(route: "D3D11CLRoute", cleanup: ExitStack) -> Callable[[], object]:
    plain = cleanup.enter_context(closing(route.side().create(PLAINEST)))
    return partial(route.registrar.enqueue, "Acquire", [plain])


# fmt: off
_CL_MISUSES = misuses(
    Misuse("share-twice", "sharing a subresource twice", "CL_INVALID_D3D11_RESOURCE_KHR",
           partial(_texture, shared=True), lambda share: share(_READ_WRITE, 0)),
    Misuse("no-such-subresource", "sharing a missing subresource", "CL_INVALID_VALUE",
           _texture, lambda share: share(_READ_WRITE, 1)),
    Misuse("bad-flags", "sharing with CL_MEM_USE_HOST_PTR", "CL_INVALID_VALUE",
           _texture, lambda share: share(_READ_WRITE | _USE_HOST_POINTER, 0)),
    Misuse("acquire-twice", "acquiring an acquired object",
           "CL_D3D11_RESOURCE_ALREADY_ACQUIRED_KHR",
           partial(_enqueuing, acquired=True), lambda enqueue: enqueue("Acquire")),
    Misuse("release-unacquired", "releasing an object at rest",
           "CL_D3D11_RESOURCE_NOT_ACQUIRED_KHR", _enqueuing, lambda enqueue: enqueue("Release")),
    Misuse("acquire-unshared", "acquiring an object that is not from Direct3D",
           "CL_INVALID_MEM_OBJECT", _unshared),
)
# fmt: on


class D3D11CLRoute(_D3D11Route):
    """`d3d11-cl`: OpenCL makes a memory object from a buffer, or from each subresource."""

    name = "d3d11-cl"
    specification = "cl_khr_d3d11_sharing"
    clause = "a memory object has the resource's contents, from the acquire to the release"
    peers = (replace(OPENCL, holds=lambda *it: bool(it[0].planes) or holds_separate_texels(*it)),)
    promises = Promises("memory object")
    scenarios = {"object-info": _object_info, "references": _references, **_CL_MISUSES}  # noqa: RUF012
    registrar: "CLD3D11Registrar"

    def open_registrar(self, apart: bool) -> Registrar:
        registrar: Registrar = OPENCL.load("registering").CLD3D11Registrar(self.home_side)
        return registrar

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """The two APIs pack ten-bit channels in opposite orders."""
        return not fmt.packing

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        return iter(()) if self.registrar.is_in_table(spec.format) else refusals.of_format(spec)


class D3D11CUDARoute(_D3D11Route):
    """`d3d11-cuda`: CUDA registers the resource, and maps it at each hand-over."""

    name = "d3d11-cuda"
    specification = "the CUDA driver API's Direct3D 11 interoperability"
    clause = "work issued before a map or an unmap completes before the other API's work begins"
    peers = (CUDA,)
    promises = Promises("graphics resource")
    scenarios = {  # noqa: RUF012
        "references": _references,
        **{name: it for name, it in cuda.MISUSES.items() if it.name != "missing-face"},
    }

    def open_registrar(self, apart: bool) -> Registrar:
        from pytest_gpuinterop.apis.cuda.registering import CUDAD3D11Registrar

        return CUDAD3D11Registrar(self.home_side, apart)

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """Exactly those that cudaD3D11.h lists, so none of them may be declined."""
        return fmt.is_plain
