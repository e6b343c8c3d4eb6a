"""Direct3D 11 as an exporter of textures: by NT or legacy handles, with a keyed mutex or none."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from ctypes import byref, c_uint64, c_void_p
from functools import partial

from pytest_gpuinterop.apis import handles
from pytest_gpuinterop.apis.d3d11.names import Constant
from pytest_gpuinterop.apis.d3d11.resources import RTV, SRV, UAV
from pytest_gpuinterop.apis.d3d11.side import D3D11Side
from pytest_gpuinterop.apis.d3d11.texture import D3D11Texture
from pytest_gpuinterop.apis.d3d11.view import D3D11View
from pytest_gpuinterop.apis.external import (
    EXPORTER_KEY,
    IMPORTER_KEY,
    MUTEX_MILLISECONDS,
    RENDER,
    SAMPLE,
    STORE,
    DeviceIdentity,
    Exporter,
    ExternalMemory,
)
from pytest_gpuinterop.apis.handles import D3D11_LEGACY, D3D11_NT, D3D11_POINTER
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import DriverError

_USES = {RENDER: RTV, SAMPLE: SRV, STORE: UAV}


def _handles_of(view: D3D11View, handle_type: str) -> Callable[[], int]:
    """Direct3D makes only one NT handle for a resource, so importers get copies of that."""
    handle = c_void_p()
    if handle_type == D3D11_POINTER:
        handle = view.resource
    elif handle_type == D3D11_LEGACY:
        with closing(view.resource.query("IDXGIResource")) as resource:
            resource.check("GetSharedHandle", byref(handle))
    else:
        access = Constant("DXGI_SHARED_RESOURCE", "READ", "WRITE")
        with closing(view.resource.query("IDXGIResource1")) as resource:
            resource.check("CreateSharedHandle", None, access, None, byref(handle))
    number = handle.value or 0
    view.cleanup.callback(handles.close, number, handle_type)
    return partial(handles.duplicate, number) if handle_type == D3D11_NT else lambda: number


def _no_pitches() -> tuple[int, int]:
    raise NotImplementedError("no texture of Direct3D is linear")


class D3D11Exporter(Exporter[D3D11View, None]):
    """Direct3D's half of a route over external memory. At rest it holds each keyed mutex."""

    side: D3D11Side
    semaphores = ()
    has_keyed_mutexes = True

    def __init__(self, side: D3D11Side) -> None:
        self.side = side

    def identity(self) -> DeviceIdentity:
        return self.side.identity()

    def export(self, spec: Spec, cleanup: ExitStack) -> tuple[D3D11View, ExternalMemory]:
        handle_type = spec.handle or D3D11_NT
        sharing = ["SHARED_KEYEDMUTEX" if spec.keyed_mutex else "SHARED"]
        if handle_type == D3D11_NT:
            sharing.append("SHARED_NTHANDLE")
        view = self.side.create(spec, () if handle_type == D3D11_POINTER else sharing)
        cleanup.callback(view.close)
        try:
            new_handle = _handles_of(view, handle_type)
        except DriverError as error:
            self.side.excuse_sharing(spec, sharing, error)
            raise
        if spec.keyed_mutex:
            view.mutex = view.cleanup.enter_context(closing(view.resource.query("IDXGIKeyedMutex")))
            self.acquire([view], None)
        unfit = {}
        if isinstance(view, D3D11Texture):
            unfit = {use: view.why_not(kind) for use, kind in _USES.items() if view.why_not(kind)}
        place = (0, 0, True)  # Direct3D tells no size, and each resource has its own memory.
        named = (f"DXGI_FORMAT_{spec.format.dxgi}", unfit, _no_pitches)
        return view, ExternalMemory(new_handle, *place, *named, handle_type, spec.keyed_mutex)

    def release(self, views: Sequence[D3D11View], signal: None, value: int = 0) -> None:
        self.side.context.call("Flush")  # OpenSharedResource asks for it after an update.
        for mutex in filter(None, (view.mutex for view in views)):
            mutex.check("ReleaseSync", c_uint64(IMPORTER_KEY))

    def acquire(self, views: Sequence[D3D11View], wait: None, value: int = 0) -> None:
        self.side.check_for_reset()
        for mutex in filter(None, (view.mutex for view in views)):
            mutex.check("AcquireSync", c_uint64(EXPORTER_KEY), MUTEX_MILLISECONDS)


SHARER = D3D11Exporter
