"""The suite's rule for a read, as bounds on the fields of the bytes that a driver gives."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.rule import Rule

AsRead = Callable[[Array], list[Array]]


class Field(NamedTuple):
    """Some bits of a texel. `kind` is numpy's letter for unsigned, signed or float."""

    bit: int
    width: int
    kind: str


class PlaneBounds(NamedTuple):
    """The least and the most that one array may hold."""

    low: Array
    high: Array
    texel_bytes: int
    fields: list[Field]


def _limits(rule: Rule, expected: Array) -> list[Array]:
    """The lowest and the highest data that the rule accepts, in the form that a read has."""
    fmt = rule.format
    if not fmt.is_normalised:
        return [codecs.to_values(fmt, expected) if rule.typed else expected] * 2
    limits = []
    for sign in (-1, 1):
        codes = expected.astype(np.float64)
        codes[..., : rule.channels] += sign * rule.slack(expected[..., : rule.channels])
        if rule.typed:  # One step more, for the rounding of the limit itself.
            limits.append(np.nextafter(codecs.to_values(fmt, codes), np.float32(sign * np.inf)))
        else:
            highest = codecs.highest_codes(fmt)
            lowest = -highest - 1 if fmt.kind is Kind.SNORM else 0
            inward = np.floor(codes) if sign > 0 else np.ceil(codes)
            limits.append(inward.clip(lowest, highest).astype(expected.dtype))
    return limits


def _all_ones(fmt: Format, typed: bool, texel: Array, channel: int) -> Array:
    """The texel with every bit of one channel set."""
    ones = texel.copy()
    if not typed and (texel.dtype.kind == "u" or fmt.channels[channel] == "s"):
        ones[..., channel] = 2 ** fmt.bits[channel] - 1
    else:
        unsigned = not typed and fmt.kind is Kind.UFLOAT
        ones.view(f"i{texel.itemsize}")[..., channel] = 0x7FFF if unsigned else -1
    return ones


def _fields(rule: Rule, like: Array, as_read: AsRead) -> Iterator[tuple[int, Field]]:
    """Where each compared channel lies, found by setting its bits. Each comes with its plane."""
    fmt, zeros = rule.format, np.zeros((1, 1, 1, like.shape[-1]), like.dtype)
    if fmt.kind is Kind.SHARED_EXPONENT and not rule.typed:
        yield 0, Field(0, 32, "u")
        return
    for channel in range(rule.channels):
        pairs = zip(
            as_read(zeros), as_read(_all_ones(fmt, rule.typed, zeros, channel)), strict=True
        )
        for plane, pair in enumerate(pairs):
            before, after = (int.from_bytes(each.tobytes(), "little") for each in pair)
            if end := (before ^ after).bit_length():
                width = 32 if rule.typed else fmt.bits[channel]
                kind = like.dtype.kind if width == 32 or like.dtype.kind != "f" else "u"
                yield plane, Field(end - width, width, kind)


def planes(rule: Rule, expected: Array, as_read: AsRead) -> list[PlaneBounds]:
    low, high = _limits(rule, expected)
    with np.errstate(invalid="ignore"):
        fields = list(_fields(rule, low, as_read))
    sizes = (plane.nbytes for plane in as_read(low[:1, :1, :1]))
    return [
        PlaneBounds(*each, [field for plane, field in fields if plane == number])
        for number, each in enumerate(zip(as_read(low), as_read(high), sizes, strict=True))
    ]
