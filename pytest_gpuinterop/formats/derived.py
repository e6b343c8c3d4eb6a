"""A `Format` from a Vulkan or DXGI name, which spells out how a texel lies in memory."""

import re
from itertools import accumulate

from pytest_gpuinterop.formats.format import Format, Kind, Packing

_KINDS = {
    "UNORM": Kind.UNORM,
    "SNORM": Kind.SNORM,
    "SRGB": Kind.SRGB,
    "UNORM_SRGB": Kind.SRGB,
    "UINT": Kind.UINT,
    "USCALED": Kind.UINT,
    "SINT": Kind.INT,
    "SSCALED": Kind.INT,
    "SFLOAT": Kind.FLOAT,
    "FLOAT": Kind.FLOAT,
}
_NAME = re.compile(rf"(?P<fields>(?:[RGBAX]\d+)+)_(?P<kind>{'|'.join(_KINDS)})(?P<word>_PACK\d+)?")


def derive_format(name: str) -> Format | None:
    """From a name without its prefix, if that is an uncompressed colour format with a codec.

    A scaled format gets an integer kind, although shaders see its numbers as floats.
    """
    match = _NAME.fullmatch(name)
    if not match:
        return None
    fields = re.findall(r"(\D)(\d+)", match["fields"].lower())
    if match["word"]:  # Vulkan names a packed word from its highest bits.
        fields.reverse()
    order, widths = "".join(letter for letter, _ in fields), [int(width) for _, width in fields]
    channels = "".join(channel for channel in "rgba" if channel in order)
    places = [order.index(channel) for channel in channels]
    kind, bits = _KINDS[match["kind"]], tuple(widths[place] for place in places)
    if set(widths) in ({8}, {16}, {32}):
        return Format(name, channels, kind, bits, gl=None, order="" if order == channels else order)
    *starts, word_bits = accumulate(widths, initial=0)
    if kind is Kind.FLOAT or word_bits not in (8, 16, 32):
        return None
    packing = Packing(word_bits, tuple(starts[place] for place in places))
    return Format(name, channels, kind, bits, packing, gl=None)
