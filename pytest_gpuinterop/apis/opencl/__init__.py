"""OpenCL, through pyopencl."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_gpuinterop.apis.api import Api, Handles, Method
from pytest_gpuinterop.apis.windows import IS_WINDOWS, system_library
from pytest_gpuinterop.formats import Format, Kind, Target
from pytest_gpuinterop.oracle.rule import Tolerance

if TYPE_CHECKING:
    import pyopencl


KEPT_KERNEL = "kept-kernel"


def image_format_name(order: str, data_type: str) -> str:
    """As in "CL_RGBA/CL_FLOAT". A vendor's own number, which arrives in hex, gets no prefix."""
    return "/".join(part if part.startswith("0x") else f"CL_{part}" for part in (order, data_type))


def _host_reaches(fmt: Format, target: Target) -> bool:
    """Depth-stencil and multisample images can only be read, and only by a kernel."""
    return not fmt.has_stencil and target.samples == 1


def _read_tolerance(fmt: Format) -> Tolerance:
    """The specification says 1.5 ulp, but a driver is certified by a suite that allows 2."""
    return Tolerance(codes=0.5) if fmt.kind is Kind.SRGB else Tolerance(ulps=2)


def _write_tolerance(fmt: Format) -> Tolerance:
    """A write may be 0.6 of a code off, so a value that stands for a code gives that code.

    Only with 24 bits is the float32 that we pass too coarse for that.
    """
    return Tolerance(codes=1 if fmt.bits[0] >= 24 else 0)


_COPY = Method("copy", applies=_host_reaches)
# A buffer has no format, so a kernel moves its bytes.
_BYTES = Method("kernel", applies=lambda fmt, target: target.is_buffer, draws=True, queued=True)
_WRITE = Method(
    "kernel",
    typed=True,
    applies=lambda fmt, target: _host_reaches(fmt, target) and not target.is_buffer,
    tolerance=_write_tolerance,
    draws=True,
)
_READ = Method(
    "kernel",
    typed=True,
    applies=lambda fmt, target: not target.is_buffer,
    tolerance=_read_tolerance,
    queued=True,
)
_MAP = Method("map", applies=_host_reaches, extra=True)
_DEVICE_COPY = Method("device-copy", applies=_host_reaches, extra=True)
_FILL = Method(
    "fill",
    typed=True,
    applies=lambda fmt, target: (
        target.is_image and target.samples == 1 and not (fmt.is_depth or fmt.kind is Kind.SRGB)
    ),
    tolerance=_write_tolerance,
    constant=True,
    extra=True,
)
_FILL_BYTES = Method(
    "fill",
    # The pattern's size must be a power of two.
    applies=lambda fmt, target: target.is_buffer and len(fmt.channels) != 3,
    constant=True,
    extra=True,
)


def _kept(*methods: Method) -> list[Method]:
    """The same with a kernel of the object's own, which is given that object only once."""
    return [replace(it, name=KEPT_KERNEL, extra=True, draws=False, queued=False) for it in methods]


class CLHandles(Handles):
    """OpenCL. Objects are acquired and handed back on `queue`, so enqueue your work there."""

    @property
    def context(self) -> "pyopencl.Context":
        context: pyopencl.Context = self.side.context
        return context

    @property
    def device(self) -> "pyopencl.Device":
        device: pyopencl.Device = self.side.device
        return device

    @property
    def queue(self) -> "pyopencl.CommandQueue":
        queue: pyopencl.CommandQueue = self.side.queue
        return queue

    def _after_test(self) -> None:
        if tools := sys.modules.get("pyopencl.tools"):
            tools.clear_first_arg_caches()  # They would keep the context alive beyond GL's.


def _libraries(uses: Callable[..., bool]) -> str:
    if not uses("open_opencl"):
        return ""
    return system_library("opencl") if IS_WINDOWS else "-lOpenCL"


OPENCL = Api(
    "cl",
    "opencl",
    "OpenCL",
    writers=(_COPY, _WRITE, _BYTES, _MAP, _DEVICE_COPY, _FILL, _FILL_BYTES, *_kept(_WRITE, _BYTES)),
    readers=(_COPY, _READ, _BYTES, _MAP, _DEVICE_COPY, *_kept(_READ, _BYTES)),
    format_name=lambda fmt: fmt.cl and image_format_name(*fmt.cl),
    package=__name__,
    handles=CLHandles,
    bindings=("pyopencl",),
    variables=("OCL_", "OPENCL_", "POCL_", "RUSTICL_", "PYOPENCL_"),
    dialects={"cl[A-Z.]": "pytest_gpuinterop.repro.dialects.opencl:OpenCLDialect"},
    libraries=_libraries,
    queues=True,
)
