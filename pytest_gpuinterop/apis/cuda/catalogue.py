"""What is known of CUDA without a driver."""

from importlib.util import find_spec
from itertools import product

from pytest_gpuinterop.apis.cuda import array_format_name
from pytest_gpuinterop.apis.probe import Catalogue, FormatList
from pytest_gpuinterop.base.errors import Unavailable


def cuda_minimum() -> FormatList:
    """The array formats that cuArrayCreate has documented since before CUDA 3."""
    integers = [f"{sign}_INT{bits}" for sign in ("SIGNED", "UNSIGNED") for bits in (8, 16, 32)]
    pairs = product([*integers, "HALF", "FLOAT"], (1, 2, 4))
    return {array_format_name(*pair): {"2d": ["array"]} for pair in pairs}


def inspect_pycuda() -> str:
    try:
        from pytest_gpuinterop.apis.cuda.pycuda_binding import pycuda_problem
    except Unavailable as problem:
        return f"It is used beside cuda-bindings. {problem}" if find_spec("pycuda") else ""
    return pycuda_problem() or "Built with GL"


CATALOGUE = Catalogue(
    format_prefix="CU_AD_FORMAT_",
    build_checks={"pycuda": inspect_pycuda},
    must_share=lambda fmt: fmt.cuda_required,
)
