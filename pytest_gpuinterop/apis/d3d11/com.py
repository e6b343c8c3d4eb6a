"""COM calls by their place in an interface's table, with errors as `DriverError`."""

import ctypes
import struct
import sys
import uuid
from ctypes import c_int32, c_void_p
from typing import Any

from pytest_gpuinterop.apis.host_memory import Pointer
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import DriverError, Unavailable

# fmt: off
SLOTS = {
    "IUnknown": {"QueryInterface": 0, "AddRef": 1, "Release": 2},
    "IDXGIFactory1": {"EnumAdapters1": 12},
    "IDXGIAdapter1": {"CheckInterfaceSupport": 9, "GetDesc1": 10},
    "IDXGIResource": {"GetSharedHandle": 8},
    "IDXGIResource1": {"CreateSharedHandle": 13},
    "IDXGIKeyedMutex": {"AcquireSync": 8, "ReleaseSync": 9},
    "ID3D10Blob": {"GetBufferPointer": 3, "GetBufferSize": 4},
    "ID3D11Device": {
        "CreateBuffer": 3, "CreateTexture2D": 5, "CreateTexture3D": 6,
        "CreateShaderResourceView": 7, "CreateUnorderedAccessView": 8, "CreateRenderTargetView": 9,
        "CreateVertexShader": 12, "CreatePixelShader": 15, "CreateComputeShader": 18,
        "CreateQuery": 24, "CheckFormatSupport": 29, "CheckFeatureSupport": 33,
        "GetDeviceRemovedReason": 39,
    },
    "ID3D11DeviceContext": {
        "PSSetShaderResources": 8, "PSSetShader": 9, "VSSetShader": 11, "Draw": 13, "Map": 14,
        "Unmap": 15, "PSSetConstantBuffers": 16, "IASetPrimitiveTopology": 24, "End": 28,
        "GetData": 29, "OMSetRenderTargets": 33, "Dispatch": 41, "RSSetViewports": 44,
        "CopySubresourceRegion": 46, "CopyResource": 47, "UpdateSubresource": 48,
        "ClearRenderTargetView": 50, "ClearUnorderedAccessViewUint": 51,
        "CSSetShaderResources": 67, "CSSetUnorderedAccessViews": 68, "CSSetShader": 69,
        "CSSetConstantBuffers": 71, "ClearState": 110, "Flush": 111,
    },
}
# fmt: on
IDENTIFIERS = {
    "IDXGIFactory1": "770aae78-f26f-4dba-a829-253c83d1b387",
    "IDXGIDevice": "54ec77fa-1377-44e6-8c32-88fd5f44c84c",
    "IDXGIResource": "035f3ab4-482e-4e50-b41f-8a7f8bd8960b",
    "IDXGIResource1": "30961379-4609-4a41-998e-54fe567ee0c1",
    "IDXGIKeyedMutex": "9d8e1289-d7b3-465f-8126-250e349af85d",
}
_RESETS = {
    0x887A0005: "DXGI_ERROR_DEVICE_REMOVED",
    0x887A0006: "DXGI_ERROR_DEVICE_HUNG",
    0x887A0007: "DXGI_ERROR_DEVICE_RESET",
    0x887A0020: "DXGI_ERROR_DRIVER_INTERNAL_ERROR",
}
_ERRORS = _RESETS | {
    0x80: "WAIT_ABANDONED",
    0x102: "WAIT_TIMEOUT",
    0x80004001: "E_NOTIMPL",
    0x80004002: "E_NOINTERFACE",
    0x80004005: "E_FAIL",
    0x8007000E: "E_OUTOFMEMORY",
    0x80070057: "E_INVALIDARG",
    0x887A0001: "DXGI_ERROR_INVALID_CALL",
    0x887A0002: "DXGI_ERROR_NOT_FOUND",
    0x887A0004: "DXGI_ERROR_UNSUPPORTED",
}
_MOST_FIELDS = 16
_prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


class Description:
    """A structure of 32-bit fields, given in their order. `a__b` stands for `a.b`."""

    def __init__(self, kind: str, /, **fields: float) -> None:
        self.kind, self.fields = kind, fields
        layout = "".join("f" if isinstance(each, float) else "I" for each in fields.values())
        packed = struct.pack(layout, *fields.values())
        self._as_parameter_ = ctypes.create_string_buffer(packed, 4 * _MOST_FIELDS)

    def __repr__(self) -> str:
        return f"{{{' '.join(f'{name}={value}' for name, value in self.fields.items() if value)}}}"


def identifier(kind: str) -> bytes:
    return uuid.UUID(IDENTIFIERS[kind]).bytes_le


def error_of(call: str, result: int) -> DriverError:
    code = result & 0xFFFFFFFF
    error = DriverError(call, result, _ERRORS.get(code, hex(code)), sticky=code in _RESETS)
    if error.sticky:
        error.args = (f"the device was reset: {error}",)
    return error


def export(library: str, name: str, *arguments: Any) -> None:
    """Call a DLL's function that returns an HRESULT."""
    if sys.platform != "win32":
        raise Unavailable("Direct3D exists only on Windows", "Run this on Windows")
    try:
        function = getattr(ctypes.WinDLL(library), name)
    except (OSError, AttributeError) as error:
        raise Unavailable(f"{library} did not load: {error}", "Update Windows") from None
    if (result := last_call.make(name, function, *arguments)) < 0:
        raise error_of(name, result)


class Interface(c_void_p):
    """A pointer to an interface of this kind. A Python integer is passed in 32 bits."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __repr__(self) -> str:
        return f"<{self.kind} at {self.value or 0:#x}>"

    def call(self, name: str, *arguments: Any, returns: Any = None) -> Any:
        slot = SLOTS["IUnknown"][name] if name in SLOTS["IUnknown"] else SLOTS[self.kind][name]
        method = _prototype(returns)(
            ctypes.cast(self, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0][slot]
        )
        method.argtypes = [
            c_int32 if isinstance(it, int) else _Argument for it in (self, *arguments)
        ]
        return last_call.make(f"{self.kind}::{name}", method, self, *arguments)

    def check(self, name: str, *arguments: Any) -> None:
        """Call a method that must give S_OK."""
        if result := self.call(name, *arguments, returns=c_int32):
            raise error_of(f"{self.kind}::{name}", result)

    def create(self, name: str, *arguments: Any, kind: str = "") -> "Interface":
        """Call a method whose last parameter receives an interface, by default its namesake."""
        made = Interface(kind or name.replace("Create", "ID3D11"))
        self.check(name, *arguments, ctypes.byref(made))
        return made

    def query(self, kind: str) -> "Interface":
        return self.create("QueryInterface", identifier(kind), kind=kind)

    def references(self) -> int:
        self.call("AddRef", returns=c_int32)
        return int(self.call("Release", returns=c_int32))

    def close(self) -> None:
        if self.value:
            self.call("Release")
            self.value = None


class _Argument:
    """A number of ctypes, or else a pointer."""

    @staticmethod
    def from_param(value: Any) -> Any:
        return value if isinstance(value, ctypes.c_uint64) else Pointer.from_param(value)
