"""OpenCL image formats, and how codes lie in an image of each."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import FORMATS, Format, Kind, Packing, codecs
from pytest_gpuinterop.formats.codecs import Array

ClFormat = tuple[str, str]

_ORDER_NAMES = (
    "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL "
    "sRGB sRGBx sRGBA sBGRA ABGR"
)
_TYPE_NAMES = (
    "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 "
    "UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 "
    "UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2"
)
ORDERS = {name: value for value, name in enumerate(_ORDER_NAMES.split(), 0x10B0)}
TYPES = {name: value for value, name in enumerate(_TYPE_NAMES.split(), 0x10D0)}

_CHANNELS = {"DEPTH": "d", "DEPTH_STENCIL": "ds", "sRGBA": "rgba", "sBGRA": "bgra", "sRGB": "rgb"}
_CHANNELS |= {"sRGBx": "rgbx", "Rx": "rx", "RGx": "rgx", "RGBx": "rgbx"}
_CHANNELS |= {order: order.lower() for order in ("R", "RG", "RGB", "RGBA", "BGRA", "ARGB", "ABGR")}
_CHANNELS |= {"A": "a", "RA": "ra", "INTENSITY": "i", "LUMINANCE": "l"}
_COMPONENTS = {
    fmt.cl[1]: (fmt.kind, fmt.bits[0])
    for fmt in FORMATS.values()
    if fmt.cl and fmt.channels in ("r", "d")
}
_PACKED = {
    "UNORM_SHORT_565": ((5, 6, 5), Packing(16, (11, 5, 0))),
    "UNORM_SHORT_555": ((5, 5, 5), Packing(16, (10, 5, 0))),
    "UNORM_INT_101010": ((10, 10, 10), Packing(32, (20, 10, 0))),
    "UNORM_INT_101010_2": ((10, 10, 10, 2), Packing(32, (22, 12, 2, 0))),
}


@cache
def format_names(order: int, data_type: int) -> ClFormat:
    """Names for the two numbers. A vendor's own is given in hex."""
    return (
        next((name for name, value in ORDERS.items() if value == order), hex(order)),
        next((name for name, value in TYPES.items() if value == data_type), hex(data_type)),
    )


@dataclass(frozen=True)
class ImageLayout:
    """How an image's memory holds a format's codes."""

    stored: Format  # With OpenCL's own channels and packing.
    places: tuple[int, ...]  # Where each of the format's channels is among the stored ones.
    known: bool = True  # Whether the specification says how the bits lie.
    flaw: str = ""  # Set if the specification demands another image format.

    def empty(self, shape: tuple[int, ...]) -> Array:
        if not self.known:
            raise Unsupported("OpenCL does not define how this image format lies in memory")
        return codecs.empty_memory(self.stored, shape)

    @cached_property
    def _in_order(self) -> bool:
        return self.places == tuple(range(len(self.stored.channels)))

    def pack(self, codes: Array) -> Array:
        self.empty(())
        if not self._in_order:
            arranged = np.zeros((*codes.shape[:-1], len(self.stored.channels)), codes.dtype)
            arranged[..., self.places] = codes
            codes = arranged
        return codecs.pack(self.stored, codes)

    def unpack(self, memory: Array) -> Array:
        codes = codecs.unpack(self.stored, memory)
        return codes if self._in_order else codes[..., self.places]


@cache
def layout_of(fmt: Format, described: ClFormat) -> ImageLayout:
    """Check what a driver says that it made of `fmt`, and say how to follow it."""
    made = "{} arrived as CL_{}, CL_{}".format(fmt, *described)
    allowed = {fmt.cl, ("BGRA", "UNORM_INT8")} if fmt.name == "rgba8" else {fmt.cl}
    if described in allowed or not (fmt.cl_required and fmt == FORMATS[fmt.name]):
        return _follow(fmt, described, made)
    flaw = f"{made}, which the specification does not allow"
    try:
        return replace(_follow(fmt, described, made), flaw=flaw)
    except Unsupported:
        raise Mismatch(Cause.WRONG_DESCRIPTOR, flaw) from None


def _follow(fmt: Format, described: ClFormat, made: str) -> ImageLayout:
    order, data_type = described
    channels = _CHANNELS.get(order, "")
    packing = None
    if data_type in _PACKED and order in ("RGB", "RGBx", "RGBA"):
        kind, (bits, packing), channels = Kind.UNORM, _PACKED[data_type], channels.rstrip("x")
    elif data_type in _COMPONENTS and channels:
        kind, width = _COMPONENTS[data_type]
        kind = Kind.SRGB if order.startswith("s") else kind
        bits = tuple(8 if channel == "s" else width for channel in channels)
    else:
        raise Unsupported(f"{made}, whose layout is not known")
    if len(bits) != len(channels):
        raise Unsupported(f"{made}, whose layout is not known")
    places = tuple(channels.find(channel) for channel in fmt.channels)
    if -1 in places or any(bits[at] < fmt.bits[n] for n, at in enumerate(places)):
        raise Mismatch(Cause.WRONG_DESCRIPTOR, f"{made}, which cannot hold all of it")
    if (kind, tuple(bits[at] for at in places)) != (fmt.kind, fmt.bits):
        raise Unsupported(f"{made}, and how one is converted to the other is not defined")
    stored = replace(fmt, channels=channels, bits=bits, packing=packing, order="")
    return ImageLayout(stored, places, known=data_type != "UNORM_INT24" and "s" not in channels)
