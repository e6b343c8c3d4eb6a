"""The CUDA driver API, through cuda-bindings, with errors as exceptions."""

from typing import Any

from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Unavailable

INSTALL = (
    "Install the CUDA wheels with: pip install 'cuda-bindings==13.*' 'nvidia-cuda-nvrtc==13.*'"
)

try:
    from cuda.bindings import driver, nvrtc
except ImportError as error:
    raise Unavailable(
        f"cuda-bindings cannot be imported ({error})", INSTALL, Cause.BAD_BINDING
    ) from None

__all__ = ["INSTALL", "STREAM", "call", "driver", "error_of", "not_null", "nvrtc", "obtain"]

STREAM = 0  # The default one. Every other stream of ours waits for it, and it for them.

# The errors after which cuda.h says that the process must be restarted.
_STICKY = frozenset({226, 700, 702, 710, *range(714, 720), 721, 810, 911})
_INVALID_CONTEXT = driver.CUresult.CUDA_ERROR_INVALID_CONTEXT
_first_sticky_call: dict[int, str] = {}


def error_of(name: str, code: int) -> DriverError:
    sticky = code in _STICKY
    if sticky:  # Every later call fails too, cleaning up among them. The first is the news.
        name = _first_sticky_call.setdefault(code, name)
    return DriverError(name, code, driver.CUresult(code).name, sticky=sticky)


def call(name: str, *arguments: Any) -> Any:
    """Call a driver function, and return its output, or a list if it has several."""
    status, *outputs = last_call.make(name, getattr(driver, name), *arguments)
    if status == _INVALID_CONTEXT and not int(driver.cuCtxGetCurrent()[1] or 0):
        raise RuntimeError(f"{name} was called on a thread with no CUDA context")
    if status:
        raise error_of(name, int(status))
    return outputs[0] if len(outputs) == 1 else outputs


def not_null(name: str, handle: Any) -> Any:
    if not int(handle):
        raise Mismatch(Cause.BAD_BINDING, f"{name} reported success and gave a null handle")
    return handle


def obtain(name: str, *arguments: Any) -> Any:
    """Call a driver function that gives a handle."""
    return not_null(name, call(name, *arguments))
