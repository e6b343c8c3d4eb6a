"""Explanations in which each texel is in its place, and its parts are not."""

from functools import partial

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.diagnosis.evidence import Evidence, Explanation

_ENOUGH_TO_SEE_CONSTANCY = 8


def _damaged(evidence: Evidence) -> list[int]:
    return [channel for channel, differs in enumerate(evidence.differs.T) if differs.any()]


def _sources(evidence: Evidence, channel: int) -> list[int]:
    """The written channels that a read channel equals in every wrong texel."""
    wrote, read = evidence.wrote, evidence.read[:, [channel]]
    if not evidence.close(wrote[0], read[0]).any():
        return []
    return np.flatnonzero(evidence.close(wrote, read).all(axis=0)).tolist()


def permuted(evidence: Evidence) -> Explanation | None:
    sources = {channel: _sources(evidence, channel) for channel in _damaged(evidence)}
    if not evidence.has_bits(16) or any(len(found) != 1 for found in sources.values()):
        return None
    names = evidence.names
    moves = {channel: found[0] for channel, found in sources.items()}
    if len(moves) == 2 and sorted(moves) == sorted(moves.values()):
        sentence = " and ".join(names[channel] for channel in moves) + " are swapped"
    else:
        sentence = ", ".join(f"{names[to]} holds {names[source]}" for to, source in moves.items())
    return Explanation(Cause.CHANNELS_PERMUTED, sentence)


def constant(evidence: Evidence) -> Explanation | None:
    fmt, damaged = evidence.format, _damaged(evidence)
    layers = evidence.wrong.any(axis=(1, 2))
    parts = []
    for channel in damaged:
        value = evidence.read[0, channel]
        if not (evidence.read[:, channel] == value).all():
            return None
        one = codecs.highest_codes(fmt)[channel] if fmt.is_normalised else 1
        varied = not evidence.is_flat and evidence.count >= _ENOUGH_TO_SEE_CONSTANCY
        forced = value in (0, one) and len(damaged) < len(evidence.names) and evidence.has_bits(1)
        if not (varied or forced):
            return None
        # A clamp also leaves one value in every wrong texel, but spares many others.
        if (evidence.seen[layers][..., channel] == value).mean() < 0.9 and _is_clamp(evidence):
            return None
        parts.append(f"{evidence.names[channel]} is always {value / one:.6g}")
    return Explanation(Cause.CONSTANT_CHANNEL, " and ".join(parts))


def _is_clamp(evidence: Evidence) -> bool:
    above = (evidence.wrote > evidence.read)[evidence.differs]
    return bool(above.all() or not above.any()) and evidence.wrong.mean() < 0.75


def _rotate(fmt: Format, places: int | Array, codes: Array) -> Array:
    words = codecs.pack(fmt, codes)
    return codecs.unpack(fmt, words << places | words >> (words.itemsize * 8 - places))


def rotated(evidence: Evidence) -> Explanation | None:
    fmt = evidence.format
    if not fmt.packing or len(evidence.names) < len(fmt.channels) or not evidence.has_bits(15):
        return None
    width = fmt.packing.word_bits
    every_way = _rotate(fmt, np.arange(width, dtype=np.uint8)[1:, None], evidence.wrote[:1])
    fit_the_first = np.flatnonzero(evidence.close(every_way, evidence.read[0]).all(axis=-1)) + 1
    fitting = [n for n in fit_the_first.tolist() if evidence.explained_by(partial(_rotate, fmt, n))]
    if len(fitting) != 1:
        return None
    places, way = min((fitting[0], "left"), (width - fitting[0], "right"))
    bits = "bit" if places == 1 else "bits"
    return Explanation(Cause.BITS_ROTATED, f"each texel is rotated {way} by {places} {bits}")


def bytes_swapped(evidence: Evidence) -> Explanation | None:
    fmt = evidence.format
    if len(evidence.names) == len(fmt.channels) and evidence.explained_by(
        lambda codes: codecs.unpack(fmt, codecs.pack(fmt, codes).byteswap())
    ):
        return Explanation(Cause.BYTES_SWAPPED, "the bytes of each word are in reverse order")
    return None
