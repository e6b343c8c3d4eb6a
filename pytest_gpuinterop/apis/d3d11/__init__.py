"""Direct3D 11, through ctypes."""

from typing import Any

from pytest_gpuinterop.apis.api import Api, Handles, Method, on_buffers, on_images
from pytest_gpuinterop.formats import Format, Kind, Target
from pytest_gpuinterop.oracle.rule import Tolerance

TARGETS = ("2d", "2d-mip0", "2d-mip1", "2d-array", "3d", "buffer")


def _holds(fmt: Format, target: Target) -> bool:
    if fmt.dxgi is None or target.name not in TARGETS:
        return False
    if fmt.planes:
        return target.name == "2d"
    if target.is_buffer:  # Its bytes have no order of channels, and no encoding.
        return fmt.is_plain and not fmt.order and fmt.kind is not Kind.SRGB
    return (fmt.is_plain and not fmt.is_plain_rgb) or fmt.name == "rgb10_a2"


def _stores(fmt: Format, target: Target) -> bool:
    return target.is_image and fmt.kind is not Kind.SRGB


def _to_float(fmt: Format) -> Tolerance:
    """A loaded value need only be nearer to its own code than to any other."""
    return Tolerance(codes=0.5)


class D3D11Handles(Handles):
    """Direct3D 11. Its interfaces, an object's `home.native` too, are `ctypes.c_void_p`."""

    @property
    def device(self) -> Any:
        return self.side.device

    @property
    def context(self) -> Any:
        """The immediate one. The fixtures' own shaders clear its state."""
        return self.side.context


# A write may be 0.6 of a code off, so a value that stands for a code gives that code.
D3D11 = Api(
    "d3d11",
    "d3d11",
    "Direct3D 11",
    writers=(
        # An update cannot reach one plane alone.
        Method("update", applies=lambda fmt, target: not fmt.planes),
        Method("copy", applies=lambda fmt, target: bool(fmt.planes), partial=False),
        Method("draw", typed=True, applies=on_images, draws=True),
        Method("compute", typed=True, applies=_stores, draws=True),
        Method("compute", applies=on_buffers, draws=True),
        Method("clear", typed=True, applies=on_images, constant=True, partial=False),
    ),
    readers=(
        Method("copy"),
        Method("load", typed=True, applies=on_images, tolerance=_to_float),
        Method("load", applies=on_buffers),
    ),
    holds=_holds,
    format_name=lambda fmt: fmt.dxgi and f"DXGI_FORMAT_{fmt.dxgi}",
    package=__name__,
    handles=D3D11Handles,
    dialects={
        r"d3d11\.|\w+::": "pytest_gpuinterop.repro.dialects.d3d11:D3D11Dialect",
        "CreateDXGIFactory|D3D11CreateDevice|D3DCompile": "",
    },
    libraries=lambda uses: "-ld3d11 -ldxgi",
)
