"""Diagnosing a large image in a bounded time: from a part, with the count taken on the whole."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.diagnosis import Diagnosis, Suspect, details, diagnose
from pytest_gpuinterop.oracle.rule import Rule

_MOST_TEXELS = 1 << 17
_ROWS_BEFORE = 1 / 4  # Of the part, so that it shows where the fault begins.


def _wrong_texels(rule: Rule, expected: Array, actual: Array) -> Array:
    wrote, read = (it.reshape(-1, it.shape[-1]) for it in (expected, actual))
    parts = (slice(n, n + _MOST_TEXELS) for n in range(0, len(wrote), _MOST_TEXELS))
    wrong = [np.logical_or.reduce([*rule.wrong(wrote[it], read[it]).T]) for it in parts]
    return np.concatenate(wrong).reshape(expected.shape[:-1])


def _around_the_first(wrong: Array) -> tuple[slice, ...]:
    """Whole rows and whole layers, as far as they fit."""
    part = []
    for axis, first in enumerate(np.unravel_index(wrong.argmax(), wrong.shape)):
        length = min(wrong.shape[axis], max(1, _MOST_TEXELS // math.prod(wrong.shape[axis + 1 :])))
        start = max(0, min(int(first) - int(length * _ROWS_BEFORE), wrong.shape[axis] - length))
        part.append(slice(start, start + length))
    return tuple(part)


def diagnose_part(
    rule: Rule, expected: Array, actual: Array, suspects: Sequence[Suspect]
) -> Diagnosis:
    """As `diagnose`, for suspects of the same size."""
    if math.prod(expected.shape[:-1]) <= _MOST_TEXELS:
        return diagnose(rule, expected, actual, suspects)
    with np.errstate(all="ignore"):
        wrong = _wrong_texels(rule, expected, actual)
        part = _around_the_first(wrong)
        cut = [replace(it, make=it.codes[part].copy) for it in suspects]
        found = diagnose(rule, expected[part].copy(), actual[part].copy(), cut)
        spans = zip("zyx", part, wrong.shape, strict=True)
        where = ", ".join(
            f"{n} {it.start}..{it.stop - 1}" for n, it, all_ in spans if it != slice(0, all_)
        )
        told = f"{found.sentence.rpartition(' (')[0]}, judging by {where}"
        # No part by itself can show this.
        is_flipped = found.cause is Cause.UNEXPLAINED and rule.accepts(
            expected[:, ::-1][part], actual[part]
        )
        if is_flipped and rule.accepts(expected[:, ::-1], actual):
            found, told = replace(found, cause=Cause.ROWS_FLIPPED), "the rows are in reverse order"
        return replace(
            found,
            sentence=f"{told} ({np.count_nonzero(wrong)} of {wrong.size} texels)",
            details=details(rule, wrong, expected, actual),
        )
