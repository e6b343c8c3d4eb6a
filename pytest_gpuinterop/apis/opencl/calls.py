"""OpenCL calls with errors as `DriverError`, through pyopencl or straight to its loader."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from ctypes import c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.host_memory import Pointer
from pytest_gpuinterop.base import last_call, trace
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Unsupported

_ENQUEUE = (c_uint, c_void_p, c_void_p)  # The wait list, and the event.
_IMAGE_COPY = (c_void_p, c_void_p, c_uint, c_void_p, c_void_p, c_size_t, c_size_t, Pointer)
_HANDLES = (c_void_p, c_void_p, c_void_p)
_MAP = (c_void_p, c_void_p, c_uint, c_uint64)
_ANSWER = (c_size_t, c_void_p, c_void_p)
# Those that make an object also take a pointer to the error code, which `create` adds.
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "clCreateBufferWithProperties": (c_void_p, c_void_p, c_uint64, c_size_t, c_void_p),
    "clCreateContext": (c_void_p, c_uint, c_void_p, c_void_p, c_void_p),
    "clCreateEventFromGLsyncKHR": (c_void_p, c_void_p),
    "clCreateFromGLBuffer": (c_void_p, c_uint64, c_uint),
    "clCreateFromGLRenderbuffer": (c_void_p, c_uint64, c_uint),
    "clCreateFromGLTexture": (c_void_p, c_uint64, c_uint, c_int, c_uint),
    "clCreateFromGLTexture2D": (c_void_p, c_uint64, c_uint, c_int, c_uint),
    "clCreateFromGLTexture3D": (c_void_p, c_uint64, c_uint, c_int, c_uint),
    "clCreateImage": (c_void_p, c_uint64, c_void_p, c_void_p, c_void_p),
    "clCreateImageWithProperties": (c_void_p, c_void_p, c_uint64, *_HANDLES),
    "clCreateSemaphoreWithPropertiesKHR": (c_void_p, c_void_p),
    "clEnqueueAcquireExternalMemObjectsKHR": (c_void_p, c_uint, c_void_p, *_ENQUEUE),
    "clEnqueueAcquireGLObjects": (c_void_p, c_uint, c_void_p, *_ENQUEUE),
    "clEnqueueCopyBufferToImage": (*_HANDLES, c_size_t, c_void_p, c_void_p, *_ENQUEUE),
    "clEnqueueCopyImageToBuffer": (*_HANDLES, c_void_p, c_void_p, c_size_t, *_ENQUEUE),
    "clEnqueueFillImage": (c_void_p, c_void_p, Pointer, c_void_p, c_void_p, *_ENQUEUE),
    "clEnqueueMapBuffer": (*_MAP, c_size_t, c_size_t, *_ENQUEUE),
    "clEnqueueMapImage": (*_MAP, c_void_p, c_void_p, c_void_p, c_void_p, *_ENQUEUE),
    "clEnqueueReadImage": (*_IMAGE_COPY, *_ENQUEUE),
    "clEnqueueReleaseExternalMemObjectsKHR": (c_void_p, c_uint, c_void_p, *_ENQUEUE),
    "clEnqueueReleaseGLObjects": (c_void_p, c_uint, c_void_p, *_ENQUEUE),
    "clEnqueueSignalSemaphoresKHR": (c_void_p, c_uint, c_void_p, c_void_p, *_ENQUEUE),
    "clEnqueueUnmapMemObject": (*_HANDLES, *_ENQUEUE),
    "clEnqueueWaitSemaphoresKHR": (c_void_p, c_uint, c_void_p, c_void_p, *_ENQUEUE),
    "clEnqueueWriteImage": (*_IMAGE_COPY, *_ENQUEUE),
    "clGetDeviceInfo": (c_void_p, c_uint, *_ANSWER),
    "clGetGLContextInfoKHR": (c_void_p, c_uint, *_ANSWER),
    "clGetGLObjectInfo": (c_void_p, c_void_p, c_void_p),
    "clGetGLTextureInfo": (c_void_p, c_uint, *_ANSWER),
    "clGetImageInfo": (c_void_p, c_uint, *_ANSWER),
    "clReleaseEvent": (c_void_p,),
    "clReleaseSemaphoreKHR": (c_void_p,),
}
for _suffix in ("KHR", "NV"):
    _ARGUMENTS |= {
        f"clCreateFromD3D11Buffer{_suffix}": (c_void_p, c_uint64, c_void_p),
        f"clCreateFromD3D11Texture2D{_suffix}": (c_void_p, c_uint64, c_void_p, c_uint),
        f"clCreateFromD3D11Texture3D{_suffix}": (c_void_p, c_uint64, c_void_p, c_uint),
        f"clEnqueueAcquireD3D11Objects{_suffix}": (c_void_p, c_uint, c_void_p, *_ENQUEUE),
        f"clEnqueueReleaseD3D11Objects{_suffix}": (c_void_p, c_uint, c_void_p, *_ENQUEUE),
        f"clGetDeviceIDsFromD3D11{_suffix}": (*(c_void_p, c_uint) * 2, *_ENQUEUE),
    }
_ERRORS = {code: name for name, code in vars(cl.status_code).items() if name.isupper()}
_NOT_WRITTEN = 1 << 30
_ERRORS |= {
    _NOT_WRITTEN: "ERROR_CODE_NOT_WRITTEN",
    -1000: "INVALID_GL_SHAREGROUP_REFERENCE_KHR",
    -1006: "INVALID_D3D11_DEVICE_KHR",
    -1007: "INVALID_D3D11_RESOURCE_KHR",
    -1008: "D3D11_RESOURCE_ALREADY_ACQUIRED_KHR",
    -1009: "D3D11_RESOURCE_NOT_ACQUIRED_KHR",
    -1142: "INVALID_SEMAPHORE_KHR",
}


def _error(name: str, code: int) -> DriverError:
    word = _ERRORS.get(code, "UNKNOWN_ERROR")
    # After a GPU fault, drivers answer every later call on the context with one of these.
    sticky = word in ("OUT_OF_RESOURCES", "INVALID_COMMAND_QUEUE") and "Create" not in name
    return DriverError(name, code, f"CL_{word}", sticky=sticky)


def checked(name: str, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call pyopencl. `name` is the OpenCL function that it will reach."""
    last_call.slot[:] = last_call.padded(name)
    try:
        return (trace.logged(name, function) if trace.is_on else function)(*arguments, **keywords)
    except cl.Error as error:
        raise _error(error.routine, error.code) from error


@cache
def _loader() -> Any:
    """A wheel brings its own, and handles are good only with the loader that made them."""
    if sys.platform == "win32":  # There a module does not give what its libraries have.
        own = Path(cl.__file__).parents[1].glob("pyopencl.libs/opencl*.dll")
        return ctypes.WinDLL(str(next(own, "OpenCL.dll")))
    return ctypes.CDLL(cl._cl.__file__)


def address_of(name: str, platform: int) -> int | None:
    find = _loader().clGetExtensionFunctionAddressForPlatform
    find.restype, find.argtypes = c_void_p, (c_void_p, ctypes.c_char_p)
    address: int | None = find(platform, name.encode())
    return address


@cache
def _function(name: str, creates: bool, platform: int) -> Any:
    address = address_of(name, platform) if platform else None
    if not address and hasattr(_loader(), name):
        address = ctypes.cast(getattr(_loader(), name), c_void_p).value
    if not address:
        raise Unsupported(f"OpenCL has no {name}")
    if creates:
        return ctypes.CFUNCTYPE(c_void_p, *_ARGUMENTS[name], c_void_p)(address)
    return ctypes.CFUNCTYPE(c_int, *_ARGUMENTS[name])(address)


def call(name: str, *arguments: Any, platform: int = 0) -> None:
    """Call a function that returns an error code. An extension's function needs `platform`."""
    if code := last_call.make(name, _function(name, False, platform), *arguments):
        raise _error(name, code)


def create(name: str, *arguments: Any, platform: int = 0) -> int:
    """Call a function that returns a new object's handle."""
    function, code = _function(name, True, platform), c_int(_NOT_WRITTEN)
    handle: int | None = last_call.make(name, function, *arguments, ctypes.byref(code))
    if code.value:
        raise _error(name, code.value)
    if not handle:
        raise Mismatch(Cause.BAD_BINDING, f"{name} gave a null handle with CL_SUCCESS")
    return handle


def words(values: Sequence[int]) -> Any:
    """An array of handles, sizes or properties, which are all as wide as a pointer."""
    return (c_size_t * len(values))(*values)
