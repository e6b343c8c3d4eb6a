"""How a format is named in pixel transfers, and what precision GL really gave it."""

from collections.abc import Callable
from functools import cache

from pytest_gpuinterop.apis.gl.calls import constant, gl
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Format, Kind
from pytest_gpuinterop.formats.codecs import code_dtype
from pytest_gpuinterop.formats.table import stored_as

_COMPONENT_TYPES = {
    "uint8": "UNSIGNED_BYTE",
    "int8": "BYTE",
    "uint16": "UNSIGNED_SHORT",
    "int16": "SHORT",
    "uint32": "UNSIGNED_INT",
    "int32": "INT",
    "float16": "HALF_FLOAT",
    "float32": "FLOAT",
}
# By where each channel starts in the word.
PACKED_TYPES: dict[tuple[int, ...], str] = {
    (5, 2, 0): "UNSIGNED_BYTE_3_3_2",
    (11, 5, 0): "UNSIGNED_SHORT_5_6_5",
    (12, 8, 4, 0): "UNSIGNED_SHORT_4_4_4_4",
    (11, 6, 1, 0): "UNSIGNED_SHORT_5_5_5_1",
    (0, 10, 20, 30): "UNSIGNED_INT_2_10_10_10_REV",
    (0, 11, 22): "UNSIGNED_INT_10F_11F_11F_REV",
    (0, 9, 18): "UNSIGNED_INT_5_9_9_9_REV",
    (8,): "UNSIGNED_INT",
    (8, 0): "UNSIGNED_INT_24_8",
    (0, 32): "FLOAT_32_UNSIGNED_INT_24_8_REV",
}
_LAYOUTS = {
    "r": "RED",
    "rg": "RG",
    "rgb": "RGB",
    "rgba": "RGBA",
    "d": "DEPTH_COMPONENT",
    "ds": "DEPTH_STENCIL",
    "l": "RED",
    "i": "RED",
    "a": "ALPHA",
    "la": "LUMINANCE_ALPHA",
}
_CHANNELS = {
    "r": "RED",
    "g": "GREEN",
    "b": "BLUE",
    "a": "ALPHA",
    "d": "DEPTH",
    "s": "STENCIL",
    "l": "LUMINANCE",
    "i": "INTENSITY",
}
_FOUR_FIELD_TYPES = ("4_4_4_4", "5_5_5_1", "2_10_10_10_REV")


@cache
def pixel_type(fmt: Format) -> tuple[int, int]:
    """The `format` and `type` arguments that match `codecs.pack`."""
    layout = fmt.order.upper() or _LAYOUTS[fmt.channels]
    component = _COMPONENT_TYPES[code_dtype(fmt).name]
    if fmt.packing:
        component = PACKED_TYPES[fmt.packing.shifts]
    if component.endswith(_FOUR_FIELD_TYPES):
        layout = "RGBA"
    if fmt.is_integer:
        layout += "_INTEGER_EXT" if fmt.channels == "la" else "_INTEGER"
    return constant(f"GL_{layout}"), constant(f"GL_{component}")


@cache
def _size_queries(channels: str) -> list[str]:
    return [f"{_CHANNELS[channel]}_SIZE" for channel in channels]


def real_format(fmt: Format, ask: Callable[[str], int]) -> Format:
    """`fmt` as it is stored. `ask("RED_SIZE")` queries an object that GL has made."""
    bits = tuple(map(ask, _size_queries(fmt.channels)))
    kind = fmt.kind
    if (bits != fmt.bits and kind in (Kind.UFLOAT, Kind.SHARED_EXPONENT)) or (
        fmt.is_depth and bits[0] == 32 and ask("DEPTH_TYPE") == gl.GL_FLOAT
    ):
        kind = Kind.FLOAT
    stored = stored_as(fmt, kind, bits)
    if stored is None or (stored.packing is None and bits[0] not in (8, 16, 32)):
        raise Unsupported(f"OpenGL stores {fmt} with {bits} bits, which no pixel type transfers")
    return stored
