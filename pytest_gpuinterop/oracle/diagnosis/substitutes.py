"""Explanations in which other data stands where the right data should be."""

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.diagnosis.evidence import Evidence, Explanation

_FEWEST_TEXELS = 64
_LEAST_NOISE = 1 / 8


def flat_blocks(evidence: Evidence) -> Explanation | None:
    """Flat areas of several colours are wrong, and the noise between them is right."""
    expected = evidence.expected
    if evidence.count < _FEWEST_TEXELS or evidence.wrong.mean() > 1 - _LEAST_NOISE:
        return None
    as_next = (expected[:, :, 1:] == expected[:, :, :-1]).all(axis=-1)
    flat = np.zeros_like(evidence.wrong)
    flat[:, :, 1:] = as_next
    flat[:, :, :-1] |= as_next
    if flat[evidence.wrong].all() and flat.mean() < 1 - _LEAST_NOISE and not evidence.is_flat:
        return Explanation(
            Cause.COMPRESSION, "only flat blocks are wrong, which a GPU may compress"
        )
    return None


_FEWEST_TEXELS_OF_A_LEVEL = 8
_NEARLY_ALL = 0.9


def _tail_start(evidence: Evidence) -> int:
    return int(evidence.wrong.argmax(axis=None))


def _truncated(evidence: Evidence, rest: str) -> Explanation:
    start, total = _tail_start(evidence), evidence.wrong.size
    return Explanation(Cause.TRUNCATED, f"the data stops after {start} of {total} texels; {rest}")


def filler(evidence: Evidence) -> Explanation | None:
    """Zeros, the earlier contents, an earlier round or another object, in all or in part."""
    start = _tail_start(evidence)
    for finding, shown in evidence.fillers:
        # A cut in the middle of a texel leaves that one texel neither right nor filler.
        tail = shown.reshape(-1)[start + 1 :]
        cut = start > 0 and not shown.all() and tail.all() and (tail.size or shown.flat[start])
        if cut and finding.cause in (Cause.ZEROS, Cause.LOST_WRITE):
            if _reads_as_one_lost_layer(evidence):
                return finding
            zeros = finding.cause is Cause.ZEROS
            return _truncated(evidence, "the rest is " + ("zeros" if zeros else "unchanged"))
        if shown[evidence.wrong].all() and not _zero_by_one_channel(evidence, finding, shown):
            return finding
    return None


def _reads_as_one_lost_layer(evidence: Evidence) -> bool:
    depth, height, width = evidence.wrong.shape
    return bool(depth > 1 and _tail_start(evidence) == (depth - 1) * height * width)


def _zero_by_one_channel(evidence: Evidence, finding: Explanation, shown: Array) -> bool:
    """Whether zeros are only the negative values, clamped."""
    if finding.cause is not Cause.ZEROS or shown.all():
        return False
    return bool((evidence.wrote <= 0).all() and not evidence.is_flat)


def mixed_rounds(evidence: Evidence) -> Explanation | None:
    """Several earlier rounds at once, as a race leaves them."""
    stale = [shown for finding, shown in evidence.fillers if finding.cause is Cause.STALE]
    if stale and np.any(stale, axis=0)[evidence.wrong].all() and evidence.has_bits(32):
        return Explanation(Cause.STALE, "the data is a mixture of earlier rounds")
    return None


def other_layer(evidence: Evidence) -> Explanation | None:
    expected, seen = evidence.expected, evidence.seen
    if evidence.is_flat or len(seen) == 1:
        return None
    moves = []
    for layer in np.flatnonzero(evidence.wrong.any(axis=(1, 2))):
        sources = [n for n in range(len(seen)) if evidence.close(expected[n], seen[layer]).all()]
        if sources:
            moves.append(f"{layer} holds the data of {sources[0]}")
        elif not evidence.filled[layer].all():
            return None
    return Explanation(Cause.OTHER_LAYER, "layer or face " + ", ".join(moves)) if moves else None


def holds_start_of(evidence: Evidence, other: Array) -> bool:
    """Whether what was read begins with an image of another size, by corner or by memory."""
    other = other[..., : evidence.rule.channels]
    corner = tuple(slice(min(pair)) for pair in zip(other.shape, evidence.seen.shape, strict=True))
    texels = min(other[..., 0].size, evidence.wrong.size)
    rows = [array.reshape(-1, array.shape[-1])[:texels] for array in (other, evidence.seen)]
    return texels >= _FEWEST_TEXELS_OF_A_LEVEL and bool(
        evidence.close(other[corner], evidence.seen[corner]).all()
        or evidence.close(rows[0], rows[1]).all()
    )


def other_level(evidence: Evidence) -> Explanation | None:
    for suspect in evidence.suspects:
        if suspect.codes.shape[:-1] != evidence.wrong.shape and holds_start_of(
            evidence, suspect.codes
        ):
            return Explanation(suspect.cause, suspect.sentence)
    return None


def garbled_tail(evidence: Evidence) -> Explanation | None:
    """Most of the data is intact, and from one point on nothing is."""
    start = _tail_start(evidence)
    tail = evidence.wrong.reshape(-1)[start:]
    if start >= len(tail) >= _FEWEST_TEXELS_OF_A_LEVEL and tail.mean() >= _NEARLY_ALL:
        whole_texels = evidence.differs.mean() >= _NEARLY_ALL
        if whole_texels and not _reads_as_one_lost_layer(evidence):
            return _truncated(evidence, "the rest is nothing that was written")
    return None
