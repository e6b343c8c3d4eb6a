"""Explanations in which the data is intact, and in the wrong place.

Most work on bytes, because a wrong pitch or offset need not be a whole number of texels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.diagnosis.evidence import Evidence, Explanation

# Misplaced bytes can form a NaN or a denormal that a typed read alters, so allow a few to differ.
# Noise agrees by chance in one byte of 256.
_AGREEMENT = 0.9
_FEWEST_BYTES = 24
_ANCHOR_BYTES = 8
_ANCHORS = 24
_LARGEST_TEXEL = 32


@dataclass
class _Bytes:
    """The written and the read image as memory, with the bytes in a texel, a row and a layer."""

    wrote: Array
    read: Array
    texel: int
    row: int
    layer: int


def flipped(evidence: Evidence) -> Explanation | None:
    expected = evidence.expected
    images = {
        "the rows are in reverse order": expected[:, ::-1],
        "each row is mirrored": expected[:, :, ::-1],
        "the image is turned by 180 degrees": expected[:, ::-1, ::-1],
    }
    for sentence, image in images.items():
        if evidence.has_bits(32) and evidence.shows_at_wrong_texels(image):
            return Explanation(Cause.ROWS_FLIPPED, sentence)
    return None


def _as_bytes(evidence: Evidence, layers: slice) -> _Bytes:
    fmt, expected, seen = evidence.format, evidence.expected[layers], evidence.seen[layers]
    if expected.dtype.kind != "f":
        seen = np.rint(np.nan_to_num(seen)).astype(np.int64)
    images = [np.ascontiguousarray(image.astype(expected.dtype)) for image in (expected, seen)]
    if len(evidence.names) == len(fmt.channels):
        images = [codecs.pack(fmt, image) for image in images]
    wrote, read = (image.reshape(-1).view(np.uint8) for image in images)
    depth, height, width = expected.shape[:3]
    layer = len(wrote) // depth
    return _Bytes(wrote, read, layer // height // width, layer // height, layer)


def _agree(one: Array, other: Array) -> bool:
    return one.size >= _FEWEST_BYTES and bool(
        np.count_nonzero(one == other) / one.size >= _AGREEMENT
    )


def _distances(source: Array, destination: Array, starts: range) -> Iterator[tuple[int, int]]:
    """For pieces of `source`, where each starts and how much later it is in `destination`."""
    haystack = destination.tobytes()
    for start in starts:
        piece = source[start : start + _ANCHOR_BYTES].tobytes()
        if len(set(piece)) > _ANCHOR_BYTES // 2 and (found := haystack.find(piece)) >= 0:
            yield start, found - start


def _shift(data: _Bytes) -> Explanation | None:
    size = len(data.wrote)
    spread = range(0, size, max(1, size // _ANCHORS))
    for shift in dict.fromkeys(shift for _, shift in _distances(data.wrote, data.read, spread)):
        source, destination = (data.wrote, data.read) if shift > 0 else (data.read, data.wrote)
        distance = abs(shift)
        overlap = size - distance
        if shift and overlap >= data.row // 2 and _agree(source[:overlap], destination[distance:]):
            rolled = overlap < distance and _agree(source[overlap:], destination[:distance])
            if rolled:
                continue  # The other part of the same rotation gives the shorter description.
            way = "later" if shift > 0 else "earlier"
            return Explanation(
                Cause.SHIFTED, f"the data lies {distance} bytes {way} than it should"
            )
    return None


def _has_pitch(tight: Array, strided: Array, unit: int, pitch: int) -> bool:
    """Whether each `unit` of bytes in `tight` lies at a multiple of `pitch` in `strided`."""
    kept = min(unit, pitch)
    if pitch == unit or not 0 < kept <= len(strided):
        return False
    count = (len(strided) - kept) // pitch + 1
    found: Array = np.ndarray((count, kept), np.uint8, strided, strides=(pitch, 1))
    pieces = tight.reshape(-1, unit)[: len(found), :kept]
    return _agree(pieces[1:], found[1 : len(pieces)]) and _agree(pieces, found[: len(pieces)])


def _pitch(data: _Bytes) -> Explanation | None:
    fitting = []
    for tight, strided in ((data.wrote, data.read), (data.read, data.wrote)):
        for name, unit in (("row", data.row), ("layer", data.layer), ("texel", data.texel)):
            if name == "texel":
                pitches = set(range(1, _LARGEST_TEXEL + 1))
            else:
                starts = range(unit, min(len(tight), unit * _ANCHORS), unit)
                distances = _distances(tight, strided, starts)
                pitches = {unit + far * unit // at for at, far in distances}
            fitting += [(p, unit, name) for p in pitches if _has_pitch(tight, strided, unit, p)]
    if not fitting:
        return None
    pitch, unit, name = max(fitting)
    return Explanation(Cause.WRONG_PITCH, f"a {name} pitch of {pitch} bytes was used for {unit}")


def _in_whole_or_by_layer(
    evidence: Evidence, explain: Callable[[_Bytes], Explanation | None]
) -> Explanation | None:
    """Cube faces, and on some drivers layers, are separate images that each go wrong alike."""
    if evidence.is_flat:
        return None
    whole = explain(_as_bytes(evidence, slice(None)))
    if whole or len(evidence.wrong) == 1:
        return whole
    layers = np.flatnonzero(evidence.wrong.any(axis=(1, 2)))
    findings = {explain(_as_bytes(evidence, slice(n, n + 1))) for n in layers}
    return findings.pop() if len(findings) == 1 else None


def shifted(evidence: Evidence) -> Explanation | None:
    return _in_whole_or_by_layer(evidence, _shift)


def wrong_pitch(evidence: Evidence) -> Explanation | None:
    return _in_whole_or_by_layer(evidence, _pitch)


def _keys(memory: Array, texel: int, length: int) -> Array:
    """For each texel, a number made of the `length` bytes that start there."""
    padded = np.concatenate([memory, np.zeros(length, np.uint8)])
    windows = sliding_window_view(padded, length)[: len(memory) : texel]
    return np.ascontiguousarray(windows).view(f"u{length}")[:, 0]


def tiled(evidence: Evidence) -> Explanation | None:
    if evidence.is_flat or evidence.count < _FEWEST_BYTES:
        return None
    data = _as_bytes(evidence, slice(None))
    moved = (evidence.wrong & ~evidence.filled).reshape(-1)
    sentence = "texels are intact but out of place, as when the APIs disagree on tiling"
    small = [_keys(memory, data.texel, min(data.texel, 2)) for memory in (data.wrote, data.read)]
    if np.array_equal(np.sort(small[0]), np.sort(small[1])) and not _same_place(evidence, small):
        return Explanation(Cause.TILED, sentence)
    # Tiles that overhang the image lose some texels, so look for runs that were written elsewhere.
    length = 8 if data.texel >= 8 else 4
    wrote, read = (_keys(memory, data.texel, length) for memory in (data.wrote, data.read))
    elsewhere = np.isin(read, wrote) & (read != wrote)
    share = 0.2 if data.texel == 1 else 0.4  # A run of several texels seldom lies within one tile.
    if len(np.unique(read[moved & elsewhere])) >= max(_FEWEST_BYTES, share * moved.sum()):
        return Explanation(Cause.TILED, sentence)
    return None


def _same_place(evidence: Evidence, keys: list[Array]) -> bool:
    """Whether wrong texels still begin with their own bytes, and so have not moved."""
    return bool((keys[0] == keys[1])[evidence.wrong.reshape(-1)].mean() > 0.5)
