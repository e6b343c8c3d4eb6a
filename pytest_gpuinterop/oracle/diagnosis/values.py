"""Explanations in which each texel is in its place, with its parts moved or converted wrongly."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.diagnosis.evidence import FIRST_TRY, Evidence, Explanation

_ENOUGH_TO_SEE_CONSTANCY = 8

Guess = tuple[str, Callable[[Array], Array]]
_ENOUGH_BITS = 24
_ENOUGH_ZEROS = 12
_ROUNDING = 0.6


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


def _is_telling(evidence: Evidence, extra: float) -> bool:
    """Whether the errors are many and large enough to tell one conversion from another."""
    return evidence.has_bits(_ENOUGH_BITS) and not evidence.explained_by(np.asarray, extra)


def _in_float64(convert: Callable[[Array], Array], codes: Array) -> Array:
    return convert(codes.astype(np.float64))


def _first_fit(evidence: Evidence, cause: Cause, guesses: Iterator[Guess]) -> Explanation | None:
    extra = _ROUNDING if evidence.format.is_normalised else 0
    for sentence, convert in guesses if _is_telling(evidence, extra) else ():
        if evidence.explained_by(partial(_in_float64, convert), extra):
            return Explanation(cause, sentence)
    return None


def _sign_guesses(fmt: Format, channels: int) -> Iterator[Guess]:
    span = 2.0 ** np.array(fmt.bits[:channels])
    top, half_top = span - 1, span / 2 - 1

    def signed(codes: Array) -> Array:
        return np.where(codes > half_top + 0.5, codes - span, codes)

    as_signed = "unsigned data was taken as signed"
    as_unsigned = "signed data was taken as unsigned"
    if fmt.kind is Kind.UINT:
        yield as_signed, lambda codes: signed(codes) % 2**32
        yield as_signed, lambda codes: np.minimum(codes, half_top)
    if fmt.kind is Kind.INT:
        yield as_unsigned, lambda codes: codes % span
        yield as_unsigned, lambda codes: np.where(codes < 0, -1, codes)
    if fmt.kind is Kind.UNORM:
        yield as_signed, lambda codes: np.maximum(signed(codes) / half_top, -1) * top
        yield as_signed, lambda codes: np.maximum(signed(codes) / half_top, 0) * top
        yield as_signed, lambda codes: codes / top * half_top
    if fmt.kind is Kind.SNORM:
        yield as_unsigned, lambda codes: codes % span / top * half_top
        yield as_unsigned, lambda codes: signed(np.maximum(codes, 0) / half_top * top)
    if fmt.kind in (Kind.INT, Kind.SNORM):
        yield "the sign bit is inverted", lambda codes: signed((codes + span / 2) % span)
        yield "the sign bit is lost", lambda codes: codes % (span / 2)
    if fmt.kind in (Kind.UINT, Kind.UNORM):
        yield "the top bit is inverted", lambda codes: (codes + span / 2) % span
    yield "negative values became 0", lambda codes: np.maximum(codes, 0)
    yield "the sign is lost", np.abs


def sign(evidence: Evidence) -> Explanation | None:
    guesses = _sign_guesses(evidence.format, evidence.rule.channels)
    return _first_fit(evidence, Cause.SIGN_MISREAD, guesses)


def _normalisation_guesses(fmt: Format, channels: int) -> Iterator[Guess]:
    if not (fmt.is_normalised or fmt.is_integer):
        yield "values were clamped to 0..1", lambda codes: np.clip(codes, 0, 1)
        yield "values were clamped to -1..1", lambda codes: np.clip(codes, -1, 1)
        return
    top = codecs.highest_codes(fmt)[:channels].astype(np.float64)
    as_integers = "normalised data was taken as integers"
    as_normalised = "integers were taken as normalised data"
    if fmt.is_normalised:
        yield as_integers, lambda codes: codes * top
        yield as_integers, lambda codes: np.clip(codes * top, -top, top)
        yield as_integers, lambda codes: np.rint(codes / top)
        yield as_integers, lambda codes: np.trunc(codes / top)
        yield "codes were divided by one too many", lambda codes: codes * top / (top + 1)
    else:
        value_type = codecs.value_dtype(fmt)
        yield as_normalised, lambda codes: (codes / top).astype(np.float32).view(value_type)
        yield as_normalised, lambda codes: np.trunc(codes / top)
        yield as_normalised, lambda codes: np.clip(codes * top, -top, top)


def normalisation(evidence: Evidence) -> Explanation | None:
    guesses = _normalisation_guesses(evidence.format, evidence.rule.channels)
    return _first_fit(evidence, Cause.NORMALISATION_MISREAD, guesses)


def _through_curve(curve: Callable[[Array], Array], fmt: Format, codes: Array) -> Array:
    top = codecs.highest_codes(fmt)[: codes.shape[-1]]
    fractions = codes / top
    fractions[..., :3] = curve(fractions[..., :3])
    converted: Array = fractions * top
    return converted


def srgb(evidence: Evidence) -> Explanation | None:
    fmt, rule = evidence.format, evidence.rule
    if fmt.kind not in (Kind.UNORM, Kind.SRGB) or not _is_telling(evidence, extra=1):
        return None
    # Leaving out a conversion looks like making the opposite one.
    curves = (
        (codecs.linear_to_srgb, "encoded to", "decoded on reading", rule.typed),
        (codecs.srgb_to_linear, "decoded from", "encoded on writing", rule.typed_write),
    )
    for curve, made, left_out, was_due in curves:
        if evidence.explained_by(partial(_through_curve, curve, fmt), extra=1):
            if fmt.kind is Kind.SRGB and was_due:
                return Explanation(Cause.SRGB_MISSED, f"sRGB was not {left_out}")
            return Explanation(Cause.SRGB_APPLIED, f"colour was {made} sRGB")
    return None


def _lies_on_grid(codes: Array, step: float) -> bool:
    return bool((np.abs(codes - np.rint(codes / step) * step) <= _ROUNDING).all())


def low_bits(evidence: Evidence) -> Explanation | None:
    if not evidence.has_bits(_ENOUGH_BITS):
        return None
    is_float = evidence.wrote.dtype.kind == "f"
    if is_float and evidence.explained_by(lambda codes: codes.astype(np.float16)):
        return Explanation(Cause.LOW_BITS_LOST, "values went through half precision")
    return _low_bits_in(evidence, slice(FIRST_TRY)) and _low_bits_in(evidence, slice(None))


def _low_bits_in(evidence: Evidence, part: slice) -> Explanation | None:
    fmt, differs = evidence.format, evidence.differs[part]
    wrote, read = evidence.wrote[part][differs], evidence.read[part][differs]
    if wrote.dtype.kind == "f":
        width = np.finfo(wrote.dtype).nmant + 2
        as_bits = f"u{wrote.itemsize}"
        wrote, read = wrote.view(as_bits), read.astype(wrote.dtype).view(as_bits)
    else:
        width, read = max(fmt.bits), np.rint(read)
    wrote, read = wrote.astype(np.int64), read.astype(np.int64)
    errors, largest_error = evidence.distinct_errors.sum(), np.abs(wrote - read).max()
    for lost in range(1, width - 1):
        telling = lost * errors >= _ENOUGH_ZEROS
        if telling and largest_error < 2**lost and not (read % 2**lost).any():
            bits = "bit is" if lost == 1 else f"{lost} bits are"
            return Explanation(Cause.LOW_BITS_LOST, f"the lowest {bits} lost")
        if fmt.is_normalised and telling and not evidence.is_flat:
            signed = fmt.kind is Kind.SNORM
            step = (2 ** (width - signed) - 1) / max(1, 2 ** (width - signed - lost) - 1)
            if lost > 1 and largest_error <= step and _lies_on_grid(read, step):
                return Explanation(Cause.LOW_BITS_LOST, f"values went through {width - lost} bits")
    return None


def through_float(evidence: Evidence) -> Explanation | None:
    """Integers that kept only the 24 leading bits which a float32 holds."""
    if not evidence.format.is_integer or evidence.wrote.itemsize < 4:
        return None
    wrote, read = evidence.wrote.astype(np.float64), evidence.read.astype(np.float64)
    nearest = wrote.astype(np.float32)
    inward = np.where(abs(nearest) > abs(wrote), np.nextafter(nearest, np.float32(0)), nearest)
    highest = np.iinfo(evidence.wrote.dtype).max
    for rounded in (nearest.astype(np.float64), inward.astype(np.float64)):
        fits = rounded <= highest  # What becomes of one that rounds past the top is undefined.
        if (fits & evidence.differs).any() and (read == rounded)[fits].all():
            return Explanation(Cause.THROUGH_FLOAT, "integers went through a 32-bit float")
    return None
