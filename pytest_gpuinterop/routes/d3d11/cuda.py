"""Direct3D 11 and CUDA, through the driver API's graphics resources."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.cuda.storage import Registration, needs_surface
from pytest_gpuinterop.apis.external import no_such_adapter
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes.base import BasePair
from pytest_gpuinterop.routes.cuda_mapping import mapped
from pytest_gpuinterop.routes.cuda_misuse import MISUSES
from pytest_gpuinterop.routes.d3d11.registering import D3D11RegisteringRoute
from pytest_gpuinterop.routes.promises import Promises

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.cuda.side import CUDASide
    from pytest_gpuinterop.apis.d3d11.side import D3D11Side
    from pytest_gpuinterop.apis.d3d11.view import D3D11View


class D3D11CUDARoute(D3D11RegisteringRoute):
    """`d3d11-cuda`: CUDA registers the resource, and maps it at each hand-over."""

    name = "d3d11-cuda"
    specification = "the CUDA driver API's Direct3D 11 interoperability"
    clause = "work issued before a map or an unmap completes before the other API's work begins"
    peers = (CUDA,)
    promises = Promises("graphics resource")
    scenarios = (
        "references",
        *(f"misuse.{name}" for name, it in MISUSES.items() if it.target != "cube"),
    )

    def __init__(self, home_side: "D3D11Side", private_context: bool = False) -> None:
        from pytest_gpuinterop.apis.cuda import devices
        from pytest_gpuinterop.apis.cuda.side import CUDASide

        super().__init__(home_side)
        luids = {device: devices.luid(device) for device in devices.all_devices()}
        device = next((it for it, luid in luids.items() if luid == home_side.luid), None)
        if device is None:
            found = ((devices.describe(it).device, luid) for it, luid in luids.items())
            raise no_such_adapter(CUDA.title, found, home_side.identity())
        recording.note("cu.choosing_device")
        self.cuda, self.emulated = CUDASide(device, private_context), devices.is_stand_in()

    def another(self) -> "D3D11CUDARoute":
        return D3D11CUDARoute(self.home_side, private_context=True)

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """Exactly those that cudaD3D11.h lists, so none of them may be declined."""
        return fmt.is_plain

    def side(self, peer: str = "") -> "CUDASide":
        return self.cuda

    def _register(self, source: "D3D11View", cleanup: ExitStack) -> View:
        spec = replace(source.spec, format=replace(source.format, cuda_required=True))
        if spec.access is Access.WRITE_ONLY and spec.levels > 1:
            raise Unsupported("CUDA's write-discard flag would give up the other levels too")
        self.cuda.make_current()
        binding, surface = self.cuda.bindings, spec.target.is_image and needs_surface(spec)
        resource = binding.register_direct3d(source.resource, spec.access, surface)
        view = self.cuda.view(spec, spec.format, Registration(binding, resource))
        return cleanup.enter_context(closing(view))

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[list[View]]:
        try:
            with mapped(self, self.cuda, [it.peer for it in resources], sync) as views:
                yield views
        finally:
            self.home_side.check_for_reset()

    def run_scenario(self, name: str) -> None:
        if name == "references":
            self._check_references(Spec.default(FORMATS["rgba8"], TARGETS["2d"]))
            return
        misuse = MISUSES[name.removeprefix("misuse.")]
        shared: Any
        with closing(self.share(Spec.default(FORMATS["rgba8"], TARGETS[misuse.target]))) as shared:
            misuse.check(shared.peer.binding, shared.peer.storage.resource)
