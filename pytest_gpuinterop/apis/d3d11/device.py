"""The Direct3D adapters of this machine, and one of them opened."""

import ctypes
import time
from contextlib import closing, suppress
from ctypes import byref, c_int32, c_size_t, c_uint
from functools import cache

from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.d3d11.com import Description, Interface, error_of, export, identifier
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS, SUPPORT, SUPPORT2, Constant
from pytest_gpuinterop.apis.external import DeviceIdentity
from pytest_gpuinterop.apis.side import Driver, is_software_name
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unavailable

_VENDORS = {0x1002: "AMD", 0x10DE: "NVIDIA", 0x1414: "Microsoft", 0x8086: "Intel", 0x10005: "Mesa"}
_SOFTWARE_ADAPTER = 2
_SDK_VERSION = 7
_FORMAT_SUPPORT2 = 3
_LEVELS = (0xB100, 0xB000, 0xA100, 0xA000, 0x9300, 0x9200, 0x9100)
_REMEDY = "Install the GPU's driver"


class AdapterDescription(ctypes.Structure):
    """DXGI_ADAPTER_DESC1."""

    _fields_ = (
        ("name", ctypes.c_wchar * 128),
        ("vendor", c_uint),
        ("ids", c_uint * 3),
        ("memory", c_size_t * 3),
        ("luid", c_uint * 2),
        ("flags", c_uint),
    )


@recording.step("left_out")
def adapters() -> list[tuple[Interface, AdapterDescription]]:
    """Raises `Unavailable` if there is none."""
    factory, found = Interface("IDXGIFactory1"), list[tuple[Interface, AdapterDescription]]()
    try:
        export("dxgi.dll", "CreateDXGIFactory1", identifier(factory.kind), byref(factory))
        with closing(factory):
            while True:  # It ends with DXGI_ERROR_NOT_FOUND.
                adapter = factory.create("EnumAdapters1", len(found), kind="IDXGIAdapter1")
                adapter.check("GetDesc1", byref(described := AdapterDescription()))
                found.append((adapter, described))
    except DriverError as error:
        if not found:
            raise Unavailable(f"DXGI has no adapter: {error}", _REMEDY) from None
    return found


def named_bits(word: int, names: dict[int, str]) -> list[str]:
    return [names.get(bit, hex(1 << bit)) for bit in range(32) if word >> bit & 1]


class D3D11Device:
    """A device with its immediate context. `D3D11Side` adds making objects."""

    @recording.step("d3d11.open_device")
    def __init__(self, adapter: Interface, described: AdapterDescription) -> None:
        self.device, self.context = Interface("ID3D11Device"), Interface("ID3D11DeviceContext")
        levels, level = (c_uint * len(_LEVELS))(*_LEVELS), c_uint()
        wanted = (adapter, 0, None, 0, levels, len(levels), _SDK_VERSION)
        answers = (byref(self.device), byref(level), byref(self.context))
        try:
            export("d3d11.dll", "D3D11CreateDevice", *wanted, *answers)
        except DriverError as error:
            raise Unavailable(f"{described.name} gave no device: {error}", _REMEDY) from None
        self.level, self.luid = (
            (level.value >> 12, level.value >> 8 & 0xF),
            bytes(described.luid).hex(),
        )
        parts = (ctypes.c_uint16 * 4)()
        with suppress(DriverError):
            adapter.check("CheckInterfaceSupport", identifier("IDXGIDevice"), parts)
        is_warp = bool(described.flags & _SOFTWARE_ADAPTER) or described.vendor == 0x1414
        self.driver = Driver(
            D3D11.name,
            _VENDORS.get(described.vendor, hex(described.vendor)),
            described.name,
            "feature level {}_{}, driver {}.{}.{}.{}".format(*self.level, *parts[::-1]),
            software=is_warp or is_software_name(described.name),
        )
        self.format_support = cache(self._format_support)
        self._finished = self.new_event()

    @recording.step("left_out")
    def _format_support(self, name: str) -> tuple[list[str], list[str]]:
        """The names of the bits in both words. A format that the device does not know has none."""
        first, second = c_uint(), (c_uint * 2)(DXGI_FORMATS[name], 0)
        with suppress(DriverError):
            self.device.check("CheckFormatSupport", DXGI_FORMATS[name], byref(first))
            self.device.check("CheckFeatureSupport", _FORMAT_SUPPORT2, second, 8)
        return named_bits(first.value, SUPPORT), named_bits(second[1], SUPPORT2)

    def identity(self) -> DeviceIdentity:
        return DeviceIdentity(D3D11.title, self.driver.device, (), "", self.luid)

    def new_event(self) -> Interface:
        event = Description("D3D11_QUERY_DESC", Query=Constant("D3D11_QUERY", "EVENT"))
        return self.device.create("CreateQuery", event)

    @recording.step("left_out")
    def has_reached(self, event: Interface) -> bool:
        result = self.context.call("GetData", event, None, 0, 0, returns=c_int32)
        if result < 0:
            raise error_of("ID3D11DeviceContext::GetData", result)
        return not result

    @recording.step("d3d11.finish")
    def finish(self) -> None:
        self.context.call("Flush")  # Or DXVK may put off a clear until after the event.
        self.context.call("End", self._finished)
        self.context.call("Flush")  # It also destroys what has been released.
        while not self.has_reached(self._finished):
            self.check_for_reset()
            time.sleep(0)
        self.check_for_reset()

    def check_for_reset(self) -> None:
        """Most calls give no result, and after a reset they silently do nothing."""
        self.device.check("GetDeviceRemovedReason")

    def close(self) -> None:
        for each in (self._finished, self.context, self.device):
            each.close()
