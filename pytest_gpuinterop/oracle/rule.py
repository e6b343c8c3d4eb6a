"""Whether what was read is what was written."""

from dataclasses import dataclass

import numpy as np

from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.tolerance import EXACT, Tolerance

_FLOAT32_STEP = 2.0**-23
_TEXELS_AT_ONCE = 1 << 14  # Keeps the temporary arrays in the processor's cache.


@dataclass(frozen=True)
class Rule:
    """The standard for one read: which channels count, and how far they may be off."""

    format: Format
    channels: int  # How many are compared, from the first.
    typed: bool = False  # The data read is values, not codes.
    tolerance: Tolerance = EXACT
    typed_write: bool = False

    def as_codes(self, actual: Array) -> Array:
        """What was read, on the scale of codes and with the compared channels only."""
        codes = codecs.to_fractional_codes(self.format, actual) if self.typed else actual
        return codes[..., : self.channels]

    def slack(self, expected: Array) -> Array | float:
        if not (self.format.is_normalised and self.tolerance):
            return 0.0
        slack: Array | float = self.tolerance.codes
        if self.tolerance.ulps:
            slack = slack + np.abs(expected) * (self.tolerance.ulps * _FLOAT32_STEP)
        return slack * np.array([1, 0])[: self.channels] if self.format.has_stencil else slack

    def wrong(self, expected: Array, actual: Array) -> Array:
        """True for each channel that is out of tolerance."""
        expected, seen = expected[..., : self.channels], self.as_codes(actual)
        with np.errstate(invalid="ignore"):
            if self.format.is_normalised and (self.tolerance or self.typed):
                error = np.subtract(seen, expected, dtype=np.float64)
                np.abs(error, out=error)
                return np.logical_not(error <= self.slack(expected))  # NaN is wrong too.
            differs: Array = expected != seen
            if expected.dtype.kind == "f" and not (self.typed or self.typed_write):
                differs |= np.signbit(expected) != np.signbit(seen)
        return differs

    def accepts(self, expected: Array, actual: Array) -> bool:
        if expected.shape[:-1] != actual.shape[:-1] or actual.shape[-1] < self.channels:
            raise ValueError(f"expected data of shape {expected.shape}, got {actual.shape}")
        if expected.size <= _TEXELS_AT_ONCE * expected.shape[-1]:
            return self._accepts_at_once(expected, actual)
        expected, actual = (array.reshape(-1, array.shape[-1]) for array in (expected, actual))
        parts = (slice(n, n + _TEXELS_AT_ONCE) for n in range(0, len(expected), _TEXELS_AT_ONCE))
        return all(self._accepts_at_once(expected[part], actual[part]) for part in parts)

    def _accepts_at_once(self, expected: Array, actual: Array) -> bool:
        # Either test is enough, so the likelier comes first. Drivers seldom normalise as we do.
        if self.typed and self.format.is_normalised:
            return not self.wrong(expected, actual).any() or self._is_ideal(expected, actual)
        return self._is_ideal(expected, actual) or not self.wrong(expected, actual).any()

    def _is_ideal(self, expected: Array, actual: Array) -> bool:
        ideal = codecs.to_values(self.format, expected) if self.typed else expected
        return ideal.dtype == actual.dtype and ideal.tobytes() == actual.tobytes()
