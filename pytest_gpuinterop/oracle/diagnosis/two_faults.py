"""Common faults that can be taken out of a mismatch, to see whether one other explains the rest."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.diagnosis.evidence import Evidence, Finding

_FEWEST_TEXELS = 64
_LEAST_SHARE = 1 / 16
_SAMPLED = 1 << 12


def first_faults(evidence: Evidence) -> Iterator[tuple[Finding, Array]]:
    """Each fault that may have struck, with what should have been read had it been the only one."""
    if evidence.count < _FEWEST_TEXELS or evidence.is_flat:
        return
    expected, names = evidence.expected, evidence.names
    for finding, shown, image in _partial_fillers(evidence):
        yield finding, np.where(shown[..., None], image, expected)
    for channel, name in enumerate(names if len(names) > 1 else ()):
        values = evidence.seen[..., channel]
        if (values == values.flat[0]).all():
            forced = expected.copy()
            forced[..., channel] = values.flat[0]
            yield Finding(Cause.CONSTANT_CHANNEL, f"{name} is constant"), forced
    if expected.shape[1] > 1:
        yield Finding(Cause.ROWS_FLIPPED, "the rows are in reverse order"), expected[:, ::-1]
    for one, other in combinations(range(len(names)), 2):
        order = list(range(len(names)))
        order[one], order[other] = other, one
        if _has_its_values(evidence, order):
            sentence = f"{names[one]} and {names[other]} are swapped"
            yield Finding(Cause.CHANNELS_PERMUTED, sentence), expected[..., order]


def _partial_fillers(evidence: Evidence) -> Iterator[tuple[Finding, Array, Array]]:
    same_size = (it for it in evidence.suspects if it.codes.shape[:-1] == evidence.wrong.shape)
    images = [np.zeros_like(evidence.expected), *(it.codes for it in same_size)]
    for (finding, shown), image in zip(evidence.fillers, images, strict=True):
        share = np.count_nonzero(shown & evidence.wrong) / evidence.count
        if _LEAST_SHARE < share < 1 - _LEAST_SHARE:
            sentence = f"in part, {finding.sentence}"
            yield Finding(finding.cause, sentence), shown, image[..., : evidence.rule.channels]


def _has_its_values(evidence: Evidence, order: list[int]) -> bool:
    """A quick test for a large image: somewhere it has a texel with its channels in this order."""
    if evidence.wrong.size <= _SAMPLED:
        return True
    middle = evidence.seen[0, evidence.seen.shape[1] // 8, evidence.seen.shape[2] // 8]
    candidates = evidence.expected[evidence.close(evidence.expected[..., order[0]], middle[0])]
    return bool(evidence.close(candidates[:, order], middle).all(axis=-1).any())
