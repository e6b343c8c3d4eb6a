"""What a YUV image must look like when all its planes are sampled as one RGB image.

No specification fixes where a chroma sample lies or how it is filtered. So each texel gets limits
that allow any of the samples around it, and the picture has patches in which those are all alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytest_gpuinterop.formats import Format, Plane, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.patterns import derive_seed

# The shares of red and of blue in luma, from the ITU's recommendations of those numbers.
MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
ENCODINGS = tuple(f"{matrix}-{span}" for matrix in MATRICES for span in ("narrow", "full"))
# Nor does any state a precision. This allows for 8-bit arithmetic, and tells all encodings apart.
TOLERANCE = 3 / 255
_PATCH = 8  # Texels across and down.
_SPANS = {"y": (0.2, 0.7), "u": (0.15, 0.85), "v": (0.15, 0.85)}


class Components(NamedTuple):
    """Codes as (row, column) arrays, each at its own resolution. NaN stands for any code."""

    y: Array
    u: Array
    v: Array


def picture(
    plane: Plane, bits: int, fmt: Format, shape: tuple[int, ...], seed: int, round_number: int
) -> Array:
    """With its first two arguments given, the `Pattern` of one plane."""
    _, height, width = shape
    across, down = plane.subsampling
    rows, columns = np.arange(height)[:, None] * down, np.arange(width)[None] * across
    patches = (rows.max() // _PATCH + 1, columns.max() // _PATCH + 1)
    channels = []
    for place, letter in enumerate(plane.holds):
        dice = np.random.default_rng(derive_seed(seed, round_number, letter))
        shares = dice.uniform(*_SPANS[letter], patches)[rows // _PATCH, columns // _PATCH]
        if letter == "y":  # Luma differs from texel to texel, so that a shift shows.
            shares = shares + (columns + plane.holds[:place].count("y") + 2 * rows) % 4 / 32
        channels.append(np.rint(shares * 2**bits).astype(np.int64) << (fmt.bits[0] - bits))
    return np.stack(channels, axis=-1)[None].astype(codecs.code_dtype(fmt))


def components(fmt: Format, planes: Sequence[Array]) -> Components:
    found = {}
    for plane, codes in zip(fmt.planes, planes, strict=True):
        unused_bits = plane.format.bits[0] - fmt.bits[0]
        for letter in set(plane.holds):
            places = [n for n, each in enumerate(plane.holds) if each == letter]
            found[letter] = codes[0][..., places].reshape(len(codes[0]), -1) / 2**unused_bits
    return Components(**found)


def _extremes_around(chroma: Array, highest: int, size: tuple[int, ...]) -> list[Array]:
    """For each texel, the least and the greatest of its own chroma sample and the eight beside."""
    around = sliding_window_view(np.pad(chroma, 1, "edge"), (3, 3))
    least = np.nan_to_num(around.min(axis=(2, 3)), nan=0)
    greatest = np.nan_to_num(around.max(axis=(2, 3)), nan=highest)
    rows, columns = (
        np.arange(n) // -(-n // own) for n, own in zip(size, chroma.shape, strict=True)
    )
    return [each[rows][:, columns] for each in (least, greatest)]


def to_rgb(y: Array, u: Array, v: Array, bits: int, encoding: str) -> Array:
    """Codes of one resolution to red, green and blue, which may lie outside 0 to 1."""
    matrix, span = encoding.split("-")
    step, middle = 2 ** (bits - 8), 2 ** (bits - 1)
    if span == "full":
        luma, blue, red = (each / (2**bits - 1) for each in (y, u - middle, v - middle))
    else:
        luma = (y - 16 * step) / (219 * step)
        blue, red = ((each - middle) / (224 * step) for each in (u, v))
    of_red, of_blue = MATRICES[matrix]
    red, blue = luma + 2 * (1 - of_red) * red, luma + 2 * (1 - of_blue) * blue
    green = (luma - of_red * red - of_blue * blue) / (1 - of_red - of_blue)
    return np.stack([red, green, blue], axis=-1)


def limits(image: Components, bits: int, encoding: str) -> tuple[Array, Array]:
    """The least and the most red, green and blue of each texel. A driver may clamp, or not."""
    us, vs = (_extremes_around(each, 2**bits - 1, image.y.shape) for each in (image.u, image.v))
    corners = np.stack([to_rgb(image.y, u, v, bits, encoding) for u in us for v in vs])
    low, high = corners.min(axis=0), corners.max(axis=0)
    return np.minimum(low, 1) - TOLERANCE, np.maximum(high, 0) + TOLERANCE


def wrong_texels(image: Components, bits: int, encoding: str, values: Array) -> Array:
    """`values` is what was sampled, as (row, column, channel)."""
    low, high = limits(image, bits, encoding)
    rgb = values[..., :3]
    return np.asarray(~((low <= rgb) & (rgb <= high)).all(axis=-1))
