"""Test data that a GPU can compress or fast-clear, which noise never lets it do."""

from functools import cache, partial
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
