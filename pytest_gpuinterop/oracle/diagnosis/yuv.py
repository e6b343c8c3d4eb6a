"""Explanations of a YUV image that gave the wrong colours when it was sampled as one."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import FORMATS, Format
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle import pictures, yuv
from pytest_gpuinterop.oracle.diagnosis import UNEXPLAINED, Diagnosis
from pytest_gpuinterop.oracle.diagnosis.evidence import Explanation
from pytest_gpuinterop.oracle.yuv import Components

SWAPPED = Explanation(Cause.UV_SWAPPED, "U and V are swapped")
_FARTHEST_SHIFT = 16  # Chroma rows: as far as a padded height moves a plane.


class _Theory(NamedTuple):
    """An image and an encoding that the driver may have used in place of the right ones."""

    finding: Explanation
    image: Components
    encoding: str


def _other_encodings(image: Components, encoding: str) -> Iterator[_Theory]:
    matrix, span = encoding.split("-")
    for other in (each for each in yuv.ENCODINGS if each != encoding):
        used_matrix, used_span = other.split("-")
        clauses = []
        if used_matrix != matrix:
            clauses.append(f"the matrix of {used_matrix} was used for {matrix}")
        if used_span != span:
            clauses.append(f"{span} range was taken for {used_span}")
        cause = Cause.WRONG_RANGE if used_matrix == matrix else Cause.WRONG_MATRIX
        yield _Theory(Explanation(cause, ", and ".join(clauses)), image, other)


def _moved(chroma: Array, rows: int) -> Array:
    padded = np.pad(chroma, ((abs(rows),) * 2, (0, 0)), constant_values=np.nan)
    return padded[abs(rows) + rows :][: len(chroma)]


def _misplaced_chroma(fmt: Format, image: Components) -> Iterator[tuple[str, Array, Array]]:
    y, u, v = image
    height, width = u.shape
    if len(fmt.planes) == 2:
        yield "the start of the luma plane", y[:height, 0::2], y[:height, 1::2]
    if len(fmt.planes) == 3:
        yield "the start of the luma plane", y[:height, :width], y[:height, :width]
        yield "the U plane alone", u, u
    if fmt.planes[1:]:
        yield "memory that holds only zeros", 0 * u, 0 * v
    for rows in range(1, min(_FARTHEST_SHIFT, height // 2) + 1) if fmt.planes[1:] else ():
        for sign, way in ((1, "late"), (-1, "early")):
            yield f"too {way} in its plane", _moved(u, sign * rows), _moved(v, sign * rows)


def _theories(
    fmt: Format, image: Components, earlier: Components | None, encoding: str
) -> Iterator[_Theory]:
    yield from _other_encodings(image, encoding)
    yield _Theory(SWAPPED, image._replace(u=image.v, v=image.u), encoding)
    zeros = Components(*map(np.zeros_like, image))
    yield _Theory(Explanation(Cause.ZEROS, "zeros were read"), zeros, encoding)
    if earlier:
        lost = Explanation(Cause.LOST_WRITE, "the write was lost: the earlier contents were read")
        yield _Theory(lost, earlier, encoding)
    for where, u, v in _misplaced_chroma(fmt, image):
        finding = Explanation(
            Cause.PLANE_OFFSET, f"a plane's offset is wrong: chroma came from {where}"
        )
        yield _Theory(finding, image._replace(u=u, v=v), encoding)


def diagnose(
    fmt: Format, image: Components, earlier: Components | None, encoding: str, values: Array
) -> Diagnosis:
    """Explain sampled (row, column, channel) values. `earlier` is what the last write replaced."""
    bits = fmt.bits[0]
    fitting = (
        theory.finding
        for theory in _theories(fmt, image, earlier, encoding)
        if not yuv.wrong_texels(theory.image, bits, theory.encoding, values).any()
    )
    finding, wrong = next(fitting, UNEXPLAINED), yuv.wrong_texels(image, bits, encoding, values)
    low, high = yuv.limits(image, bits, encoding)
    due, seen = (255 * each[..., :3].clip(0, 1)[None] for each in ((low + high) / 2, values))
    details = [
        f"at ({x}, {y}): expected about {due[0, y, x].round().tolist()} of 255, "
        f"read {seen[0, y, x].round().tolist()}"
        for y, x in np.argwhere(wrong)[:3]
    ]
    sentence = f"{finding.sentence} ({np.count_nonzero(wrong)} of {wrong.size} texels)"
    drawn = partial(pictures.of_mismatch, FORMATS["rgb8"], due, seen, wrong[None])
    return Diagnosis(finding.cause, sentence, details, drawn)
