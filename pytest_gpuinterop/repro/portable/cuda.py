"""What the templates need to know of a case's CUDA side."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda import CUDA, layout
from pytest_gpuinterop.apis.resource import Access
from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.repro.portable.texel_bits import TexelBits, layout_of, peer_end, precisions
from pytest_gpuinterop.suite.case import Case

MACRO = "CU"

_INCLUDES = ("#include <cuda.h>", "#include <cudaGL.h>", "#include <dlfcn.h>", "#include <nvrtc.h>")
_ACCESS = {
    Access.READ_WRITE: "NONE",
    Access.READ_ONLY: "READ_ONLY",
    Access.WRITE_ONLY: "WRITE_DISCARD",
}
_KERNELS = {"surface": "move_texels", "texture": "fetch_texels", "kernel": "move_bytes"}


def _array_layout(stored: Format) -> TexelBits:
    """An array never has three channels, and the suite fills the fourth with one."""
    zeros = np.zeros((1, len(stored.channels)), codecs.code_dtype(stored))
    if len(stored.channels) != 3 or stored.packing:
        return layout_of(stored)
    blank = layout.to_texels(stored, zeros).tobytes()
    return TexelBits(len(blank), layout_of(stored).first_bits, list(blank))


def _arrivals(case: Case) -> Iterator[tuple[Any, ...]]:
    """Each array format that the suite accepts, with its channel count and its layout."""
    for index, stored in enumerate(precisions(case)):
        if not (expected := layout.array_format(stored)):
            continue
        name, channels = expected
        names = [name]
        if stored.is_normalised and not stored.packing:
            sign = "S" if stored.kind is Kind.SNORM else "U"
            names.append(f"{sign}NORM_INT{stored.bits[0]}X{channels}")
        for name in names:
            yield index, f"CU_AD_FORMAT_{name}", channels, _array_layout(stored)


def facts(case: Case) -> dict[str, Any]:
    end, verb = peer_end(case)
    return {
        "name": CUDA.name,
        "includes": _INCLUDES,
        "verb": verb,
        "method": end.method.name,
        "access": _ACCESS[case.spec.access],
        "volume": case.spec.target.is_volume,
        "arrivals": list(_arrivals(case)),
        "kernel": _KERNELS.get(end.method.name),
        "source": (files("pytest_gpuinterop.apis.cuda") / "kernels.cu").read_text("utf-8"),
    }
