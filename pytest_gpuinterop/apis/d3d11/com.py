"""COM calls by their place in an interface's table, with errors as `DriverError`."""

import ctypes
import sys
from ctypes import c_int32, c_void_p
from typing import Any

import numpy as np

from pytest_gpuinterop import last_call
from pytest_gpuinterop.errors import DriverError, Unavailable

# fmt: off
_SLOTS = {
    "Release": 2,
    "EnumAdapters1": 12,  # IDXGIFactory1
    "CheckInterfaceSupport": 9, "GetDesc1": 10,  # IDXGIAdapter1
    "GetBufferPointer": 3, "GetBufferSize": 4,  # ID3DBlob
    # ID3D11Device
    "CreateTexture2D": 5, "CreateShaderResourceView": 7, "CreateRenderTargetView": 9,
    "CreateVertexShader": 12, "CreatePixelShader": 15, "CheckFormatSupport": 29,
    "CheckFeatureSupport": 33,
    # ID3D11DeviceContext
    "PSSetShaderResources": 8, "PSSetShader": 9, "VSSetShader": 11, "Draw": 13, "Map": 14,
    "Unmap": 15, "IASetPrimitiveTopology": 24, "OMSetRenderTargets": 33, "RSSetViewports": 44,
    "CopyResource": 47, "UpdateSubresource": 48, "ClearState": 110,
}
# fmt: on
_ERRORS = {
    0x80004005: "E_FAIL",
    0x8007000E: "E_OUTOFMEMORY",
    0x80070057: "E_INVALIDARG",
    0x887A0002: "DXGI_ERROR_NOT_FOUND",
    0x887A0004: "DXGI_ERROR_UNSUPPORTED",
    0x887A0005: "DXGI_ERROR_DEVICE_REMOVED",
}


def _argument(value: Any) -> Any:
    return c_void_p(value.ctypes.data) if isinstance(value, np.ndarray) else value


def _checked(name: str, result: int) -> None:
    if result < 0:
        code = result & 0xFFFFFFFF
        word = _ERRORS.get(code, hex(code))
        raise DriverError(name, result, word, sticky=word == "DXGI_ERROR_DEVICE_REMOVED")


def export(library: str, name: str, *arguments: Any) -> None:
    """Call a DLL's function that returns an HRESULT."""
    if sys.platform != "win32":
        raise Unavailable("it exists only on Windows", "No route needs it")
    try:
        function = getattr(ctypes.WinDLL(library), name)
    except (OSError, AttributeError) as error:
        raise Unavailable(f"{library} did not load: {error}", "Update Windows") from None
    _checked(name, last_call.make(name, function, *map(_argument, arguments)))


class Interface(c_void_p):
    """An interface pointer. Arguments are 32-bit integers, or anything as wide as a pointer."""

    def call(self, name: str, *arguments: Any, returns: Any = None) -> Any:
        table = ctypes.cast(self, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
        prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)
        passed = (self, *map(_argument, arguments))
        kinds = (c_int32 if isinstance(each, int) else c_void_p for each in passed)
        function = prototype(returns, *kinds)(table[_SLOTS[name]])
        return last_call.make(name, function, *passed)

    def check(self, name: str, *arguments: Any) -> None:
        _checked(name, self.call(name, *arguments, returns=c_int32))

    def create(self, name: str, *arguments: Any) -> "Interface":
        """Call a method whose last parameter receives an interface."""
        made = Interface()
        self.check(name, *arguments, ctypes.byref(made))
        return made

    def close(self) -> None:
        if self.value:
            self.call("Release")
            self.value = None
