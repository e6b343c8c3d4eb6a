"""Small PNG pictures of a mismatch, for reports."""

import base64
import struct
import zlib

import numpy as np

from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array

_WIDTH, _HEIGHT = 72, 48
_WRONG, _RIGHT = np.uint8(255), np.uint8(32)


def of_mismatch(fmt: Format, expected: Array, seen: Array, wrong: Array) -> dict[str, str]:
    """The data around the first wrong texel, and a map of the whole with wrong texels in white."""
    expected, seen = (image.reshape(-1, *image.shape[2:]) for image in (expected, seen))
    height, width = expected.shape[:2]
    wrong = wrong.reshape(height, width)
    y, x = divmod(int(wrong.argmax()), width)
    window = _around(y, height, _HEIGHT), _around(x, width, _WIDTH)
    return {
        "expected": _png(_shades(fmt, expected[window])),
        "actual": _png(_shades(fmt, seen[window])),
        "difference": _png(np.where(_shrunk(wrong), _WRONG, _RIGHT)[None]),
    }


def _around(middle: int, length: int, most: int) -> slice:
    start = max(0, min(middle - most // 2, length - most))
    return slice(start, start + most)


def _shrunk(wrong: Array) -> Array:
    """A pixel is wrong if any texel in it is, so that a single one still shows."""
    for axis, most in enumerate((_HEIGHT, _WIDTH)):
        if (length := wrong.shape[axis]) > most:
            wrong = np.logical_or.reduceat(wrong, np.arange(0, length, -(-length // most)), axis)
    return wrong


def _shades(fmt: Format, codes: Array) -> Array:
    """The first three channels, from 0 to 255, as (channel, y, x)."""
    codes = codes.transpose(2, 0, 1)[: min(3, fmt.typed_channels)].astype(np.float64, order="C")
    if not np.isfinite(codes).all():
        codes = np.nan_to_num(codes)
    if fmt.is_normalised or fmt.is_integer:
        shade = codes / codecs.highest_codes(fmt)[: len(codes), None, None]
        if fmt.kind in (Kind.INT, Kind.SNORM):
            shade = (shade + 1) / 2
    elif fmt.is_depth:
        shade = codes
    else:  # Floats span many powers of two, so show the exponent.
        limits = np.finfo(codecs.code_dtype(fmt))
        exponent = (np.frexp(codes)[1] - limits.minexp) / (limits.maxexp - limits.minexp)
        shade = (np.sign(codes) * exponent + 1) / 2
    shades: Array = np.rint(shade.clip(0, 1) * 255).astype(np.uint8)
    return shades


def _png(shades: Array) -> str:
    """One channel is shown as grey, and more as red, green and blue."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(f">I4s{len(body)}sI", len(body), kind, body, zlib.crc32(kind + body))

    channels, height, width = shades.shape
    rows = np.zeros((height, 1 + 3 * width), np.uint8)  # Each starts with filter type 0.
    for channel, plane in enumerate([shades[0]] * 3 if channels == 1 else shades):
        rows[:, 1 + channel :: 3] = plane
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    image = header + chunk(b"IDAT", zlib.compress(rows.tobytes(), 1)) + chunk(b"IEND", b"")
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + image).decode()
