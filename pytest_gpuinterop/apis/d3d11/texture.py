"""A 2D colour texture, written and read whole."""

import ctypes
from contextlib import closing
from ctypes import byref, c_uint, c_void_p

import numpy as np

from pytest_gpuinterop.apis.d3d11.com import Interface
from pytest_gpuinterop.apis.d3d11.device import D3D11Device
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS, SUPPORT
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array

_BINDS = {"SHADER_LOAD": 0x8, "RENDER_TARGET": 0x20}
_TRIANGLE_LIST = 4
_USAGE_STAGING, _CPU_READ, _MAP_READ = 3, 0x20000, 1
_VALUES = {"f": ("float4", "FLOAT"), "i": ("int4", "SINT"), "u": ("uint4", "UINT")}


class _Mapped(ctypes.Structure):
    """D3D11_MAPPED_SUBRESOURCE."""

    _fields_ = (("data", c_void_p), ("row_pitch", c_uint), ("depth_pitch", c_uint))


class D3D11Texture(View):
    """An ID3D11Texture2D with one level."""

    def __init__(self, side: D3D11Device, spec: Spec, dxgi: str) -> None:
        self.side, self.spec, self.format, self._dxgi = side, spec, spec.format, dxgi
        claimed = side.format_support(dxgi)[0]
        binds = sum(_BINDS.get(name, 0) for bit, name in SUPPORT.items() if claimed >> bit & 1)
        self._texture = self._allocate(dxgi, binds=binds)

    @property
    def native(self) -> Interface:
        return self._texture

    def _allocate(self, dxgi: str, usage: int = 0, binds: int = 0, cpu: int = 0) -> Interface:
        # D3D11_TEXTURE2D_DESC, with one level, one layer and one sample.
        fields = [*self.spec.size[:2], 1, 1, DXGI_FORMATS[dxgi], 1, 0, usage, binds, cpu, 0]
        return self.side.device.create("CreateTexture2D", np.array(fields, np.uint32), None)

    def _values(self) -> tuple[str, str]:
        """The type of a texel's value in HLSL, and the format that holds it unconverted."""
        hlsl, suffix = _VALUES[codecs.value_dtype(self.format).kind]
        return hlsl, f"R32G32B32A32_{suffix}"

    def write(self, method: str, box: Box, data: Array) -> None:
        if method == "copy":
            self._upload(self._texture, codecs.pack(self.format, data))
            return
        with closing(self._allocate(self._values()[1], binds=_BINDS["SHADER_LOAD"])) as values:
            self._upload(values, np.ascontiguousarray(data))
            self._draw(values, self._texture)

    def read(self, method: str, box: Box) -> Array:
        if method == "copy":
            memory = codecs.empty_memory(self.format, box.shape)
            return codecs.unpack(self.format, self._download(self._texture, self._dxgi, memory))
        dxgi, memory = self._values()[1], np.zeros((*box.shape, 4), codecs.value_dtype(self.format))
        with closing(self._allocate(dxgi, binds=_BINDS["RENDER_TARGET"])) as values:
            self._draw(self._texture, values)
            return self._download(values, dxgi, memory)

    def _draw(self, source: Interface, goal: Interface) -> None:
        side, context, value_type = self.side, self.side.context, self._values()[0]
        with (
            closing(side.device.create("CreateShaderResourceView", source, None)) as texels,
            closing(side.device.create("CreateRenderTargetView", goal, None)) as target,
        ):
            context.call("VSSetShader", side.shader("Vertex", value_type), None, 0)
            context.call("PSSetShader", side.shader("Pixel", value_type), None, 0)
            context.call("PSSetShaderResources", 0, 1, byref(texels))
            context.call("OMSetRenderTargets", 1, byref(target), None)
            viewport = np.array([0, 0, *self.spec.size[:2], 0, 1], np.float32)
            context.call("RSSetViewports", 1, viewport)
            context.call("IASetPrimitiveTopology", _TRIANGLE_LIST)
            context.call("Draw", 3, 0)
            context.call("ClearState")

    def _upload(self, texture: Interface, memory: Array) -> None:
        self.side.context.call(
            "UpdateSubresource", texture, 0, None, memory, memory[0, 0].nbytes, 0
        )

    def _download(self, texture: Interface, dxgi: str, memory: Array) -> Array:
        context, mapped = self.side.context, _Mapped()
        with closing(self._allocate(dxgi, usage=_USAGE_STAGING, cpu=_CPU_READ)) as staging:
            context.call("CopyResource", staging, texture)
            context.check("Map", staging, 0, _MAP_READ, 0, byref(mapped))
            for y, row in enumerate(memory[0]):
                ctypes.memmove(row.ctypes.data, mapped.data + y * mapped.row_pitch, row.nbytes)
            context.call("Unmap", staging, 0)
        return memory

    def close(self) -> None:
        self._texture.close()
