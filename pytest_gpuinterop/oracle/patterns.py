"""Test data: noise, which tells where and when each texel was written, and data with flat areas.

Patterns reach each type's extremes. They leave out what a driver may alter: NaN, infinities,
denormals, negative zero and the lowest snorm code.
"""

import hashlib
import math
import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import product

import numpy as np

from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array

# From a format, a shape, a seed and a round's number to codes.
Pattern = Callable[[Format, tuple[int, ...], int, int], Array]

_FEWEST_NOISY_TEXELS = 16
_CHUNK = 1 << 16
_BANDS = 16
# Making a generator costs more than a small pattern does, so there is one, set anew each time.
_GENERATOR = np.random.SFC64(0)
_GENERATOR_LOCK = threading.Lock()

period = 0  # If set, noise repeats after so many texels, and so fits in a reproducer.

_LARGEST_BLOCK, _SMALLEST_BLOCK = 64, 8
_RAMP_STEPS = 128
# Five rows of three dots each, as octal digits.
_LETTERS = ("65655", "74557", "65656")
_DIGITS = "75557 26227 71747 71717 55711 74717 74757 71111 75757 75717"
_ROWS, _COLUMNS = 9, 19
_GROUNDS = (0.3, 0.45, 0.2)  # One after another, so that an earlier round shows.


def derive_seed(*parts: object) -> int:
    """A seed that depends on the text of `parts` alone, and so not on the machine."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little")


def noise(fmt: Format, shape: tuple[int, ...], seed: int, round_number: int = 0) -> Array:
    """Codes for texels of the given shape, which has no channel axis."""
    texels = math.prod(shape)
    if texels < _FEWEST_NOISY_TEXELS:
        rows = [_distinct_texel(fmt, derive_seed(seed, n), round_number) for n in range(texels)]
        return np.reshape(rows, (*shape, len(fmt.channels)))
    seed = derive_seed(seed, round_number)
    different = min(texels, period or texels)
    codes = _random_codes(fmt, different, seed)
    extremes = _extremes(fmt)
    start = seed % (different - len(extremes))
    codes[start : start + len(extremes)] = extremes
    if different < texels:
        return np.resize(codes, (*shape, codes.shape[-1]))
    return codes.reshape(*shape, -1)


def flat(fmt: Format, shape: tuple[int, ...], seed: int, round_number: int = 0) -> Array:
    """One texel's codes, repeated: all that a clear can write."""
    return repeated(_distinct_texel(fmt, seed, round_number), *shape)


def commands(fmt: Format, shape: tuple[int, ...], seed: int, round_number: int = 0) -> Array:
    """Indirect draws of one vertex and one instance. Only the first vertex varies."""
    codes = noise(fmt, shape, seed, round_number) & np.array([0, 0, 0xFFFF, 0], np.uint32)
    return codes | np.array([1, 1, 0, 0], np.uint32)


def repeated(texel: Array, *shape: int) -> Array:
    # Many times faster than tiling or broadcasting, which take a step for each texel.
    memory = bytearray(texel.tobytes()) * math.prod(shape)
    return np.frombuffer(memory, texel.dtype).reshape(*shape, len(texel))


def _random_bits(count: int, dtype: np.dtype, seed: int) -> Array:
    state = np.frombuffer(hashlib.blake2b(b"%d" % seed, digest_size=32).digest(), "<u8")
    with _GENERATOR_LOCK:
        _GENERATOR.state = {
            "bit_generator": "SFC64",
            "state": {"state": state},
            "has_uint32": 0,
            "uinteger": 0,
        }
        words = _GENERATOR.random_raw(-(-count * dtype.itemsize // 8))
    return np.asarray(words).view(dtype)[:count]


def _random_codes(fmt: Format, texels: int, seed: int) -> Array:
    dtype = codecs.code_dtype(fmt)
    if fmt.kind is Kind.SHARED_EXPONENT:
        return codecs.unpack(fmt, _random_bits(texels, np.dtype(np.uint32), seed)[:, None])
    codes = _random_bits(texels * len(fmt.channels), dtype, seed).reshape(texels, -1)
    if dtype.kind == "f":
        bits = codes.view(f"u{dtype.itemsize}")
        if fmt.is_depth:
            codes = (bits >> 8).astype(np.float32) / 2**24
            if fmt.has_stencil:
                codes[:, 1] = bits[:, 1] & 0xFF
        else:
            _make_normal(bits.reshape(-1), np.finfo(dtype).nmant)
        if fmt.kind is Kind.UFLOAT:
            kept = [(2**width - 1) << (15 - width) for width in fmt.bits]
            bits &= repeated(np.array(kept, bits.dtype), texels)
    elif dtype.kind == "i":
        codes = codecs.unpack(fmt, codecs.pack(fmt, codes)) if fmt.packing else codes
        if fmt.kind is Kind.SNORM:
            lowest = -codecs.highest_codes(fmt).astype(dtype)
            np.maximum(codes, repeated(lowest, texels), out=codes)
    elif min(fmt.bits) < dtype.itemsize * 8:
        codes &= repeated(codecs.highest_codes(fmt).astype(dtype), texels)
    return codes


def _make_normal(bits: Array, mantissa_bits: int) -> None:
    """Make the exponent's two lowest bits differ, so that it is neither all ones nor all zeros."""
    lowest = bits.dtype.type(1 << mantissa_bits)
    for start in range(0, len(bits), _CHUNK):
        chunk = bits[start : start + _CHUNK]
        chunk |= lowest
        chunk ^= (chunk >> 1) & lowest


def _channel_extremes(fmt: Format, channel: int) -> list[float]:
    width = fmt.bits[channel]
    if fmt.channels[channel] == "s":
        return [0, 255, 1, 128]
    if fmt.kind is Kind.FLOAT:
        limits = np.finfo(codecs.code_dtype(fmt))
        largest, smallest = float(limits.max), float(limits.smallest_normal)
        return [0, 1, 0.5, 2**-24] if fmt.is_depth else [-largest, largest, 0, smallest]
    if fmt.kind is Kind.UFLOAT:
        return [0, 2**16 - 2 ** (20 - width), 2**-14, 1]
    if fmt.kind is Kind.SHARED_EXPONENT:
        return [0, 511 * 2**7, 2**7, 2**15]
    highest = int(codecs.highest_codes(fmt)[channel])
    lowest = {Kind.INT: -highest - 1, Kind.SNORM: -highest}.get(fmt.kind, 0)
    return [lowest, highest, 0 if lowest else 1, -1 if lowest else highest - 1]


@cache
def _extremes(fmt: Format) -> Array:
    columns = [np.roll(_channel_extremes(fmt, n), n) for n in range(len(fmt.channels))]
    return np.stack(columns, axis=-1).astype(codecs.code_dtype(fmt))


def _distinct_texel(fmt: Format, seed: int, round_number: int) -> Array:
    """A texel whose channels are far from each other, from zero, and from the last round's.

    Noise cannot promise that of a single texel, and a verdict must not depend on luck.
    """
    count = len(fmt.channels)
    draws = _random_bits(2 * count, np.dtype(np.uint16), seed).tolist()
    codes = []
    for channel in range(count):
        band = (draws[0] + 3 * channel + 7 * round_number) % (_BANDS - 2)
        share = (1.25 + band + draws[count + channel] / 2**17) / _BANDS
        codes.append(code_at(fmt, channel, share))
    return codecs.unpack(fmt, codecs.pack(fmt, np.array(codes, codecs.code_dtype(fmt))))


def code_at(fmt: Format, channel: int, share: float) -> float:
    """The code that lies `share` of the way through a channel's range."""
    if fmt.is_normalised or fmt.is_integer:
        highest = int(codecs.highest_codes(fmt)[channel])
        lowest = -highest if fmt.kind in (Kind.INT, Kind.SNORM) else 0
        code = round(lowest + share * (highest - lowest))
        return code | (highest > 31)  # An odd code shows when low bits are lost.
    if fmt.is_depth:
        return round(share * 255) if fmt.channels[channel] == "s" else share
    return (share - 0.5) * 200 if fmt.kind is Kind.FLOAT else share * 200


def _zero_or_one(fmt: Format, mix: int) -> Array:
    """The texel whose channel n is one if bit n of `mix` is set, and else zero."""
    count = len(fmt.channels)
    ones = codecs.highest_codes(fmt) if fmt.is_normalised else np.ones(count)
    texel: Array = (ones * (mix >> np.arange(count) & 1)).astype(codecs.code_dtype(fmt))
    return texel


def _all_zero_or_one(mix: int, fmt: Format, shape: tuple[int, ...], *_: int) -> Array:
    return repeated(_zero_or_one(fmt, mix), *shape)


def zeros_and_ones(mix: int) -> Pattern:
    """One of the colours that some GPUs clear to by changing only an image's metadata."""
    return partial(_all_zero_or_one, mix)


def blocks(fmt: Format, shape: tuple[int, ...], seed: int, round_number: int = 0) -> Array:
    """Flat squares among noisy ones. A flat one takes the colour of the noise at its corner."""
    codes = noise(fmt, shape, seed, round_number)
    _, height, width = shape
    side = _LARGEST_BLOCK if width >= 4 * _LARGEST_BLOCK else 2 * _SMALLEST_BLOCK
    for row, column in product(range(-(-height // side)), range(-(-width // side))):
        block = codes[:, row * side : (row + 1) * side, column * side : (column + 1) * side]
        kind = (column + 2 * row + round_number) % 4
        if kind == 1:  # Flat only in part, for a GPU that compresses small tiles.
            block = block[:, :_SMALLEST_BLOCK, : side // 2]
        if kind:
            block[:, :1] = _zero_or_one(fmt, row + column // 4) if kind == 2 else block[:, :1, :1]
            block[:, 1:] = block[:, :1]
    return codes


@cache
def ramp(fmt: Format) -> Array:
    """Texels whose every channel rises evenly through its range."""
    shares = np.linspace(0, 1, _RAMP_STEPS).tolist()
    channels = range(len(fmt.channels))
    rows = [[code_at(fmt, channel, share) for channel in channels] for share in shares]
    return codecs.unpack(fmt, codecs.pack(fmt, np.array(rows, codecs.code_dtype(fmt))))


def gradient(fmt: Format, shape: tuple[int, ...], seed: int, round_number: int = 0) -> Array:
    """Ramps of different slopes in each channel, so that together they tell a texel's place."""
    z, y, x = np.indices(shape, np.uint16, sparse=True)
    slopes = (x + y, y, x // 4, x // 16 + y // 64)
    start = (derive_seed(seed) + 101 * round_number) % _RAMP_STEPS
    codes = np.empty((*shape, len(fmt.channels)), codecs.code_dtype(fmt))
    for channel, rising in enumerate(ramp(fmt).T):
        steps = slopes[channel] + 16 * z + (start + 32 * channel)
        codes[..., channel] = rising[steps & (_RAMP_STEPS - 1)]
    return codes


def _dots(glyph: str) -> Array:
    return np.array([[int(row) >> shift & 1 for shift in (2, 1, 0)] for row in glyph], bool)


def _face(layer: int, ground: float) -> Array:
    """Red, green, blue and alpha, from 0 to 1."""
    face = np.full((_ROWS, _COLUMNS, 4), ground)
    face[0] = face[:, 0] = 1
    glyphs = (*_LETTERS, _DIGITS.split()[layer % 10])
    for place, (glyph, colour) in enumerate(zip(glyphs, (*np.eye(4)[:3], np.ones(4)), strict=True)):
        face[2:7, 2 + 4 * place : 5 + 4 * place][_dots(glyph)] = colour
    face[..., 3] = np.linspace(1, 0.5, _COLUMNS)
    return face


@lru_cache(maxsize=4)
def _drawn(fmt: Format, shape: tuple[int, ...], ground: float) -> Array:
    depth, height, width = shape
    steps = ramp(fmt)
    faces = np.stack([_face(layer, ground) for layer in range(depth)])[..., : len(fmt.channels)]
    codes = steps[np.rint(faces * (len(steps) - 1)).astype(int), np.arange(len(fmt.channels))]
    rows, columns = (
        (2 * np.arange(length) + 1) * dots // (2 * length)
        for length, dots in ((height, _ROWS), (width, _COLUMNS))
    )
    drawn: Array = codes.take(columns, axis=2).take(rows, axis=1)
    return drawn


def card(fmt: Format, shape: tuple[int, ...], seed: int, round_number: int = 0) -> Array:
    """Data in which a person sees a flip, a swap or a shear at a glance.

    It has the letters R, G and B in their own colours, the layer's number, and a bright edge at the
    top and on the left. It is only for pictures: its flat areas would hide faults that noise shows.
    """
    return _drawn(fmt, shape, _GROUNDS[round_number % len(_GROUNDS)]).copy()
