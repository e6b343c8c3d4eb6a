"""Making Direct3D's resources and views, and mapping them."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from ctypes import byref, c_uint, c_void_p

from pytest_gpuinterop.apis.d3d11.com import Description, Interface
from pytest_gpuinterop.apis.d3d11.names import Constant
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.base import recording

SRV, RTV, UAV = "ShaderResourceView", "RenderTargetView", "UnorderedAccessView"
BINDS = {SRV: "SHADER_RESOURCE", RTV: "RENDER_TARGET", UAV: "UNORDERED_ACCESS"}

_SHORT = {SRV: "SRV", RTV: "RTV", UAV: "UAV"}


class Mapping(ctypes.Structure):
    """D3D11_MAPPED_SUBRESOURCE."""

    _fields_ = (("data", c_void_p), ("row_pitch", c_uint), ("depth_pitch", c_uint))


def _usage(binds: Sequence[str], sharing: Sequence[str]) -> dict[str, int]:
    """What cannot be bound is for staging."""
    usage, access = ([], []) if binds else (["STAGING"], ["READ", "WRITE"])
    return {
        "Usage": Constant("D3D11_USAGE", *usage),
        "BindFlags": Constant("D3D11_BIND", *binds),
        "CPUAccessFlags": Constant("D3D11_CPU_ACCESS", *access),
        "MiscFlags": Constant("D3D11_RESOURCE_MISC", *sharing),
    }


def new_buffer(device: Interface, size: int, *binds: str, sharing: Sequence[str] = ()) -> Interface:
    described = Description("D3D11_BUFFER_DESC", ByteWidth=size, **_usage(binds, sharing))
    return device.create("CreateBuffer", described, None)


def new_texture(
    device: Interface,
    dxgi: str,
    size: tuple[int, int, int],
    is_volume: bool,
    levels: int = 1,
    binds: Sequence[str] = (),
    sharing: Sequence[str] = (),
) -> Interface:
    (width, height, depth), fmt = size, Constant("DXGI_FORMAT", dxgi)
    rest = {"MipLevels": levels, "ArraySize": depth, "Format": fmt}
    rest |= {"SampleDesc__Count": 1, "SampleDesc__Quality": 0}
    if is_volume:
        rest = {"Depth": depth, "MipLevels": levels, "Format": fmt}
    shape = "3D" if is_volume else "2D"
    described = Description(
        f"D3D11_TEXTURE{shape}_DESC", Width=width, Height=height, **rest, **_usage(binds, sharing)
    )
    return device.create(f"CreateTexture{shape}", described, None)


def _view(
    device: Interface, kind: str, resource: Interface, dxgi: str, shape: str, **fields: int
) -> "closing[Interface]":
    described = Description(
        f"D3D11_{BINDS[kind]}_VIEW_DESC",
        Format=Constant("DXGI_FORMAT", dxgi),
        ViewDimension=Constant(f"D3D11_{_SHORT[kind]}_DIMENSION", shape.upper()),
        **{f"{shape}__{name}": value for name, value in fields.items()},
    )
    return closing(device.create(f"Create{kind}", resource, described))


def buffer_view(
    device: Interface, kind: str, buffer: Interface, dxgi: str, count: int
) -> "closing[Interface]":
    return _view(device, kind, buffer, dxgi, "Buffer", FirstElement=0, NumElements=count)


def texture_view(
    device: Interface, kind: str, texture: Interface, dxgi: str, slices: Box
) -> "closing[Interface]":
    """Of one level. A 2D texture is taken as an array, and `dxgi` chooses its plane."""
    level = {"MipSlice": slices.level}
    if kind == SRV:
        level = {"MostDetailedMip": slices.level, "MipLevels": 1}
    if texture.kind == "ID3D11Texture2D":
        layers = {"FirstArraySlice": slices.z, "ArraySize": slices.depth}
        return _view(device, kind, texture, dxgi, "Texture2DArray", **level, **layers)
    depths = {} if kind == SRV else {"FirstWSlice": slices.z, "WSize": slices.depth}
    return _view(device, kind, texture, dxgi, "Texture3D", **level, **depths)


def region(box: Box) -> Description:
    start = {"left": box.x, "top": box.y, "front": box.z}
    end = {"right": box.x + box.width, "bottom": box.y + box.height, "back": box.z + box.depth}
    return Description("D3D11_BOX", **start, **end)


@contextmanager
def mapped(
    context: Interface, staging: Interface, first_row: int = 0, access: str = "READ"
) -> Iterator[tuple[int, tuple[c_uint, c_uint]]]:
    """Wait for a staging resource, and give the address of a row, and the pitches."""
    mapping = Mapping()
    context.check("Map", staging, 0, Constant("D3D11_MAP", access), 0, byref(mapping))
    try:
        address = mapping.data + first_row * mapping.row_pitch
        pitches = c_uint(mapping.row_pitch), c_uint(mapping.depth_pitch)
        recording.note("d3d11.mapped", address, first_row, pitches)
        yield address, pitches
    finally:
        context.call("Unmap", staging, 0)
