"""The explanation in which only what a GPU could compress is wrong."""

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.oracle.diagnosis.evidence import Evidence, Finding

_FEWEST_TEXELS = 64
_LEAST_NOISE = 1 / 8


def flat_blocks(evidence: Evidence) -> Finding | None:
    """Flat areas of several colours are wrong, and the noise between them is right."""
    expected = evidence.expected
    if evidence.count < _FEWEST_TEXELS or evidence.wrong.mean() > 1 - _LEAST_NOISE:
        return None
    as_next = (expected[:, :, 1:] == expected[:, :, :-1]).all(axis=-1)
    flat = np.zeros_like(evidence.wrong)
    flat[:, :, 1:] = as_next
    flat[:, :, :-1] |= as_next
    if flat[evidence.wrong].all() and flat.mean() < 1 - _LEAST_NOISE and not evidence.is_flat:
        return Finding(Cause.COMPRESSION, "only flat blocks are wrong, which a GPU may compress")
    return None
