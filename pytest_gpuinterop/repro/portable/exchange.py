"""What the templates need to know of a case's steps, and of how its data is judged."""

from typing import Any

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.formats import Format, Kind
from pytest_gpuinterop.oracle.tolerance import Tolerance
from pytest_gpuinterop.repro.portable.opengl import pixel_type_names
from pytest_gpuinterop.repro.portable.texel_bits import field_bits, layout_of, precisions
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.suite.contents import BAND_TEXELS, middle_of
from pytest_gpuinterop.suite.exchange import plainest
from pytest_gpuinterop.suite.variants import PARTIAL, PREFILLED, REUSED
from pytest_gpuinterop.suite.writing import REUSED_ROUNDS

_VALUE_TYPES = {Kind.INT: "int32_t", Kind.UINT: "uint32_t"}


def _channels_reached(end: End, fmt: Format) -> int:
    return fmt.typed_channels if end.method.typed else len(fmt.channels)


def facts(case: Case) -> dict[str, Any]:
    spec, fmt, writer, reader = case.spec, case.spec.format, case.writer, case.reader
    prefilled = spec.variant == PREFILLED
    part = middle_of(spec.box()) if spec.variant == PARTIAL else None
    filler, inspector = (
        End(GL, plainest(methods, spec), True) for methods in (GL.writers, GL.readers)
    )
    writers = [writer] if prefilled else [filler, writer]
    known = max(_channels_reached(end, fmt) for end in writers)
    background_shows = part is not None or _channels_reached(writer, fmt) < known

    def allowed(stored: Format, wrote: list[End], read: End) -> Tolerance:
        if not fmt.is_normalised:
            return Tolerance()
        worst = max((end.method.tolerance(stored) for end in wrote), key=lambda each: each.codes)
        return worst + read.method.tolerance(stored)

    def describe(stored: Format) -> dict[str, Any]:
        gl_format, gl_type = pixel_type_names(stored)
        return {
            "bits": field_bits(stored),
            "gl_format": gl_format,
            "gl_type": gl_type,
            "layout": layout_of(stored),
            "slack": float(
                allowed(stored, writers if background_shows else [writer], reader).codes
            ),
            "background_slack": float(allowed(stored, [filler], inspector).codes),
        }

    steps = [(writer, "write", "put", "written"), (reader, "read", "check", "whole[SHARED_LEVEL]")]
    readers = [reader, inspector] if spec.levels > 1 else [reader]
    moves = [("write", end) for end in writers] + [("read", end) for end in readers]
    width, height, depth = spec.size
    return {
        "case": case,
        "spec": spec,
        "fmt": fmt,
        "kind": fmt.kind.value,
        "target": spec.target,
        "writer": writer,
        "reader": reader,
        "filler": filler,
        "inspector": inspector,
        "prefilled": prefilled,
        "rounds": REUSED_ROUNDS if spec.variant == REUSED else 1,
        "steps": steps[prefilled:],
        "written": part or spec.box(),
        "gl_methods": list(
            dict.fromkeys(f"{verb}_{end.method.name}" for verb, end in moves if end.at_home)
        ),
        "band_texels": BAND_TEXELS,
        "banded": width * height * depth > BAND_TEXELS,
        "precisions": [describe(stored) for stored in precisions(case)],
        "compared_channels": min(known, _channels_reached(reader, fmt)),
        "ulps": allowed(fmt, [writer], reader).ulps,
        "value_type": _VALUE_TYPES.get(fmt.kind, "float"),
        "minifloat": fmt.kind in (Kind.FLOAT, Kind.UFLOAT) and not fmt.is_depth,
        "highest": "(mask(c) / 2)" if fmt.kind is Kind.SNORM else "mask(c)",
    }
