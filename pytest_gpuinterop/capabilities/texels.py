"""Formats that GL has no row for: their layout from their name, and a view that follows it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats import Format, Kind, Packing, codecs
from pytest_gpuinterop.formats.codecs import Array

RAW = "copy"  # What OpenCL, Vulkan and Direct3D call their one raw method.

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
# The components of a typed read that each channel fills. A write takes the first.
_COMPONENTS = {"r": [0], "g": [1], "b": [2], "a": [3], "l": [0, 1, 2], "i": [0, 1, 2, 3]}
_NAMES = ("red", "green", "blue", "alpha")


@dataclass(frozen=True)
class BitFields:
    """Where each of `format`'s channels lies in a texel, counted in bits from the lowest."""

    format: Format
    offsets: Sequence[int]
    size: int  # In bytes.
    scaled: bool = False  # Integers that shaders see as floats.

    @classmethod
    def named(cls, name: str) -> "BitFields | None":
        """From a Vulkan or DXGI name without its prefix, if that is a plain colour format."""
        match = _NAME.fullmatch(name)
        if not match:
            return None
        fields = [(c.lower(), int(n)) for c, n in re.findall(r"(\D)(\d+)", match["fields"])]
        if match["word"]:  # Vulkan names a packed word from its highest bits.
            fields.reverse()
        starts = np.cumsum([0, *(width for _, width in fields)]).tolist()
        found = {c: (width, start) for (c, width), start in zip(fields, starts, strict=False)}
        channels = "".join(channel for channel in "rgba" if channel in found)
        bits, offsets = zip(*(found[channel] for channel in channels), strict=True)
        kind, plain = _KINDS[match["kind"]], set(bits) in ({8}, {16}, {32})
        if max(bits) > 32 or starts[-1] % 8 or (kind is Kind.FLOAT and not plain):
            return None
        packing = None if plain else Packing(starts[-1], offsets)
        fmt = Format(name, channels, kind, bits, packing)
        return cls(fmt, offsets, starts[-1] // 8, scaled="SCALED" in name)

    def carrier(self, **names: Any) -> Format:
        """A format of as many bytes and the same type of values, for a side to move blindly."""
        kind = self.format.kind if self.format.is_integer and not self.scaled else Kind.UNORM
        return Format(self.format.name, "x" * self.size, kind, (8,) * self.size, **names)

    def pack(self, codes: Array) -> Array:
        as_bytes = np.ascontiguousarray(codes)[..., None].view(np.uint8)
        bits = np.unpackbits(as_bytes, axis=-1, bitorder="little")
        texels = np.zeros((*codes.shape[:-1], self.size * 8), np.uint8)
        for n, (start, width) in enumerate(zip(self.offsets, self.format.bits, strict=True)):
            texels[..., start : start + width] = bits[..., n, :width]
        return np.packbits(texels, axis=-1, bitorder="little")

    def unpack(self, memory: Array) -> Array:
        texels = np.unpackbits(memory.view(np.uint8), axis=-1, bitorder="little")
        dtype = codecs.code_dtype(self.format)
        bits = np.zeros((*memory.shape[:-1], len(self.offsets), dtype.itemsize * 8), np.uint8)
        for n, (start, width) in enumerate(zip(self.offsets, self.format.bits, strict=True)):
            bits[..., n, :width] = texels[..., start : start + width]
            if dtype.kind == "i":
                bits[..., n, width:] = texels[..., start + width - 1, None]
        return np.packbits(bits, axis=-1, bitorder="little").view(dtype)[..., 0]


class Translated(View):
    """A colour image whose values are in channel order, as the oracle has them.

    With `fields`, `inner` holds their carrier. Components that the format lacks are checked here.
    """

    blemish = ""  # What a read got wrong in those.

    def __init__(self, inner: View, fields: BitFields | None = None) -> None:
        self._inner, self._fields = inner, fields
        self.spec = inner.spec
        self.format = fields.format if fields else inner.format
        self._filled = [_COMPONENTS[channel] for channel in self.format.channels]

    @property
    def native(self) -> Any:
        return self._inner.native

    def write(self, method: str, box: Box, data: Array) -> None:
        if method != RAW:
            data = self._spread(data).astype(codecs.value_dtype(self._inner.format))
        elif self._fields:
            data = self._fields.pack(data).view(codecs.code_dtype(self._inner.format))
        self._inner.write(method, box, data)

    def read(self, method: str, box: Box) -> Array:
        data = self._inner.read(method, box)
        if method == RAW:
            return self._fields.unpack(data) if self._fields else data
        values = np.zeros_like(data)
        values[..., : len(self._filled)] = data[..., [places[0] for places in self._filled]]
        wanted = self._spread(values)
        wrong = ((wanted != data) & ~np.isnan(wanted)).any(axis=-1)
        if wrong.any():
            got, due = (tuple(each[wrong][0].tolist()) for each in (data, wanted))
            n = int(np.argmax(np.not_equal(got, due)))
            self.blemish = f"{_NAMES[n]}, which is not stored, reads as {got[n]:g}, not {due[n]:g}"
        return values

    def _spread(self, values: Array) -> Array:
        spread = np.zeros_like(values)
        spread[..., 3] = 1
        for channel, places in enumerate(self._filled):
            spread[..., places] = values[..., channel, None]
        return spread

    def close(self) -> None:
        self._inner.close()
