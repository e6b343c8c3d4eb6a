"""What a case's writer does between two reads, which its variant decides."""

from typing import NamedTuple

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.oracle import compressible, patterns
from pytest_gpuinterop.oracle.patterns import Pattern
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.contents import Part, middle_of, speck_of
from pytest_gpuinterop.suite.variants import (
    BLOCKS,
    CLEARED,
    CLEARS,
    GRADIENT,
    PARTIAL,
    REUSED,
)

REUSED_ROUNDS = 3

_LOOKS = {BLOCKS: compressible.blocks, GRADIENT: compressible.gradient}
_COMMONEST_MIXES = (0b1000, 0b0111, 0b0000, 0b1111)  # Black and white, opaque or not.


class Write(NamedTuple):
    """The arguments of `Contents.write`, after the view."""

    method: Method
    where: Part | None = None
    look: Pattern | None = None


class Round(NamedTuple):
    """The writes before one read, and how to word what is then wrong."""

    writes: list[Write]
    wording: str = "{}"


def _clear(case: Case, mix: int, *then: Write) -> Round:
    colour = ", ".join(str(mix >> n & 1) for n in range(case.spec.format.typed_channels))
    wording = f"after a clear to ({colour}){' and a small write' if then else ''}, {{}}"
    return Round(
        [Write(case.writer.method, None, compressible.zeros_and_ones(mix)), *then], wording
    )


def rounds_of(case: Case) -> list[Round]:
    spec, method = case.spec, case.writer.method
    if spec.variant == CLEARS:
        # Zeros come last: a new object may hold them already.
        return [_clear(case, mix) for mix in reversed(range(2**spec.format.typed_channels))]
    if spec.variant == CLEARED:
        usable = [it for it in case.writer.api.writers if it.reaches(spec.format, spec.target)]
        small = Write(next((it for it in usable if it.draws), usable[0]), speck_of)
        return [_clear(case, mix, small) for mix in _COMMONEST_MIXES]
    if spec.variant == PARTIAL and case.reader.method.constant:
        raise Unsupported(f"{case.reader} reads only one colour, and a partial write leaves more")
    where = middle_of if spec.variant == PARTIAL and method.partial else None
    look = patterns.flat if case.reader.method.constant else _LOOKS.get(spec.variant)
    return [Round([Write(method, where, look)])] * (REUSED_ROUNDS if spec.variant == REUSED else 1)
