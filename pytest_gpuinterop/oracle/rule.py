"""Whether what was read is what was written, or as near as a specification allows."""

from dataclasses import dataclass

import numpy as np

from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array

_FLOAT32_STEP = 2.0**-23
_TEXELS_AT_ONCE = 1 << 14  # Keeps the temporary arrays in the processor's cache.
_UFLOAT_EXPONENT_BITS = 5


@dataclass(frozen=True)
class Tolerance:
    """An allowance for normalised channels. Integer, float and stencil channels are exact."""

    codes: float = 0  # In steps of the stored format.
    ulps: float = 0  # In steps of the float32 value.

    def __add__(self, other: "Tolerance") -> "Tolerance":
        return Tolerance(self.codes + other.codes, self.ulps + other.ulps)

    def __bool__(self) -> bool:
        return bool(self.codes or self.ulps)


EXACT = Tolerance()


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


@dataclass(frozen=True)
class FloatRule(Rule):
    """A rule by which a channel passes if it is within `atol + rtol * |expected|`, or `ulps`.

    Infinities, NaNs and stencil stay exact.
    """

    atol: float = 0
    rtol: float = 0
    ulps: float = 0  # In steps of the stored format.

    def slack(self, expected: Array) -> Array:
        step = np.ldexp(1.0, self._exponents(expected) - self._fraction_bits)
        return self._unless_exact(expected, np.maximum(self._margin(expected), self.ulps * step))

    def wrong(self, expected: Array, actual: Array) -> Array:
        with np.errstate(invalid="ignore"):
            wanted = expected[..., : self.channels].astype(np.float64)
            seen = self.as_codes(actual).astype(np.float64)
            near = np.abs(seen - wanted) <= self._margin(wanted)
            near |= np.abs(self._steps(seen) - self._steps(wanted)) <= self.ulps
        differs: Array = (wanted != seen) & (self._unless_exact(wanted, near) == 0)
        return differs

    def _margin(self, expected: Array) -> Array:
        margin: Array = self.atol + self.rtol * np.abs(expected)
        return margin

    def _unless_exact(self, expected: Array, allowance: Array) -> Array:
        inexact = np.isfinite(expected) & (np.arange(self.channels) < self.format.typed_channels)
        return np.where(inexact, allowance, 0)

    @property
    def _fraction_bits(self) -> Array:
        if self.format.kind is Kind.UFLOAT:
            return np.array([bits - _UFLOAT_EXPONENT_BITS for bits in self.format.bits])
        return np.array(np.finfo(codecs.code_dtype(self.format)).nmant)

    @property
    def _least_exponent(self) -> int:
        return int(np.finfo(codecs.code_dtype(self.format)).minexp)

    def _exponents(self, values: Array) -> Array:
        """The power of two at or below each value. Denormals have the least normal one."""
        exponents: Array = np.frexp(np.maximum(np.abs(values), 2.0**self._least_exponent))[1] - 1
        return exponents

    def _steps(self, values: Array) -> Array:
        """How many of the format's numbers lie between zero and each value."""
        exponents = self._exponents(values)
        octaves = exponents - self._least_exponent + np.ldexp(np.abs(values), -exponents)
        steps: Array = np.copysign(np.ldexp(octaves, self._fraction_bits), values)
        return steps
