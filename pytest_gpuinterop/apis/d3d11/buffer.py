"""Buffers. Shaders see their bytes one by one."""

from collections.abc import Sequence

from pytest_gpuinterop.apis.d3d11.resources import BINDS, SRV, UAV, buffer_view, new_buffer, region
from pytest_gpuinterop.apis.d3d11.view import D3D11View, D3D11Workspace
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.formats import FORMATS, codecs
from pytest_gpuinterop.formats.codecs import Array

_BYTE, _BYTES = FORMATS["r8ui"], "R8_UINT"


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
