"""Direct3D 11, through ctypes. No route shares with it: it is here to be surveyed."""

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.formats import Format
from pytest_gpuinterop.oracle.tolerance import Tolerance


def _to_float(fmt: Format) -> Tolerance:
    """A loaded value need only be nearer to its own code than to any other."""
    return Tolerance(codes=0.5)


COPY = Method("copy")

D3D11 = Api(
    "d3d11",
    "d3d11",
    "Direct3D 11",
    writers=(COPY, Method("draw", typed=True, partial=False, draws=True)),
    readers=(COPY, Method("load", typed=True, tolerance=_to_float)),
    format_name=lambda fmt: fmt.dxgi and f"DXGI_FORMAT_{fmt.dxgi}",
    package=__name__,
)
