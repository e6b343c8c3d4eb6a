"""CUDA, through the driver API."""

from pytest_gpuinterop.apis.api import Api, Method, on_buffers, on_images
from pytest_gpuinterop.formats import Format
from pytest_gpuinterop.oracle.tolerance import EXACT, Tolerance

PYCUDA = "pycuda"  # The variant whose calls go through that binding.


def array_format_name(element: str, channels: int) -> str:
    return f"CU_AD_FORMAT_{element}/{channels}"


def _fetch_tolerance(fmt: Format) -> Tolerance:
    """CUDA states no precision for a fetch, so a value need only stand for the right code."""
    return Tolerance(codes=0.5) if fmt.is_normalised else EXACT


_RAW = (
    Method("copy"),
    Method("surface", applies=on_images, draws=True),  # Surfaces move bits and convert nothing.
    Method("kernel", applies=on_buffers, draws=True),
    Method("device-copy", extra=True),
)
_TEXTURE = Method(
    "texture",
    typed=True,
    # No document says in which order a fetch gives the channels of BGRA.
    applies=lambda fmt, target: target.is_image and not fmt.order,
    tolerance=_fetch_tolerance,
)

CUDA = Api(
    "cuda",
    "cuda",
    "CUDA",
    writers=_RAW,
    readers=(*_RAW, _TEXTURE),
    format_name=lambda fmt: fmt.cuda and array_format_name(*fmt.cuda),
    package=__name__,
    queues=True,
)
