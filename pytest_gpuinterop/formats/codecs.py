"""Conversions between the three forms of texel data. The last axis is always the channel.

codes   One number a channel, as stored: an integer for normalised and integer formats, the value
        itself for floating-point ones.
memory  The same as it lies in an image: codes in the format's order, or else one word a texel.
values  What a shader or a kernel sees: four float32, int32 or uint32.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_gpuinterop.formats.format import Format, Kind

Array = NDArray[Any]

_EXPONENT_SHIFT = 27
_EXPONENT_BIAS = 24  # 15, and the mantissa's 9 bits.


@cache
def code_dtype(fmt: Format) -> np.dtype[Any]:
    if fmt.kind is Kind.UFLOAT:
        return np.dtype(np.float16)  # 10- and 11-bit floats are halves with a shorter mantissa.
    if fmt.kind is Kind.SHARED_EXPONENT:
        return np.dtype(np.float32)
    letter = {Kind.FLOAT: "f", Kind.INT: "i", Kind.SNORM: "i"}.get(fmt.kind, "u")
    return np.dtype(f"{letter}{next(size for size in (1, 2, 4) if size * 8 >= max(fmt.bits))}")


@cache
def value_dtype(fmt: Format) -> np.dtype[Any]:
    return np.dtype({Kind.INT: np.int32, Kind.UINT: np.uint32}.get(fmt.kind, np.float32))


@cache
def highest_codes(fmt: Format) -> Array:
    """Each channel's largest code, for a normalised or integer format."""
    signed = fmt.kind in (Kind.INT, Kind.SNORM)
    return np.array([2 ** (bits - signed) - 1 for bits in fmt.bits], np.int64)


@cache
def texel_bytes(fmt: Format) -> int:
    if fmt.packing:
        return fmt.packing.word_bits // 8
    return code_dtype(fmt).itemsize * len(fmt.order or fmt.channels)


def empty_memory(fmt: Format, shape: tuple[int, ...]) -> Array:
    """Zeroed room for texels of the given shape, which has no channel axis."""
    if fmt.packing:
        return np.zeros((*shape, 1), f"u{texel_bytes(fmt)}")
    return np.zeros((*shape, len(fmt.order or fmt.channels)), code_dtype(fmt))


def places(fmt: Format) -> list[int]:
    """Where each channel is among those in memory."""
    return [(fmt.order or fmt.channels).index(channel) for channel in fmt.channels]


def pack(fmt: Format, codes: Array) -> Array:
    """Codes to contiguous memory."""
    if fmt.order:
        memory = empty_memory(fmt, codes.shape[:-1])
        memory[..., places(fmt)] = codes
        return memory
    if fmt.packing is None:
        return np.ascontiguousarray(codes, code_dtype(fmt))
    words = empty_memory(fmt, codes.shape[:-1])
    if fmt.kind is Kind.SHARED_EXPONENT:
        largest = np.maximum(codes.max(axis=-1, keepdims=True), 2.0**-16)
        exponent = np.frexp(largest)[1] + 15
        words |= exponent.astype(np.uint32) << _EXPONENT_SHIFT
        codes = np.rint(np.ldexp(codes, _EXPONENT_BIAS - exponent))
    for channel, bits in enumerate(fmt.bits):
        field = codes[..., channel]
        if fmt.kind is Kind.UFLOAT:
            field = field.astype(np.float16).view(np.uint16) >> (15 - bits)
        elif fmt.kind is Kind.FLOAT and channel == 0:
            field = field.astype(np.float32).view(np.uint32)
        elif fmt.kind in (Kind.INT, Kind.SNORM):
            field = field.astype(np.int64) & (2**bits - 1)
        words[..., 0] |= field.astype(words.dtype) << words.dtype.type(fmt.packing.shifts[channel])
    if fmt.bits == (24,):
        words |= words >> 24  # GL reads the word as a 32-bit fraction, so repeat the top bits.
    return words


def unpack(fmt: Format, memory: Array) -> Array:
    """Memory to codes. Bits that belong to no channel are dropped."""
    if fmt.packing is None:
        return memory[..., places(fmt)] if fmt.order else memory
    words = memory[..., 0]
    word = words.dtype.type
    codes = np.empty((*words.shape, len(fmt.bits)), code_dtype(fmt))
    for channel, bits in enumerate(fmt.bits):
        field = (words >> word(fmt.packing.shifts[channel])) & word(2**bits - 1)
        if fmt.kind is Kind.UFLOAT:
            field = (field << (15 - bits)).astype(np.uint16).view(np.float16)
        elif fmt.kind is Kind.FLOAT and channel == 0:
            field = field.astype(np.uint32).view(np.float32)
        elif fmt.kind in (Kind.INT, Kind.SNORM):
            field = (field.astype(np.int64) ^ 2 ** (bits - 1)) - 2 ** (bits - 1)
        codes[..., channel] = field
    if fmt.kind is Kind.SHARED_EXPONENT:
        exponent = (memory >> _EXPONENT_SHIFT).astype(np.int32)
        np.ldexp(codes, exponent - _EXPONENT_BIAS, out=codes)
    return codes


def srgb_to_linear(encoded: Array) -> Array:
    curve = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve)


def linear_to_srgb(linear: Array) -> Array:
    curve = 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve)


def to_values(fmt: Format, codes: Array) -> Array:
    """Codes to values. Channels that the format lacks are (0, 0, 0, 1); stencil is left out."""
    count = fmt.typed_channels
    codes = codes[..., :count]
    if fmt.is_normalised:
        exact = np.float32 if fmt.bits[0] <= 24 else np.float64
        codes = codes.astype(exact)
        highest = highest_codes(fmt)[:count].astype(exact)
        codes /= highest if fmt.packing else highest[0]
        if fmt.kind is Kind.SNORM:
            np.maximum(codes, -1, out=codes)
        elif fmt.kind is Kind.SRGB:
            codes[..., :3] = srgb_to_linear(codes[..., :3].astype(np.float64))
    if count == 4:
        return np.ascontiguousarray(codes, value_dtype(fmt))
    values = np.zeros((*codes.shape[:-1], 4), value_dtype(fmt))
    values[..., 3] = 1
    for channel in range(count):
        values[..., channel] = codes[..., channel]
    return values


def to_fractional_codes(fmt: Format, values: Array) -> Array:
    """Values to the scale of codes, neither rounded nor clamped, so that no error is hidden."""
    values = values[..., : fmt.typed_channels]
    if not fmt.is_normalised:
        return values
    with np.errstate(invalid="ignore"):  # A faulty driver may give signalling NaNs.
        scaled = values.astype(np.float64)
        if fmt.kind is Kind.SRGB:
            scaled[..., :3] = linear_to_srgb(scaled[..., :3])
        highest = highest_codes(fmt)[: fmt.typed_channels]
        scaled *= highest if fmt.packing else highest[0]
    return scaled
