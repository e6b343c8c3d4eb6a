"""What Direct3D's textures and buffers have in common, and buffers, which add little to that."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

import numpy as np

from pytest_gpuinterop.apis.d3d11.com import Interface
from pytest_gpuinterop.apis.d3d11.device import D3D11Device
from pytest_gpuinterop.apis.d3d11.resources import (
    BINDS,
    SRV,
    UAV,
    buffer_view,
    mapped,
    new_buffer,
    region,
)
from pytest_gpuinterop.apis.d3d11.shaders import Shaders
from pytest_gpuinterop.apis.host_memory import move_bytes
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import FORMATS, codecs
from pytest_gpuinterop.formats.codecs import Array

_BYTE, _BYTES = FORMATS["r8ui"], "R8_UINT"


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


class D3D11Buffer(D3D11View):
    """An ID3D11Buffer, for vertices and for shaders."""

    def __init__(self, side: D3D11Workspace, spec: Spec, sharing: Sequence[str] = ()) -> None:
        super().__init__(side, spec)
        self._size = self._in_bytes(spec.box()).width
        binds = ("VERTEX_BUFFER", BINDS[SRV], BINDS[UAV])
        self.resource = new_buffer(side.device, self._size, *binds, sharing=sharing)
        self.cleanup.callback(self.resource.close)

    def _in_bytes(self, box: Box) -> Box:
        stride = codecs.texel_bytes(self.format)
        return box._replace(x=box.x * stride, width=box.width * stride)

    def _write_update(self, box: Box, codes: Array) -> None:
        given = (region(self._in_bytes(box)), codecs.pack(self.format, codes), 0, 0)
        self.side.context.call("UpdateSubresource", self.resource, 0, *given)

    def _write_compute(self, box: Box, codes: Array) -> None:
        span = self._in_bytes(box)
        with (
            self._given(codecs.pack(self.format, codes), _BYTES, span.width) as values,
            buffer_view(self.side.device, UAV, self.resource, _BYTES, self._size) as target,
        ):
            self.side.shaders.compute("STORE", _BYTE, "RWBuffer", values, target, span)

    def _read_copy(self, box: Box) -> Array:
        memory, span = codecs.empty_memory(self.format, box.shape), region(self._in_bytes(box))
        with self._staged(memory) as staging:
            copy = (staging, 0, 0, 0, 0, self.resource, 0, span)
            self.side.context.call("CopySubresourceRegion", *copy)
        return codecs.unpack(self.format, memory)

    def _read_load(self, box: Box) -> Array:
        memory, span = codecs.empty_memory(self.format, box.shape), self._in_bytes(box)
        with (
            self._collected(memory, _BYTES, span.width) as values,
            buffer_view(self.side.device, SRV, self.resource, _BYTES, self._size) as source,
        ):
            self.side.shaders.compute("LOAD", _BYTE, "Buffer", source, values, span)
        return codecs.unpack(self.format, memory)
