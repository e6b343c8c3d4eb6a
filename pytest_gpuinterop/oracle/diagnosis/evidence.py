"""A failed comparison, in the form that explanations are tested against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.rule import Rule

CHANNEL_NAMES = {
    "r": "red",
    "g": "green",
    "b": "blue",
    "a": "alpha",
    "d": "depth",
    "s": "stencil",
    "l": "luminance",
    "i": "intensity",
}
FIRST_TRY = 64  # Wrong texels. An explanation that fails on these is not tried on the rest.
_FEWEST_TEXELS = 4


def _across_channels(combine: np.ufunc, flags: Array) -> Array:
    # Much faster than `any` or `all` along so short an axis.
    return reduce(combine, (flags[..., channel] for channel in range(flags.shape[-1])))


class Explanation(NamedTuple):
    """An account that fits the wrong texels: its cause, and the sentence for the user."""

    cause: Cause
    sentence: str


@dataclass
class Suspect:
    """Other data that the driver has been given, and might show in place of the right data."""

    cause: Cause
    sentence: str
    make: Callable[[], Array]

    @cached_property
    def codes(self) -> Array:
        return self.make()


class Evidence:
    """One failed comparison, with the facts about it that several explanations need.

    `expected` and `seen` are (z, y, x, channel) arrays on the scale of codes.
    """

    def __init__(
        self, rule: Rule, expected: Array, actual: Array, suspects: Sequence[Suspect]
    ) -> None:
        self.rule = rule
        self.format = rule.format
        self.suspects = suspects
        self.expected = expected[..., : rule.channels]
        self.seen = rule.as_codes(actual)
        self.wrong_channels = rule.wrong(expected, actual)
        self.wrong = _across_channels(np.logical_or, self.wrong_channels)
        self.count = int(np.count_nonzero(self.wrong))
        self.names = [CHANNEL_NAMES[letter] for letter in self.format.channels[: rule.channels]]

    def _at_wrong_texels(self, image: Array) -> Array:
        return image.reshape(-1, image.shape[-1]).compress(self.wrong.reshape(-1), axis=0)

    @cached_property
    def wrote(self) -> Array:
        """The wrong texels as they were written, one a row."""
        return self._at_wrong_texels(self.expected)

    @cached_property
    def read(self) -> Array:
        return self._at_wrong_texels(self.seen)

    @cached_property
    def differs(self) -> Array:
        """True for each channel of `read` that is wrong."""
        return self._at_wrong_texels(self.wrong_channels)

    @cached_property
    def is_flat(self) -> bool:
        """Whether the wrong texels were all written alike, so that they tell nothing of place."""
        return bool((self.wrote == self.wrote[0]).all())

    def has_bits(self, needed: int) -> bool:
        """Whether enough is wrong that an explanation would not fit by chance."""
        bits = self.distinct_errors @ self.format.bits[: self.rule.channels]
        return self.count >= min(_FEWEST_TEXELS, self.wrong.size) and bool(bits >= needed)

    @cached_property
    def distinct_errors(self) -> Array:
        """How many wrong values each channel has. Repeats of one texel count once."""
        differs = self.differs[:1] if self.is_flat else self.differs
        return np.array([np.count_nonzero(channel) for channel in differs.T])

    def close(self, predicted: Array, seen: Array, extra: float = 0) -> Array:
        """True for each channel that is as predicted, within the access's own tolerance."""
        alike: Array = (predicted == seen) | (np.isnan(predicted) & np.isnan(seen))
        if np.any(slack := self.rule.slack(np.asarray(predicted, np.float64)) + extra):
            alike |= np.abs(np.subtract(predicted, seen, dtype=np.float64)) <= slack
        return alike

    def explained_by(self, convert: Callable[[Array], Array], extra: float = 0) -> bool:
        """Whether `convert` turns every wrong texel from what was written into what was read."""
        return all(
            self.close(convert(self.wrote[part]), self.read[part], extra).all()
            for part in (slice(FIRST_TRY), slice(None))
        )

    def shows_at_wrong_texels(self, image: Array) -> bool:
        """Whether every wrong texel was read as `image` has it."""
        first = np.unravel_index(self.wrong.argmax(), self.wrong.shape)
        fits = self.close(image[first][: self.rule.channels], self.seen[first]).all()
        return bool(fits and self.shows(image)[self.wrong].all())

    def shows(self, image: Array) -> Array:
        """True for each texel that was read as `image` has it."""
        return _across_channels(
            np.logical_and, self.close(image[..., : self.rule.channels], self.seen)
        )

    @cached_property
    def fillers(self) -> list[tuple[Explanation, Array]]:
        """Whole images that may stand in for the right one, each with the texels that show it."""
        zeros = _across_channels(np.logical_and, self.seen == 0)
        return [(Explanation(Cause.ZEROS, "zeros were read"), zeros)] + [
            (Explanation(suspect.cause, suspect.sentence), self.shows(suspect.codes))
            for suspect in self.suspects
            if suspect.codes.shape[:-1] == self.wrong.shape
        ]

    @cached_property
    def filled(self) -> Array:
        """True for each texel that shows any filler."""
        filled: Array = np.any([shown for _, shown in self.fillers], axis=0)
        return filled
