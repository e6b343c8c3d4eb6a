"""What each plane of one level of a resource should hold, kept in step with every write."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.resource import COMMANDS, Box
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle import patterns, yuv
from pytest_gpuinterop.oracle.diagnosis import Diagnosis, Suspect, card_pictures, diagnose
from pytest_gpuinterop.oracle.diagnosis import yuv as yuv_diagnosis
from pytest_gpuinterop.oracle.patterns import Pattern, card
from pytest_gpuinterop.oracle.rule import Rule

Part = Callable[[Box], Box]  # From a whole level to some of it.

BAND_TEXELS = 1 << 21  # A larger image moves in bands, so that no API stages all of it.
_FEWEST_TEXELS = 64
_NOTHING = np.empty(0)
_USUAL_PATTERN: ContextVar[Pattern] = ContextVar("pattern", default=patterns.noise)


class WrongData(Mismatch):
    """A read that differs from what was written.

    Its diagnosis is made only when it is asked for: it costs more than the case, and repeats and
    controls need none.
    """

    def __init__(
        self, explain: Callable[[], Diagnosis], draw: Callable[[], dict[str, str]] = dict
    ) -> None:
        self._explain = explain
        self.card_pictures = draw  # There are none unless a test card was written.

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return self._explain()

    @property
    def cause(self) -> Cause:  # type: ignore[override]
        return self.diagnosis.cause

    def __str__(self) -> str:
        return self.diagnosis.sentence

    def __reduce__(self) -> tuple[object, ...]:
        return Mismatch, (self.cause, str(self))

    def reworded(self, wording: str, cause: Cause | None = None) -> "WrongData":
        """The same with `wording` as its sentence, where {} stands for the present one."""

        def explain() -> Diagnosis:
            return replace(self.diagnosis, cause=cause or self.cause, sentence=wording.format(self))

        return WrongData(explain, self.card_pictures)


@contextmanager
def with_cards() -> Iterator[None]:
    """Contents that are made meanwhile have a test card in place of noise."""
    token = _USUAL_PATTERN.set(card)
    try:
        yield
    finally:
        _USUAL_PATTERN.reset(token)


def middle_of(whole: Box) -> Box:
    """A box that touches no edge, and is not centred."""
    lengths = (whole.width, whole.height, whole.depth)
    origin = [max(1, length // 4) if length > 2 else 0 for length in lengths]
    return Box(whole.level, *origin, *(max(1, length // 2) for length in lengths))


def speck_of(whole: Box) -> Box:
    """A few texels, which lie across the corner of any tile that a GPU may have."""
    x, y = (max(0, length // 256 * 128 - 3) for length in (whole.width, whole.height))
    return whole._replace(x=x, y=y, width=min(13, whole.width), height=min(7, whole.height))


@lru_cache(maxsize=256)
def _bands(box: Box, most_texels: int) -> list[Box]:
    rows = max(1, most_texels // (box.width * box.depth))
    if rows >= box.height:
        return [box]
    end = box.y + box.height
    return [box._replace(y=y, height=min(rows, end - y)) for y in range(box.y, end, rows)]


@lru_cache(maxsize=1)  # Neighbouring cases have the same format and size.
def _background(fmt: Format, shape: tuple[int, int, int]) -> Array:
    return patterns.noise(fmt, shape, seed=0)


@lru_cache(maxsize=256)
def _rule(fmt: Format, known_channels: int, loosest: Method, last: Method, reader: Method) -> Rule:
    channels = min(known_channels, fmt.typed_channels if reader.typed else 4)
    tolerance = loosest.tolerance(fmt) + reader.tolerance(fmt)
    return Rule(fmt, channels, reader.typed, tolerance, typed_write=last.typed)


class Contents:
    """The expected texels of one level, which any API's view of it can write and check.

    `background` says that the first pattern will be wholly overwritten before anything is judged.
    It then need not be this case's own.
    """

    expected: Array
    _loosest: Method  # Of the writes that still show, the one with the widest tolerance.

    def __init__(self, view: View, level: int, seed: int, background: bool = False) -> None:
        self.format, self.level, self.whole = view.format, level, view.spec.box(level)
        self._shape = shape = self.whole.shape
        # Noise cannot promise that a few texels differ from the next pattern's.
        self._background = background and _FEWEST_TEXELS <= math.prod(shape) <= BAND_TEXELS
        self._seed = patterns.derive_seed(seed, level)
        self._writes: list[Method] = []
        self._patterns: list[Pattern] = []
        self._part: Box | None = None
        self._known_channels = 0
        self._usual = _USUAL_PATTERN.get()
        if view.spec.variant == COMMANDS:  # Even stale noise would draw for ever.
            self._usual, self._background = patterns.commands, False

    def as_it_is(self) -> "Contents":
        """A copy that later writes do not change."""
        now = copy(self)
        now.expected = self.expected.copy()
        now._writes, now._patterns = [*self._writes], [*self._patterns]
        return now

    @property
    def rounds(self) -> int:
        """How many writes it has had."""
        return len(self._writes)

    def write(
        self, view: View, method: Method, where: Part | None = None, look: Pattern | None = None
    ) -> None:
        """Write new data to the level, or to a part. It is noise or flat, unless given a `look`."""
        fmt, whole = self.format, self.whole
        part = where(whole) if where else None
        reached = fmt.typed_channels if method.typed else len(fmt.channels)
        self._writes.append(method)
        self._patterns.append(look or (patterns.flat if method.constant else self._usual))
        self._part = part
        if part is None and reached >= self._known_channels:
            self.expected = _NOTHING  # Let go of it before making the next.
            pattern = self.expected = self._pattern(len(self._writes) - 1)
            self._known_channels, self._loosest = reached, method
        else:
            pattern = self._pattern(len(self._writes) - 1)
            changed = (*(part or whole).slices, slice(reached))
            self.expected[changed] = pattern[changed]
            self._loosest = max(self._loosest, method, key=lambda each: each.tolerance(fmt).codes)
        recording.note("writing", method, part or whole, self.rounds - 1)
        for band in _bands(part or whole, BAND_TEXELS) if method.partial else [whole]:
            codes = pattern if band == whole else pattern[band.slices]
            view.write(method.name, band, codecs.to_values(fmt, codes) if method.typed else codes)

    def check(self, view: View, method: Method, suspects: Sequence[Suspect] = ()) -> None:
        """Read the level, and raise `WrongData` unless it is as written."""
        rule = _rule(self.format, self._known_channels, self._loosest, self._writes[-1], method)
        bands = _bands(self.whole, BAND_TEXELS)
        for band in bands:
            recording.note("reading", method, band)
            actual = view.read(method.name, band)
            expected = self.expected if band == self.whole else self.expected[band.slices]
            is_right = rule.accepts(expected, actual)
            if is_right and method.typed and view.hides_padding and self.format.has_padding:
                self._check_alpha(view, rule, expected, actual)
                continue
            recording.note("judged", view, rule, expected, self.rounds - 1, is_right)
            if not is_right:
                # The failed band is not read again, since the fault may not happen twice.
                parts = [actual if b == band else view.read(method.name, b) for b in bands]
                whole = np.concatenate(parts, axis=1)
                draw = partial(card_pictures, rule, self.expected, whole)
                explain = partial(self._diagnose, rule, whole, suspects)
                raise WrongData(explain, draw if self._patterns[-1] is card else dict)

    def _check_alpha(self, view: View, rule: Rule, expected: Array, actual: Array) -> None:
        """Red, green and blue are right. Where the format has padding, a shader must see 1."""
        fmt = replace(rule.format, channels="rgba", bits=rule.format.bits[:1] * 4, order="")
        opaque = replace(rule, format=fmt, channels=4)
        one = codecs.highest_codes(fmt)[3] if fmt.is_normalised else 1
        expected = np.pad(expected, [(0, 0)] * 3 + [(0, 1)], constant_values=one)
        is_right = opaque.accepts(expected, actual)
        recording.note("judged", view, opaque, expected, self.rounds - 1, is_right)
        if not is_right:
            wrong = WrongData(partial(diagnose, opaque, expected, actual))
            raise wrong.reworded("the padding was taken for alpha: {}", Cause.PADDING_SHOWN)

    def as_suspect(self, cause: Cause, sentence: str) -> Suspect:
        """For another level's or object's check, to tell whether this one was read in its place."""
        return Suspect(cause, sentence, lambda: self.expected)

    def _pattern(self, round_number: int) -> Array:
        pattern = self._patterns[round_number]
        if round_number == 0 and self._background and pattern is self._usual:
            return _background(self.format, self._shape)
        return pattern(self.format, self._shape, self._seed, round_number)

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
                diagnosis.second_cause = None
                diagnosis.details.insert(0, diagnosis.sentence)
                diagnosis.cause = Cause.OVERWRITTEN
                diagnosis.sentence = "the written part is right, and texels outside it changed"
        return diagnosis


def reworded(error: Mismatch | Refused, wording: str) -> Mismatch | Refused:
    """The same failure with `wording` as its sentence, where {} stands for the present one."""
    if isinstance(error, WrongData):
        return error.reworded(wording)
    error.args = (wording.format(error),)
    return error


def _in_top_bits(look: Pattern, bits: int, fmt: Format, *rest: object) -> Array:
    """A driver need not keep the bits of a word that its format leaves unused."""
    unused = fmt.bits[0] - bits
    codes: Array = look(fmt, *rest) >> unused << unused  # type: ignore[arg-type]
    return codes


def _in_plane(number: int, wrong: WrongData) -> Diagnosis:
    """What a fault in a plane's place means for the whole image."""
    diagnosis = wrong.diagnosis
    if diagnosis.cause is Cause.SHIFTED and number:
        sentence = f"a plane's offset is wrong: {diagnosis.sentence}"
        diagnosis = replace(diagnosis, cause=Cause.PLANE_OFFSET, sentence=sentence)
    return replace(diagnosis, sentence=f"in plane {number}, {diagnosis.sentence}")


class PlanarContents:
    """`Contents` for a planar format: each plane has a pattern and a verdict of its own."""

    def __init__(self, view: View, level: int, seed: int) -> None:
        self.level, self._format, self._encoding = level, view.format, view.spec.encoding
        planes = range(len(view.format.planes))
        self._planes = [Contents(view.plane(n), level, seed + n) for n in planes]
        self._earlier: yuv.Components | None = None

    def write(
        self, view: View, method: Method, where: Part | None = None, look: Pattern | None = None
    ) -> None:
        if self._encoding and self._planes[0].rounds:
            self._earlier = self._components()
        for n, contents in enumerate(self._planes):
            contents.write(view.plane(n), method, where, self._look(n, method, look))

    def check(self, view: View, method: Method, suspects: Sequence[Suspect] = ()) -> None:
        if method.converts:
            self._check_colours(view, method)
            return
        for n, contents in enumerate(self._planes):
            try:
                contents.check(
                    view.plane(n), method, [*self._misreadings(n), *(() if n else suspects)]
                )
            except WrongData as wrong:
                explain = partial(_in_plane, n, wrong)
                raise WrongData(explain, wrong.card_pictures) from None

    def as_suspect(self, cause: Cause, sentence: str) -> Suspect:
        return self._planes[0].as_suspect(cause, sentence)

    def _look(self, number: int, method: Method, look: Pattern | None) -> Pattern | None:
        plane, bits = self._format.planes[number], self._format.bits[0]
        if self._encoding:
            return partial(yuv.picture, plane, bits)
        if plane.format.bits[0] == bits:
            return look
        usual = patterns.flat if method.constant else patterns.noise
        return partial(_in_top_bits, look or usual, bits)

    def _misreadings(self, number: int) -> Iterator[Suspect]:
        """What a plane holds if U and V have changed places, or if it begins where luma does."""
        own, planes = self._planes[number], self._format.planes
        holds = planes[number].holds
        swapped = holds.translate(str.maketrans("uv", "vu"))
        for plane, contents in zip(planes, self._planes, strict=True):
            if swapped != holds and sorted(plane.holds) == sorted(swapped):
                places = [n if it == "y" else plane.holds.index(it) for n, it in enumerate(swapped)]
                yield Suspect(*yuv_diagnosis.SWAPPED, partial(contents.expected.take, places, -1))
        if number:
            _, height, width, channels = shape = own.expected.shape
            luma = self._planes[0].expected[:, :height, : width * channels]
            sentence = "a plane's offset is wrong: the start of the luma plane was read"
            if luma.size == own.expected.size:
                yield Suspect(Cause.PLANE_OFFSET, sentence, partial(luma.reshape, shape))

    def _components(self) -> yuv.Components:
        return yuv.components(self._format, [each.expected for each in self._planes])

    def _check_colours(self, view: View, method: Method) -> None:
        fmt, image, encoding, box = (
            self._format,
            self._components(),
            self._encoding,
            view.spec.box(),
        )
        recording.note("reading", method, box)
        values = view.read(method.name, box)[0]
        is_right = not yuv.wrong_texels(image, fmt.bits[0], encoding, values).any()
        recording.note("bounded", partial(yuv.limits, image, fmt.bits[0], encoding), is_right)
        if is_right:
            return
        wrong = WrongData(
            partial(yuv_diagnosis.diagnose, fmt, image, self._earlier, encoding, values)
        )
        if view.encoding_is_a_hint and wrong.cause in (Cause.WRONG_MATRIX, Cause.WRONG_RANGE):
            raise Unsupported(f"the encoding is only a hint, and {wrong}")
        raise wrong


LevelContents = Contents | PlanarContents


def contents_of(view: View, level: int, seed: int, background: bool = False) -> LevelContents:
    if view.format.planes:
        return PlanarContents(view, level, seed)
    return Contents(view, level, seed, background)
