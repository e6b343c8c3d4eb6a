"""What sharing costs, as ratios to controls and in words, and when two such costs differ."""

import math
import re
from dataclasses import dataclass, field, replace

from pytest_gpuinterop.base.causes import Cause

# Each scale runs from the best word to the worst.
COPYING = ("zero-copy", "copies")
WAITING = ("overlaps", "holds-back", "waits")
# The factors by which a ratio must grow: in several processes, in one, and under noise.
DOUBLED, QUADRUPLED, _BEYOND_ANY_NOISE = 2, 4, 50
_NOISY = "noisy"
_RATIO = re.compile(r"([a-z]+):([0-9]{1,9}(?:\.[0-9]{1,9})?)")


@dataclass
class Cost:
    """A measurement of what sharing costs. A baseline keeps only its word and its ratios."""

    word: str = ""  # From one of the scales, if one applies and the measurement could tell.
    ratios: dict[str, float] = field(default_factory=dict)  # To the same work with nothing shared.
    copies: float | None = None  # What grows with the bytes, in copies of those on the device.
    spread: float = 0.0  # The widest range of the middle half of a ratio's rounds, as a share.
    noise: str = ""  # Why its ratios cannot be trusted.
    microseconds: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(0 < ratio < math.inf for ratio in self.ratios.values()):
            raise ValueError("a cost's ratio is not a positive number")

    @property
    def summary(self) -> str:
        """As in "zero-copy, small 1.3x, large 1.2x"."""
        ratios = (f"{name} {_figure(ratio)}x" for name, ratio in self.ratios.items())
        return ", ".join(filter(None, (self.word, *ratios)))

    def __str__(self) -> str:
        facts = [self.summary + (" the unshared work" if self.ratios else "")]
        if self.copies is not None:
            facts.append(f"{self.copies:.1f} copies of its bytes")
        if self.microseconds:
            facts.append(f"spread {self.spread:.0%}")
        return "; ".join([*facts, f"noisy, since {self.noise}"] if self.noise else facts)

    @property
    def field(self) -> str:
        """For a baseline's line, as in "zero-copy+small:1.3+large:1.2"."""
        ratios = (f"{name}:{ratio:.2f}" for name, ratio in self.ratios.items())
        return "+".join(filter(None, (self.word, *ratios, self.noise and _NOISY)))

    @classmethod
    def of_field(cls, text: str) -> "Cost":
        """Raises ValueError."""
        word, ratios, noise = "", {}, ""
        for part in text.split("+"):
            if ratio := _RATIO.fullmatch(part):
                ratios[ratio[1]] = float(ratio[2])
            elif part in (*COPYING, *WAITING) and not word:
                word = part
            elif part == _NOISY:
                noise = "it was so when it was saved"
            else:
                raise ValueError(f'{part[:40]!r} is not a cost, such as "zero-copy+small:1.3"')
        return cls(word, ratios, noise=noise)

    def excess_over(self, other: "Cost", factor: float = DOUBLED) -> Cause | None:
        """How it is worse than the other, by its word or by a ratio."""
        for scale, cause in ((COPYING, Cause.HIDDEN_COPY), (WAITING, Cause.STALL)):
            if self.word in scale and other.word in scale[: scale.index(self.word)]:
                return cause
        factor = _BEYOND_ANY_NOISE if self.noise or other.noise else factor
        # Below 1, it is the control that is slow, and sharing costs nothing.
        limits = {name: factor * max(ratio, 1) for name, ratio in other.ratios.items()}
        slower = any(self.ratios.get(name, 0) >= limit for name, limit in limits.items())
        return Cause.SLOWER if slower else None

    def filled_from(self, other: "Cost") -> "Cost":
        """With what the other could measure and this could not."""
        if self.noise and not other.noise:
            return replace(other, word=self.word or other.word)
        return self


def _figure(ratio: float) -> str:
    return f"{ratio:,.{int(ratio < 10)}f}"
