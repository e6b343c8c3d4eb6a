"""Building and running the shaders in `access.hlsl`."""

from contextlib import closing, suppress
from ctypes import byref, c_size_t, c_void_p
from importlib.resources import files

import numpy as np

from pytest_gpuinterop.apis.d3d11.com import Description, Interface, export
from pytest_gpuinterop.apis.d3d11.device import D3D11Device
from pytest_gpuinterop.apis.d3d11.names import Constant
from pytest_gpuinterop.apis.d3d11.resources import new_buffer
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import Format, Kind, codecs

_VALUES = {"f": "float4", "i": "int4", "u": "uint4"}
_QUALIFIERS = {Kind.UNORM: "unorm ", Kind.SNORM: "snorm "}
_STAGES = {"COVER": "Vertex", "DRAW": "Pixel"}
_GROUP, _ROW_OF_GROUPS = 64, 1024


def source() -> str:
    return (files(__package__) / "access.hlsl").read_text("utf-8")


def profile_of(stage: str) -> str:
    return f"{stage[0].lower()}s_5_0"


@recording.step("d3d11.new_shader")
def _new_shader(device: Interface, stage: str, definitions: str) -> Interface:
    text, code = (definitions + source()).encode(), Interface("ID3D10Blob")
    asked = (None, None, None, b"main", profile_of(stage).encode(), 0, 0, byref(code), None)
    with suppress(DriverError, Unavailable):  # The compiler is no part of the driver.
        export("d3dcompiler_47.dll", "D3DCompile", text, c_size_t(len(text)), *asked)
    if not code.value:
        raise Unsupported("d3dcompiler_47.dll is missing, or could not compile the shader")
    with closing(code):
        start, size = (
            c_void_p(code.call(f"GetBuffer{what}", returns=c_size_t))
            for what in ("Pointer", "Size")
        )
        return device.create(f"Create{stage}Shader", start, size, None)


class Shaders:
    """One device's shaders, each built when it is first needed. They leave nothing bound."""

    def __init__(self, side: D3D11Device) -> None:
        self._side, self._context = side, side.context
        self._built: dict[str, Interface] = {}
        self._box = new_buffer(side.device, 32, "CONSTANT_BUFFER")

    def _shader(self, entry: str, fmt: Format, shape: str = "") -> Interface:
        """`shape` is HLSL's type of the resource."""
        if self._side.level < (11, 0):
            raise Unsupported("shaders need feature level 11_0")
        value = _VALUES[codecs.value_dtype(fmt).kind]
        stored = _QUALIFIERS.get(fmt.kind, "") + value if entry == "STORE" else value
        place = "at.x" if "Buffer" in shape else "at"
        words = {entry: "", "VALUE": value, "STORED": stored, "SHAPE": shape, "PLACE": place}
        start = "".join(f"#define {name} {meaning}\n" for name, meaning in words.items())
        if start not in self._built:
            stage = _STAGES.get(entry, "Compute")
            self._built[start] = _new_shader(self._side.device, stage, start)
        return self._built[start]

    def _describe(self, box: Box, slice_number: int = 0) -> None:
        numbers = np.array([*box[1:4], slice_number, *box[4:], 0], np.uint32)
        self._context.call("UpdateSubresource", self._box, 0, None, numbers, 0, 0)

    def draw(
        self, fmt: Format, values: Interface, target: Interface, box: Box, slice_number: int
    ) -> None:
        """Draw one slice of the box to a view that has only that."""
        call, cover, draw = (
            self._context.call,
            self._shader("COVER", fmt),
            self._shader("DRAW", fmt),
        )
        self._describe(box, slice_number)
        call("VSSetShader", cover, None, 0)
        call("PSSetShader", draw, None, 0)
        call("PSSetConstantBuffers", 0, 1, byref(self._box))
        call("PSSetShaderResources", 0, 1, byref(values))
        call("OMSetRenderTargets", 1, byref(target), None)
        area = {"TopLeftX": box.x, "TopLeftY": box.y, "Width": box.width, "Height": box.height}
        viewport = {name: float(value) for name, value in area.items()}
        call(
            "RSSetViewports", 1, Description("D3D11_VIEWPORT", **viewport, MinDepth=0, MaxDepth=1.0)
        )
        call("IASetPrimitiveTopology", Constant("D3D11_PRIMITIVE_TOPOLOGY", "TRIANGLELIST"))
        call("Draw", 3, 0)
        call("ClearState")

    def compute(
        self,
        entry: str,
        fmt: Format,
        shape: str,
        source: Interface | None,
        target: Interface,
        box: Box,
    ) -> None:
        """Run "STORE" or "LOAD" on each texel of the box, or "BUSY" for as many steps."""
        call, shader = self._context.call, self._shader(entry, fmt, shape)
        self._describe(box)
        call("CSSetShader", shader, None, 0)
        call("CSSetConstantBuffers", 0, 1, byref(self._box))
        if source:
            call("CSSetShaderResources", 0, 1, byref(source))
        call("CSSetUnorderedAccessViews", 0, 1, byref(target), None)
        groups = -(-box.width * box.height * box.depth // _GROUP) if source else 1
        call("Dispatch", min(groups, _ROW_OF_GROUPS), -(-groups // _ROW_OF_GROUPS), 1)
        call("ClearState")

    def close(self) -> None:
        for each in (*self._built.values(), self._box):
            each.close()
