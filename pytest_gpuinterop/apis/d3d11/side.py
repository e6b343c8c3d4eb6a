"""Direct3D 11 on one adapter."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property

from pytest_gpuinterop.apis.d3d11 import TARGETS
from pytest_gpuinterop.apis.d3d11.com import Interface
from pytest_gpuinterop.apis.d3d11.device import adapters
from pytest_gpuinterop.apis.d3d11.resources import BINDS, UAV, buffer_view, new_buffer
from pytest_gpuinterop.apis.d3d11.texture import D3D11Texture
from pytest_gpuinterop.apis.d3d11.view import D3D11Buffer, D3D11View, D3D11Workspace
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import Opening, Side, declinable
from pytest_gpuinterop.apis.workload import queue_work
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS

_BUSY_THREADS = 64
# Direct3D 11.1 guarantees that these can be shared, whatever a driver claims.
_ALWAYS_SHARED = ("rgba8", "srgb8_alpha8", "bgra8", "rgb10_a2", "rgba16f")


class D3D11Side(D3D11Workspace, Side):
    """Direct3D 11 on one adapter."""

    copies_buffers = True

    def copy_buffer(self, source: D3D11View, destination: D3D11View) -> None:
        self.context.call("CopyResource", destination.resource, source.resource)

    def create(self, spec: Spec, sharing: Sequence[str] = ()) -> D3D11View:
        """`sharing` has its D3D11_RESOURCE_MISC flags, without that prefix."""
        if spec.target.name not in TARGETS or spec.format.dxgi is None:
            raise Unsupported(f"no {spec.format} {spec.target} is made in Direct3D")
        try:
            with declinable(sharing or spec.format.name not in _ALWAYS_SHARED):
                return (D3D11Texture if spec.target.is_image else D3D11Buffer)(self, spec, sharing)
        except DriverError as error:
            self.check_for_reset()
            self.excuse_sharing(spec, sharing, error)
            raise

    def excuse_sharing(self, spec: Spec, sharing: Sequence[str], error: DriverError) -> None:
        """Raise `Unsupported` unless Direct3D must be able to share such a resource."""
        claimed = "SHAREABLE" in self.format_support(str(spec.format.dxgi))[1]
        is_plain = spec.target.name == "2d" and spec.levels == 1
        documented = "SHARED_KEYEDMUTEX" in sharing or "SHARED_NTHANDLE" not in sharing
        owed = is_plain and documented and (claimed or spec.format.name in _ALWAYS_SHARED)
        if sharing and not (owed or error.sticky):
            raise Unsupported(f"Direct3D need not share such a resource, and {error}")

    @cached_property
    def _busy_event(self) -> Interface:
        return self.new_event()

    def keep_busy(self) -> None:
        fmt, call = FORMATS["r32ui"], self.context.call
        with (
            closing(new_buffer(self.device, 4 * _BUSY_THREADS, BINDS[UAV])) as buffer,
            buffer_view(self.device, UAV, buffer, str(fmt.dxgi), _BUSY_THREADS) as states,
        ):

            def dispatch(steps: int) -> None:
                self.shaders.compute("BUSY", fmt, "", None, states, Box(0, 0, 0, 0, steps, 1, 1))

            queue_work(self.driver, dispatch, self.finish)
        call("End", self._busy_event)
        call("Flush")

    def is_busy(self) -> bool:
        return not self.has_reached(self._busy_event)

    def close(self) -> None:
        for made in ("shaders", "_busy_event"):
            if made in vars(self):
                getattr(self, made).close()
        super().close()


@recording.step("left_out")
def _release(interfaces: list[Interface]) -> None:
    for each in interfaces:
        each.close()


def open_side(opening: Opening) -> D3D11Side:
    """On the first adapter that is chosen. Raises `Unavailable`."""
    found = adapters()
    try:
        for index, (adapter, described) in enumerate(found):
            if opening.chooses(index, described.name):
                return D3D11Side(adapter, described)
    finally:
        _release([adapter for adapter, _ in found])
    choices = ", ".join(f"{n} ({described.name})" for n, (_, described) in enumerate(found))
    remedy = f"Give --gpu-device one of: {choices}"
    raise Unavailable(f"Direct3D has no adapter {opening.device!r}", remedy, Cause.OTHER_DEVICE)
