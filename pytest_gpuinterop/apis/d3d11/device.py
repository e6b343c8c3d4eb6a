"""The Direct3D adapters of this machine, and one of them opened."""

import ctypes
import uuid
from contextlib import closing, suppress
from ctypes import byref, c_size_t, c_uint, c_void_p
from importlib.resources import files

import numpy as np

from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.d3d11.com import Interface, export
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.errors import DriverError, Unavailable, Unsupported

_FACTORY = uuid.UUID("770aae78-f26f-4dba-a829-253c83d1b387").bytes_le  # IDXGIFactory1
_DXGI_DEVICE = uuid.UUID("54ec77fa-1377-44e6-8c32-88fd5f44c84c").bytes_le
_VENDORS = {0x1002: "AMD", 0x10DE: "NVIDIA", 0x1414: "Microsoft", 0x8086: "Intel"}
_SOFTWARE_ADAPTER = 2
_SDK_VERSION = 7
_FORMAT_SUPPORT2 = 3
_LEVELS = (0xB100, 0xB000, 0xA100, 0xA000, 0x9300, 0x9200, 0x9100)
_REMEDY = "Install the GPU's driver; under Wine, give it a display"


class _AdapterDescription(ctypes.Structure):
    """DXGI_ADAPTER_DESC1."""

    _fields_ = (
        ("name", ctypes.c_wchar * 128),
        ("vendor", c_uint),
        ("ids", c_uint * 3),
        ("memory", c_size_t * 3),
        ("luid", c_uint * 2),
        ("flags", c_uint),
    )


def adapters() -> list[Interface]:
    """Raises `Unavailable` if there is none."""
    factory, found = Interface(), list[Interface]()
    try:
        export("dxgi.dll", "CreateDXGIFactory1", _FACTORY, byref(factory))
        with closing(factory):
            while True:  # It ends with DXGI_ERROR_NOT_FOUND.
                found.append(factory.create("EnumAdapters1", len(found)))
    except DriverError as error:
        if not found:
            raise Unavailable(f"DXGI has no adapter: {error}", _REMEDY) from None
    return found


def _compiled(entry: bytes, value_type: str) -> Interface:
    text = (files(__package__) / "convert.hlsl").read_bytes().replace(b"VALUE", value_type.encode())
    source = (text, c_size_t(len(text)), None, None, None, entry, entry + b"_4_0", 0, 0)
    code = Interface()
    with suppress(DriverError, Unavailable):  # The compiler is no part of the driver.
        export("d3dcompiler_47.dll", "D3DCompile", *source, byref(code), None)
    if not code.value:
        raise Unsupported("d3dcompiler_47.dll is missing, or could not compile the shader")
    return code


class D3D11Device:
    """A device with its context and shaders. `D3D11Side` adds making objects."""

    def __init__(self, adapter: Interface) -> None:
        self.device, self.context, level = Interface(), Interface(), c_uint()
        self._shaders: dict[tuple[str, str], Interface] = {}
        levels = (c_uint * len(_LEVELS))(*_LEVELS)
        wanted = (adapter, 0, None, 0, levels, len(levels), _SDK_VERSION)
        answers = (byref(self.device), byref(level), byref(self.context))
        described = _AdapterDescription()
        adapter.check("GetDesc1", byref(described))
        try:
            export("d3d11.dll", "D3D11CreateDevice", *wanted, *answers)
        except DriverError as error:
            raise Unavailable(f"{described.name} gave no device: {error}", _REMEDY) from None
        self.level = (level.value >> 12, level.value >> 8 & 0xF)
        parts = np.zeros(4, np.uint16)
        with suppress(DriverError):
            adapter.check("CheckInterfaceSupport", _DXGI_DEVICE, parts)
        self.driver = Driver(
            D3D11.name,
            _VENDORS.get(described.vendor, hex(described.vendor)),
            described.name,
            "feature level {}_{}, driver {}.{}.{}.{}".format(*self.level, *parts[::-1]),
            software=bool(described.flags & _SOFTWARE_ADAPTER) or described.vendor == 0x1414,
        )

    def format_support(self, name: str) -> tuple[int, int]:
        """Both words of capabilities. A format that the device does not know has none."""
        first, second = c_uint(), (c_uint * 2)(DXGI_FORMATS[name], 0)
        with suppress(DriverError):
            self.device.check("CheckFormatSupport", DXGI_FORMATS[name], byref(first))
            self.device.check("CheckFeatureSupport", _FORMAT_SUPPORT2, second, 8)
        return first.value, second[1]

    def shader(self, stage: str, value_type: str) -> Interface:
        """The "Vertex" or "Pixel" shader in convert.hlsl, for float4, int4 or uint4."""
        if self.level < (10, 0):
            raise Unsupported("typed access needs feature level 10_0")
        if (stage, value_type) not in self._shaders:
            with closing(_compiled(f"{stage[0].lower()}s".encode(), value_type)) as code:
                start, size = (
                    c_void_p(code.call(f"GetBuffer{what}", returns=c_size_t))
                    for what in ("Pointer", "Size")
                )
                shader = self.device.create(f"Create{stage}Shader", start, size, None)
            self._shaders[stage, value_type] = shader
        return self._shaders[stage, value_type]

    def close(self) -> None:
        for each in (*self._shaders.values(), self.context, self.device):
            each.close()
