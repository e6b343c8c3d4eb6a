"""Other libraries' arrays in a CUDA device's memory, from DLPack or `__cuda_array_interface__`."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.cuda.dlpack import DEFAULT_STREAM, ON_CUDA, tensor_in
from pytest_gpuinterop.formats.codecs import Array

_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}  # By DLDataTypeCode.


class DeviceArray(NamedTuple):
    """Such an array. Work on the default stream follows whatever has been queued for it."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...]  # In bytes. Empty where the elements follow each other.
    device: int | None  # None if it does not tell.
    owner: object

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @contextmanager
    def on_host(self, write_back: bool = False) -> Iterator[Array]:
        """A copy."""
        reaches = [step * (n - 1) for step, n in zip(self.strides, self.shape, strict=False)]
        before = -sum(reach for reach in reaches if reach < 0)
        span = sum(map(abs, reaches)) + self.dtype.itemsize if reaches else self.nbytes
        memory, call = np.empty(span, np.uint8), CUDA.load("calls").call
        with ExitStack() as context:
            if self.device is not None or not int(call("cuCtxGetCurrent")):
                call("cuCtxPushCurrent", call("cuDevicePrimaryCtxRetain", self.device or 0))
                context.callback(call, "cuDevicePrimaryCtxRelease", self.device or 0)
                context.callback(call, "cuCtxPopCurrent")
            call("cuMemcpyDtoH", memory.ctypes.data, self.address - before, span)
            yield np.ndarray(self.shape, self.dtype, memory, before, self.strides or None)
            if write_back:
                call("cuMemcpyHtoD", self.address - before, memory.ctypes.data, span)
                call("cuCtxSynchronize")  # That copy may return before the device has it.


def _from_dlpack(given: Any) -> DeviceArray:
    capsule = given.__dlpack__(stream=DEFAULT_STREAM)  # While it lives, so does the memory.
    tensor = tensor_in(capsule)
    if tensor.code not in _KINDS or tensor.lanes != 1:
        raise TypeError("the tensor has a type that numpy lacks, such as bfloat16")
    dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
    steps = tensor.strides[: tensor.rank] if tensor.strides else ()
    layout = (tuple(tensor.shape[: tensor.rank]), dtype, tuple(n * dtype.itemsize for n in steps))
    return DeviceArray((tensor.data or 0) + tensor.offset, *layout, tensor.device, capsule)


def _from_interface(given: Any) -> DeviceArray:
    told = given.__cuda_array_interface__
    if told.get("stream") not in (None, DEFAULT_STREAM):
        CUDA.load("calls").call("cuStreamSynchronize", told["stream"])
    dtype = np.dtype(told["descr"] if "V" in told["typestr"] else told["typestr"])
    layout = (tuple(told["shape"]), dtype, tuple(told.get("strides") or ()))
    return DeviceArray(told["data"][0], *layout, None, given)


def device_array(given: Any) -> DeviceArray | None:
    """None for anything that is not in a CUDA device's memory."""
    if hasattr(given, "__dlpack_device__"):  # Only this protocol makes PyTorch order its work.
        found = _from_dlpack(given) if given.__dlpack_device__()[0] in ON_CUDA else None
    else:
        found = _from_interface(given) if hasattr(given, "__cuda_array_interface__") else None
    if not found:
        return None
    packed = [
        found.dtype.itemsize * math.prod(found.shape[n + 1 :]) for n in range(len(found.shape))
    ]
    steps = zip(found.strides, packed, found.shape, strict=False)
    return found if any(it != due and n > 1 for it, due, n in steps) else found._replace(strides=())


def stream_number(given: Any) -> int:
    """The CUstream of a stream of PyTorch, CuPy, cuda.core, pycuda or cuda-bindings."""
    if protocol := getattr(given, "__cuda_stream__", None):
        return int((protocol() if callable(protocol) else protocol)[1])
    names = (name for name in ("cuda_stream", "ptr", "handle") if hasattr(given, name))
    handle = getattr(given, next(names, ""), given)
    if isinstance(handle, str | float) or not hasattr(handle, "__int__"):
        raise TypeError(f"a stream is a CUDA library's own, or its handle, not {given!r}")
    return int(handle)
