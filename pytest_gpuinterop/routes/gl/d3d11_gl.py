"""Direct3D 11 and OpenGL, through GL_EXT_memory_object_win32 or WGL_NV_DX_interop2."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.handles import D3D11_POINTER
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.base import BasePair, Variant
from pytest_gpuinterop.routes.d3d11 import KEYED_MUTEX, D3D11MemoryRoute
from pytest_gpuinterop.routes.external_memory import Half

_LOCK = "wgl-lock"
_BY_WGL = {"handle": D3D11_POINTER}


def _holds(fmt: Format, target: Target) -> bool:
    """WGL shows a BGRA texture as an RGBA one."""
    return fmt.name == "bgra8" or GL.holds(fmt, target)


class D3D11GLRoute(D3D11MemoryRoute):
    """`d3d11-gl`. A buffer and BGRA fit in no memory object, so they always go through WGL."""

    name = "d3d11-gl"
    specification = "GL_EXT_external_objects_win32 and WGL_NV_DX_interop2"
    clause = "a texture on a resource has its contents, once it has been handed over"
    peers = (replace(GL, holds=_holds, stateful=False, mutable_storage=False),)
    targets = (*D3D11MemoryRoute.targets, "buffer")
    variants = (
        *(replace(it, fits=lambda fmt: not fmt.order) for it in D3D11MemoryRoute.variants),
        Variant(
            "wgl",
            D3D11MemoryRoute.targets,
            _BY_WGL,
            every_format=True,
            fits=lambda fmt: not fmt.order,
        ),
    )
    syncs = (KEYED_MUTEX, _LOCK, "finish")
    sync_needs = {_LOCK: _BY_WGL}  # noqa: RUF012
    home_side: Any
    importer: Any

    def _open_peer(self, apart: bool, undo: ExitStack) -> Half:
        beside = GL.load("beside_direct3d")
        guest = undo.enter_context(closing(beside.open_guest(self.home_side)))
        importer: Half = undo.enter_context(
            closing(beside.GuestImporter(guest, self._home.identity(), self.home_side.device))
        )
        return importer

    def make(self, spec: Spec) -> View:
        if spec.handle == D3D11_POINTER or spec.target.is_buffer or spec.format.order:
            spec = replace(spec, handle=D3D11_POINTER, keyed_mutex=False)
        return super().make(spec)

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        """Microsoft documents sharing for one 2D level, and WGL's extension lists no format."""
        controls = [*refusals.of_target(spec), *refusals.of_mipmaps(spec)]
        controls += refusals.of_format(spec) if spec.handle == D3D11_POINTER else ()
        for optional, plain in controls:
            alike = replace(plain, handle=spec.handle, keyed_mutex=spec.keyed_mutex)
            yield refusals.Control(optional, alike)

    def _own_sync(self, spec: Spec) -> str:
        return _LOCK if spec.handle == D3D11_POINTER else super()._own_sync(spec)

    def lent(self, resources: Sequence[Any], sync: str) -> AbstractContextManager[Sequence[View]]:
        """A sequence may change threads meanwhile, so the context is not kept current."""
        return super().acquired(resources, sync)

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[list[View]]:
        """OpenGL's context is current throughout, for a test's own calls."""
        with self.importer.side, self.lent(resources, sync) as views:
            yield list(views)
