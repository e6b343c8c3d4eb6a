"""What one level of a resource should hold, kept in step with every write to it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import Mismatch
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.oracle.compare import Rule
from pytest_gpuinterop.oracle.diagnosis import Diagnosis, Suspect, diagnose
from pytest_gpuinterop.oracle.tolerance import EXACT

BAND_TEXELS = 1 << 21  # A larger image moves in bands, so that no API stages all of it.


class WrongData(Mismatch):
    """A read that differs from what was written.

    Its diagnosis is made only when it is asked for: it costs more than the case, and repeats and
    controls need none.
    """

    def __init__(self, explain: Callable[[], Diagnosis]) -> None:
        self._explain = explain

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return self._explain()

    @property
    def cause(self) -> Cause:  # type: ignore[override]
        return self.diagnosis.cause

    def __str__(self) -> str:
        return self.diagnosis.sentence

    def reworded(self, sentence: str, cause: Cause | None = None) -> "WrongData":
        self.diagnosis.sentence, self.diagnosis.cause = sentence, cause or self.cause
        return self


def _bands(box: Box) -> list[Box]:
    rows = max(1, BAND_TEXELS // (box.width * box.depth))
    if rows >= box.height:
        return [box]
    end = box.y + box.height
    return [box._replace(y=y, height=min(rows, end - y)) for y in range(box.y, end, rows)]


class Contents:
    """The expected texels of one level of one plane, and the writes that made them."""

    def __init__(self, fmt: Format, whole: Box, seed: int) -> None:
        self.format = fmt
        self.whole = whole
        self._seed = patterns.derive_seed(seed, whole.level)
        self._writes: list[Method] = []
        self._part: Box | None = None
        self._known_channels = 0
        self._tolerance = EXACT
        self.expected: Array = np.empty(0)

    def write(self, view: View, method: Method, part: Box | None = None) -> None:
        """Write the next pattern, to all of the level or to `part` of it."""
        fmt, before = self.format, self.expected
        reached = fmt.typed_channels if method.typed else len(fmt.channels)
        overwrites_all = part is None and reached >= self._known_channels
        if overwrites_all:
            self.expected = before = np.empty(0)  # Let go of it before making the next.
        self._writes.append(method)
        self._part = part
        pattern = self._pattern(len(self._writes) - 1)
        if overwrites_all:
            self.expected, self._known_channels = pattern, reached
            self._tolerance = method.tolerance(fmt)
        else:
            changed = (*(part or self.whole).slices, slice(reached))
            before[changed] = pattern[changed]
            self._tolerance = max(self._tolerance, method.tolerance(fmt), key=lambda t: t.codes)
        for band in _bands(part or self.whole) if method.partial else [self.whole]:
            codes = pattern[band.slices]
            view.write(method.name, band, codecs.to_values(fmt, codes) if method.typed else codes)

    def check(self, view: View, method: Method, suspects: Sequence[Suspect] = ()) -> None:
        """Read the level, and raise `WrongData` unless it is as written."""
        rule = Rule(
            self.format,
            min(self._known_channels, self.format.typed_channels if method.typed else 4),
            method.typed,
            self._tolerance + method.tolerance(self.format),
            typed_write=self._writes[-1].typed,
        )
        bands = _bands(self.whole)
        for band in bands:
            actual = view.read(method.name, band)
            if not rule.accepts(self.expected[band.slices], actual):
                # The failed band is not read again, since the fault may not happen twice.
                parts = [actual if b == band else view.read(method.name, b) for b in bands]
                whole = np.concatenate(parts, axis=1)
                raise WrongData(partial(self._diagnose, rule, whole, suspects))

    def _pattern(self, round_number: int) -> Array:
        make = patterns.flat if self._writes[round_number].constant else patterns.noise
        return make(self.format, self.whole.shape, self._seed, round_number)

    def _earlier_rounds(self) -> Iterator[Suspect]:
        last = len(self._writes) - 1
        for number in reversed(range(last)):
            if last == 1:
                finding = Cause.LOST_WRITE, "the write was lost: the earlier contents were read"
            else:
                finding = Cause.STALE, f"round {last} read stale data from round {number}"
            yield Suspect(*finding, partial(self._pattern, number))

    def _diagnose(self, rule: Rule, actual: Array, suspects: Sequence[Suspect]) -> Diagnosis:
        diagnosis = diagnose(rule, self.expected, actual, [*self._earlier_rounds(), *suspects])
        if self._part and diagnosis.cause in (Cause.ZEROS, Cause.UNEXPLAINED, Cause.TRUNCATED):
            written = self._part.slices
            if rule.accepts(self.expected[written], actual[written]):
                diagnosis.details.insert(0, diagnosis.sentence)
                diagnosis.cause = Cause.OVERWRITTEN
                diagnosis.sentence = "the written part is right, and texels outside it changed"
        return diagnosis
