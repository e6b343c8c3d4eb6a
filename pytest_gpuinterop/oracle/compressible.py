"""Test data with flat areas: what a GPU can compress or fast-clear, and a test card."""

from functools import cache, lru_cache, partial
from itertools import product

import numpy as np

from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.patterns import Pattern, code_at, derive_seed, noise, repeated

_LARGEST_BLOCK, _SMALLEST_BLOCK = 64, 8
_RAMP_STEPS = 128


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


# Five rows of three dots each, as octal digits.
_LETTERS = ("65655", "74557", "65656")
_DIGITS = "75557 26227 71747 71717 55711 74717 74757 71111 75757 75717"
_ROWS, _COLUMNS = 9, 19
_GROUNDS = (0.3, 0.45, 0.2)  # One after another, so that an earlier round shows.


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
