"""What Direct3D's textures and buffers have in common."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

import numpy as np

from pytest_gpuinterop.apis.d3d11.com import Interface
from pytest_gpuinterop.apis.d3d11.device import D3D11Device
from pytest_gpuinterop.apis.d3d11.resources import BINDS, SRV, UAV, buffer_view, mapped, new_buffer
from pytest_gpuinterop.apis.d3d11.shaders import Shaders
from pytest_gpuinterop.apis.host_memory import move_bytes
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats.codecs import Array


class D3D11Workspace(D3D11Device):
    """A device with its shaders."""

    @cached_property
    def shaders(self) -> Shaders:
        return Shaders(self)


class D3D11View(View):
    """A resource. `cleanup` has the steps that release it, and its sharing adds to them."""

    resource: Interface
    mutex: Interface | None = None

    def __init__(self, side: D3D11Workspace, spec: Spec) -> None:
        self.side, self.spec, self.format = side, spec, spec.format
        self.cleanup = ExitStack()

    @property
    def native(self) -> Interface:
        return self.resource

    def write(self, method: str, box: Box, data: Array) -> None:
        getattr(self, f"_write_{method}")(box, data)

    def read(self, method: str, box: Box) -> Array:
        data: Array = getattr(self, f"_read_{method}")(box)
        self.side.check_for_reset()
        return data

    def close(self) -> None:
        self.cleanup.close()

    @contextmanager
    def _given(self, data: Array, dxgi: str, count: int) -> Iterator[Interface]:
        """A view through which a shader gets the data, as so many items."""
        device, memory = self.side.device, np.ascontiguousarray(data)
        with closing(new_buffer(device, memory.nbytes, BINDS[SRV])) as buffer:
            self.side.context.call("UpdateSubresource", buffer, 0, None, memory, 0, 0)
            with buffer_view(device, SRV, buffer, dxgi, count) as view:
                yield view

    @contextmanager
    def _collected(self, memory: Array, dxgi: str, count: int) -> Iterator[Interface]:
        """A view for a shader to fill, which is read into `memory` afterwards."""
        device, context = self.side.device, self.side.context
        with closing(new_buffer(device, memory.nbytes, BINDS[UAV])) as buffer:
            with buffer_view(device, UAV, buffer, dxgi, count) as view:
                yield view
            with self._staged(memory) as staging:
                context.call("CopyResource", staging, buffer)

    @contextmanager
    def _staged(self, memory: Array) -> Iterator[Interface]:
        """A staging buffer, which is read into `memory` afterwards."""
        with closing(new_buffer(self.side.device, memory.nbytes)) as staging:
            yield staging
            with mapped(self.side.context, staging) as (address, _):
                move_bytes(address, memory, write=False)
