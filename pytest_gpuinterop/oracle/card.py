"""A test card: data in which a person sees a flip, a swap or a shear at a glance.

It has the letters R, G and B in their own colours, the layer's number, and a bright edge at the
top and on the left. It is only for pictures: its flat areas would hide faults that noise shows.
"""

from functools import lru_cache

import numpy as np

from pytest_gpuinterop.formats import Format
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.compressible import ramp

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
    return _drawn(fmt, shape, _GROUNDS[round_number % len(_GROUNDS)]).copy()
