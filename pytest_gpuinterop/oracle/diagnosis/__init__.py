"""What happened to the data, told from the data alone.

An explanation is given only if it accounts for the wrong texels. If none does, that is the answer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle import pictures
from pytest_gpuinterop.oracle.diagnosis import layout, substitutes, values
from pytest_gpuinterop.oracle.diagnosis.evidence import Evidence, Explanation, Suspect
from pytest_gpuinterop.oracle.rule import Rule

_FEWEST_TEXELS = 64
_LEAST_SHARE = 1 / 16
_SAMPLED = 1 << 12


def first_faults(evidence: Evidence) -> Iterator[tuple[Explanation, Array]]:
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
            yield Explanation(Cause.CONSTANT_CHANNEL, f"{name} is constant"), forced
    if expected.shape[1] > 1:
        yield Explanation(Cause.ROWS_FLIPPED, "the rows are in reverse order"), expected[:, ::-1]
    for one, other in combinations(range(len(names)), 2):
        order = list(range(len(names)))
        order[one], order[other] = other, one
        if _has_its_values(evidence, order):
            sentence = f"{names[one]} and {names[other]} are swapped"
            yield Explanation(Cause.CHANNELS_PERMUTED, sentence), expected[..., order]


def _partial_fillers(evidence: Evidence) -> Iterator[tuple[Explanation, Array, Array]]:
    same_size = (it for it in evidence.suspects if it.codes.shape[:-1] == evidence.wrong.shape)
    images = [np.zeros_like(evidence.expected), *(it.codes for it in same_size)]
    for (finding, shown), image in zip(evidence.fillers, images, strict=True):
        share = np.count_nonzero(shown & evidence.wrong) / evidence.count
        if _LEAST_SHARE < share < 1 - _LEAST_SHARE:
            sentence = f"in part, {finding.sentence}"
            yield Explanation(finding.cause, sentence), shown, image[..., : evidence.rule.channels]


def _has_its_values(evidence: Evidence, order: list[int]) -> bool:
    """A quick test for a large image: somewhere it has a texel with its channels in this order."""
    if evidence.wrong.size <= _SAMPLED:
        return True
    middle = evidence.seen[0, evidence.seen.shape[1] // 8, evidence.seen.shape[2] // 8]
    candidates = evidence.expected[evidence.close(evidence.expected[..., order[0]], middle[0])]
    return bool(evidence.close(candidates[:, order], middle).all(axis=-1).any())


__all__ = ["UNEXPLAINED", "Diagnosis", "Suspect", "card_pictures", "details", "diagnose"]

# The narrower of two explanations that can both fit comes first.
_EXPLANATIONS = (
    substitutes.flat_blocks,
    substitutes.filler,
    substitutes.mixed_rounds,
    substitutes.other_layer,
    substitutes.other_level,
    values.permuted,
    values.constant,
    values.rotated,
    values.bytes_swapped,
    values.through_float,
    values.sign,
    values.srgb,
    values.low_bits,
    values.normalisation,
    layout.flipped,
    layout.shifted,
    layout.wrong_pitch,
    layout.tiled,
    substitutes.garbled_tail,
)
UNEXPLAINED = Explanation(Cause.UNEXPLAINED, "the data is wrong, and no known fault explains it")
_TEXELS_SHOWN = 3


@dataclass
class Diagnosis:
    """The account of one mismatch: its cause, a sentence, some wrong texels, and pictures."""

    cause: Cause
    sentence: str
    details: list[str] = field(default_factory=list)
    draw: Callable[[], dict[str, str]] = field(default=dict, compare=False)
    second_cause: Cause | None = None  # Where it takes two faults to explain the data.


def diagnose(
    rule: Rule, expected: Array, actual: Array, suspects: Sequence[Suspect] = ()
) -> Diagnosis:
    """Explain (z, y, x, channel) data that `rule` did not accept."""
    with np.errstate(all="ignore"):  # Wrong data holds NaNs and overflows.
        evidence = Evidence(rule, expected, actual, suspects)
        one = _explanation(evidence)
        # Tiling is told from parts of texels, and so fits some pairs of faults too.
        vague = not one or one.cause is Cause.TILED
        two = _two_explanations(evidence, actual, one) if vague else []
        findings = two or [one or UNEXPLAINED]
        sentence = ", and ".join(finding.sentence for finding in findings)
        return Diagnosis(
            findings[0].cause,
            f"{sentence} ({evidence.count} of {evidence.wrong.size} texels)",
            details(rule, evidence.wrong, expected, actual),
            partial(
                pictures.of_mismatch, rule.format, evidence.expected, evidence.seen, evidence.wrong
            ),
            findings[1].cause if findings[1:] else None,
        )


def card_pictures(rule: Rule, expected: Array, actual: Array) -> dict[str, str]:
    """Pictures of a test card that `rule` did not accept."""
    with np.errstate(all="ignore"):
        evidence = Evidence(rule, expected, actual, ())
        return pictures.of_card(rule.format, evidence.expected, evidence.seen, evidence.wrong)


def _explanation(evidence: Evidence) -> Explanation | None:
    return next(filter(None, (explain(evidence) for explain in _EXPLANATIONS)), None)


def _two_explanations(
    evidence: Evidence, actual: Array, one: Explanation | None
) -> list[Explanation]:
    for first, damaged in first_faults(evidence):
        rest = Evidence(evidence.rule, damaged, actual, ())
        second = _explanation(rest) if rest.count else None
        # A row that is right in a flipped image would pass for the end of a shifted one.
        misleading = (Cause.SHIFTED, Cause.TILED) if first.cause is Cause.ROWS_FLIPPED else ()
        if second and second.cause not in (
            first.cause,
            one and one.cause,
            Cause.TRUNCATED,
            *misleading,
        ):
            return [first, second]
    return []


def details(rule: Rule, wrong: Array, expected: Array, actual: Array) -> list[str]:
    """The first few wrong texels, and the box that has them all."""
    axes, count, flat = 3 if len(wrong) > 1 else 2, int(wrong.sum()), wrong.reshape(-1)

    def numbers(texel: Array) -> str:
        form = "{:.7g}" if texel.dtype.kind == "f" else "{}"
        return "(" + ", ".join(form.format(n) for n in texel[: rule.channels].tolist()) + ")"

    lines, index = [], -1
    for _ in range(min(count, _TEXELS_SHOWN)):
        index += 1 + int(flat[index + 1 :].argmax())
        place = tuple(map(int, np.unravel_index(index, wrong.shape)))
        wrote = expected[place]
        if rule.typed:
            wrote = codecs.to_values(rule.format, wrote)
        lines.append(
            f"at {place[::-1][:axes]}: wrote {numbers(wrote)}, read {numbers(actual[place])}"
        )
    if 1 < count < wrong.size:
        places = [np.flatnonzero(wrong.any(others)) for others in ((1, 2), (0, 2), (0, 1))]
        spans = zip("xyz"[:axes], places[::-1], strict=False)
        lines.append("wrong within " + ", ".join(f"{n} {at.min()}..{at.max()}" for n, at in spans))
    return lines
