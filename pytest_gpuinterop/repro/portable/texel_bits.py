"""The precisions that GL may give a format, and how the C program is told their layouts."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_gpuinterop.formats import ALL_FORMATS, Format, Kind, codecs
from pytest_gpuinterop.formats.table import stored_as
from pytest_gpuinterop.suite.case import Case, End

_EXPONENT_BITS, _EXPONENT_SHIFT = 5, 27


class TexelBits(NamedTuple):
    """`struct layout`."""

    size: int
    first_bits: Sequence[int]
    blank: Sequence[int] = (0,)


def peer_end(case: Case) -> tuple[End, str]:
    """The end that is not GL's, and whether it does "write" or "read"."""
    return (case.reader, "read") if case.writer.at_home else (case.writer, "write")


def field_bits(fmt: Format) -> tuple[int, ...]:
    return (*fmt.bits, _EXPONENT_BITS) if fmt.kind is Kind.SHARED_EXPONENT else fmt.bits


def layout_of(fmt: Format, places: Sequence[int] = ()) -> TexelBits:
    """As `codecs.pack` lays `fmt` out. `places` picks and orders its channels."""
    size = codecs.texel_bytes(fmt)
    count = len(fmt.bits)
    first_bits: Sequence[int] = range(0, size * 8, size * 8 // count)
    if fmt.packing:
        first_bits = fmt.packing.shifts[:count]
    if fmt.kind is Kind.SHARED_EXPONENT:
        first_bits = (*first_bits, _EXPONENT_SHIFT)
    return TexelBits(size, [first_bits[place] for place in places] or list(first_bits))


def precisions(case: Case) -> list[Format]:
    """The format itself, and then what GL may store in its place, if a case can follow that."""
    fmt = case.spec.format
    as_image = any(end.at_home and end.method.name == "image" for end in (case.writer, case.reader))
    exact = fmt.kind is not Kind.UNORM or (fmt.is_plain and not fmt.legacy)
    if exact or as_image or case.route == "vk-gl":
        return [fmt]
    others = (stored_as(fmt, fmt.kind, row.bits) for row in ALL_FORMATS.values())
    transferable = (row for row in others if row and (row.packing or row.bits[0] in (8, 16, 32)))
    # A format that has no pixel type of its own is described by the first that can hold it.
    own = [fmt] if fmt.packing or fmt.bits[0] in (8, 16, 32) else []
    return list(dict.fromkeys([*own, *transferable]))
