"""What the templates need to know of a case's OpenCL side."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from itertools import product
from typing import Any

from pytest_gpuinterop.apis.opencl import OPENCL, layouts
from pytest_gpuinterop.apis.resource import Access
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import Kind, Shape, codecs
from pytest_gpuinterop.repro.portable.texel_bits import layout_of, peer_end, precisions
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.exchange import judges_description

MACRO = "CL"

_INCLUDES = (
    "#define CL_TARGET_OPENCL_VERSION 300",
    "#define CL_USE_DEPRECATED_OPENCL_1_2_APIS",
    "#include <CL/cl_ext.h>",
    "#include <CL/cl_gl.h>",
)


def _arrivals(case: Case) -> Iterator[tuple[Any, ...]]:
    """Each image format that the suite accepts, and its layout. An undefined one has size 0."""
    for index, stored in enumerate(precisions(case)):
        for described in product(layouts.ORDERS, layouts.TYPES):
            with suppress(Mismatch, Unsupported):
                found = layouts.layout_of(stored, described)
                if found.flaw and judges_description(case):
                    continue
                layout = layout_of(found.stored, found.places) if found.known else (0, (0,), (0,))
                yield index, [f"CL_{name}" for name in described], layout


def _why_optional(case: Case) -> str:
    if not case.spec.format.cl_required:
        return "cl_khr_gl_sharing does not require this format."
    if case.spec.format.is_depth and case.spec.target.shape is Shape.LINE:
        return "OpenCL has depth images in 2D only."
    if case.spec.format.has_stencil and case.spec.target.is_renderbuffer:
        return "Depth-stencil is promised for textures only."
    return ""


def facts(case: Case) -> dict[str, Any]:
    from pytest_gpuinterop.apis.opencl.image import shape_of  # It loads pyopencl.

    spec, fmt, target = case.spec, case.spec.format, case.spec.target
    end, verb = peer_end(case)
    shape, multisample, typed = shape_of(target), target.samples > 1, end.method.typed
    only_shared = multisample or fmt.has_stencil  # No ordinary image is like these.
    read_only = only_shared and spec.access is Access.READ_WRITE
    needs = {
        "cl_khr_gl_msaa_sharing": multisample,
        "cl_khr_3d_image_writes": typed and verb == "write" and shape == "image3d",
        "cl_khr_srgb_image_writes": typed and verb == "write" and fmt.kind is Kind.SRGB,
    }
    lengths = {
        ("CL_IMAGE_WIDTH", "width"): True,
        ("CL_IMAGE_HEIGHT", "height"): "1d" not in shape,
        ("CL_IMAGE_DEPTH", "depth"): shape == "image3d",
        ("CL_IMAGE_ARRAY_SIZE", "depth"): "array" in shape,
    }
    accessed = f"{shape}{'_msaa' * multisample}{'_depth' * fmt.is_depth}"
    no_type = typed and fmt.is_depth and not shape.startswith("image2d")
    return {
        "name": OPENCL.name,
        "includes": _INCLUDES,
        "verb": verb,
        "method": end.method.name,
        "shape": shape,
        "access": f"CL_MEM_{'READ_ONLY' if read_only else spec.access.name}",
        "usual": [f"CL_{name}" for name in fmt.cl] if fmt.cl else (0, 0),
        "judges_description": judges_description(case),
        "optional": _why_optional(case),
        "extensions": [name for name, needed in needs.items() if needed],
        "lengths": [query for query, asked in lengths.items() if asked],
        "arrivals": list(_arrivals(case)),
        "needs_listing": typed and not only_shared,
        "obstacle": "OpenCL C has depth images in 2D only" if no_type else "",
        "source": (files("pytest_gpuinterop.apis.opencl") / "kernels.cl").read_text("utf-8"),
        "options": "-DMULTISAMPLE" if multisample else "-DDEPTH" if fmt.is_depth else "",
        "kernel": f"{verb}_{accessed}_{codecs.value_dtype(fmt).kind}" if typed else f"{verb}_bytes",
    }
