"""Small PNG pictures of a mismatch, for reports."""

import base64
import struct
import zlib

import numpy as np

from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.patterns import ramp

_WIDTH, _HEIGHT = 72, 48
_LONGEST_SIDE = 96  # Of a picture of the whole.
_MOST_CARD_ROWS = 80
_RIGHT = 32  # The grey of a texel that is right.
_LEAST_RED = 128


@np.errstate(all="ignore")  # Wrong data holds NaNs and overflows.
def of_mismatch(fmt: Format, expected: Array, seen: Array, wrong: Array) -> dict[str, str]:
    """The data around the first wrong texel, and a map of the whole."""
    expected, seen, wrong = map(_layers_stacked, (expected, seen, wrong))
    height, width = wrong.shape
    y, x = divmod(int(wrong.argmax()), width)
    window = _around(y, height, _HEIGHT), _around(x, width, _WIDTH)
    samples = (_shades(fmt, _sampled(image)) for image in (expected, seen))
    return {
        "expected": _png(_shades(fmt, expected[window])),
        "actual": _png(_shades(fmt, seen[window])),
        "difference": _png(_difference(wrong, *samples)),
    }


def of_card(fmt: Format, expected: Array, seen: Array, wrong: Array) -> dict[str, str]:
    """The whole of a test card, with the first few layers of one that has many."""
    layers = max(1, _MOST_CARD_ROWS // len(wrong[0]))
    first = min(int(wrong.any(axis=(1, 2)).argmax()), max(0, len(wrong) - layers))
    expected, seen, wrong = (
        _layers_stacked(it[first : first + layers]) for it in (expected, seen, wrong)
    )
    wanted, got = (_card_shades(fmt, _sampled(image)) for image in (expected, seen))
    drawn = {"expected": wanted, "actual": got, "difference": _difference(wrong, wanted, got)}
    return {name: _png(shades) for name, shades in drawn.items()}


def _layers_stacked(image: Array) -> Array:
    return image.reshape(-1, *image.shape[2:])


def _strides(image: Array) -> list[int]:
    return [-(-length // _LONGEST_SIDE) for length in image.shape[:2]]


def _sampled(image: Array) -> Array:
    down, across = _strides(image)
    return image[::down, ::across]


def _difference(wrong: Array, wanted: Array, got: Array) -> Array:
    """Wrong texels in red, which pales towards yellow the further off they are.

    A pixel is wrong if any texel in it is, so that a single one still shows.
    """
    for axis, stride in enumerate(_strides(wrong)):
        if stride > 1:
            wrong = np.logical_or.reduceat(wrong, np.arange(0, wrong.shape[axis], stride), axis)
    distance = (np.maximum(wanted, got) - np.minimum(wanted, got)).max(axis=0)
    heat = np.stack([_LEAST_RED + distance // 2, distance // 4 * 3, np.zeros_like(distance)])
    return np.where(wrong, heat, np.uint8(_RIGHT))


def _around(middle: int, length: int, most: int) -> slice:
    start = max(0, min(middle - most // 2, length - most))
    return slice(start, start + most)


def _card_shades(fmt: Format, codes: Array) -> Array:
    """As `_shades`, by where each code lies on the ramp that the card was drawn from."""
    steps = ramp(fmt).astype(np.float64)
    shades = np.linspace(0, 255, len(steps))
    channels = range(min(3, fmt.typed_channels))
    planes = [np.interp(codes[..., each], steps[:, each], shades) for each in channels]
    return np.nan_to_num(np.stack(planes)).astype(np.uint8)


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
