"""What one level of a resource should hold, whether or not its format has planes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Format
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle import patterns, yuv
from pytest_gpuinterop.oracle.diagnosis import Diagnosis, Suspect
from pytest_gpuinterop.oracle.diagnosis import yuv as yuv_diagnosis
from pytest_gpuinterop.oracle.patterns import Pattern
from pytest_gpuinterop.suite.contents import Contents, Part, WrongData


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
