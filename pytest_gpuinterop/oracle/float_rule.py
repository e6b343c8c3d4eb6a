"""Comparing floating-point texels that a user's own arithmetic has made."""

from dataclasses import dataclass

import numpy as np

from pytest_gpuinterop.formats import Kind, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.rule import Rule

_UFLOAT_EXPONENT_BITS = 5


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
