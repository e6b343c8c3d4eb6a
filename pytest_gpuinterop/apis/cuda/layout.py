"""How a format lies in a CUDA array, and whether an array is what it should be."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np

from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import ALL_FORMATS, Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array

LAYERED, SURFACE_LDST, CUBEMAP, COLOR_ATTACHMENT = 0x1, 0x2, 0x4, 0x20  # CUDA_ARRAY3D_*

_WHAT_IS_STORED = ("channels", "kind", "bits", "planes", "block")  # An array has no order.


class ArrayShape(IntEnum):
    """Which family of surface and texture functions reaches an array."""

    PLANE = 0
    VOLUME = 1
    LAYERS = 2


@dataclass(frozen=True)
class Descriptor:
    """CUDA_ARRAY3D_DESCRIPTOR. An extent that the array does not have is 0."""

    format: str  # Without `CU_AD_FORMAT_`.
    channels: int
    width: int
    height: int
    depth: int
    flags: int = 0

    @property
    def shape(self) -> ArrayShape:
        if not self.depth:  # One layer's array may still carry the flags of the whole.
            return ArrayShape.PLANE
        return ArrayShape.LAYERS if self.flags & (LAYERED | CUBEMAP) else ArrayShape.VOLUME

    @property
    def size(self) -> tuple[int, int, int]:
        return self.width, max(1, self.height), max(1, self.depth)


@cache
def array_format(fmt: Format) -> tuple[str, int] | None:
    """The array format and channel count for `fmt`, at the precision that it is stored with."""
    for row in ALL_FORMATS.values():
        if all(getattr(row, each) == getattr(fmt, each) for each in _WHAT_IS_STORED):
            return row.cuda
    return None


def check_format(fmt: Format, found: Descriptor) -> None:
    """Raise unless `found` is an array of `fmt`.

    Only a documented, sized format has one right answer. For any other, a surprise means that we
    do not know the layout, and not that the driver is wrong.
    """
    expected = array_format(fmt)
    got = f"{found.channels} x {found.format}"
    if expected:
        name, channels = expected
        names = [name]
        if fmt.is_normalised:  # Drivers since CUDA 11.5 have formats that say so.
            sign = "S" if fmt.kind is Kind.SNORM else "U"
            names.append(f"{sign}NORM_INT{fmt.bits[0]}X{channels}")
        if found.format in names and found.channels == channels:
            return
        if fmt.cuda_required and not fmt.legacy:
            message = f"CUDA describes {fmt} as {got}, not as {channels} x {name}"
            raise Mismatch(Cause.WRONG_DESCRIPTOR, message)
    raise Unsupported(f"CUDA maps {fmt} as {got}, and where its channels lie in that is unknown")


def check_size(box: Box, found: Descriptor, depth: int) -> None:
    expected = (box.width, box.height, depth)
    if found.size != expected:
        got, wanted = ("x".join(map(str, size)) for size in (found.size, expected))
        message = f"CUDA describes level {box.level} as {got} texels, not {wanted}"
        raise Mismatch(Cause.WRONG_DESCRIPTOR, message)


def _is_padded(fmt: Format) -> bool:
    return fmt.packing is None and len(fmt.channels) == 3


def empty_texels(fmt: Format, shape: tuple[int, ...]) -> Array:
    """Room for texels as an array holds them: it never has three channels."""
    if _is_padded(fmt):
        return np.zeros((*shape, 4), codecs.code_dtype(fmt))
    return codecs.empty_memory(fmt, shape)


def to_texels(fmt: Format, codes: Array) -> Array:
    if not _is_padded(fmt):
        return codecs.pack(fmt, codes)
    texels = empty_texels(fmt, codes.shape[:-1])
    texels[..., :3] = codes
    # A driver that keeps RGB in an RGBA image may rely on the padding to read as one.
    texels[..., 3] = codecs.highest_codes(fmt)[0] if fmt.is_normalised else 1
    return texels


def to_codes(fmt: Format, texels: Array) -> Array:
    return texels[..., :3] if _is_padded(fmt) else codecs.unpack(fmt, texels)
