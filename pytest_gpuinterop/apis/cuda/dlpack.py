"""Handing device memory to PyTorch, CuPy, JAX and others through DLPack."""

import ctypes
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

ON_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged.
_NO_WAIT, DEFAULT_STREAM = -1, 1
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    """DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int32) for name in ("device_type", "device", "rank")),
        *((name, ctypes.c_uint8) for name in ("code", "bits")),
        ("lanes", ctypes.c_uint16),
        *((name, ctypes.POINTER(ctypes.c_int64)) for name in ("shape", "strides")),
        ("offset", ctypes.c_uint64),
    )


def tensor_in(capsule: object) -> _Tensor:
    name = _name_of(capsule)
    return _Tensor.from_address(_pointer_of(capsule, name) + _TENSOR_OFFSETS[name])


@dataclass
class DLPackExporter:
    """The two methods of the protocol, for an array whose work is on the default stream."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: int
    finish: Callable[[], None]
    is_valid: bool = True
    given: list[weakref.ref[Any]] = field(default_factory=list)  # Each lives as long as a tensor.

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def add_to(self, array: Any) -> None:
        array.__dlpack__, array.__dlpack_device__ = self.capsule, self.place

    def place(self) -> tuple[int, int]:
        return ON_CUDA[0], self.device

    def capsule(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if not self.is_valid:
            raise BufferError("this memory was mapped only inside its `with acquired():` block")
        if copy or tuple(dl_device or self.place()) != self.place():
            raise BufferError("a shared buffer is exported in place: copy the tensor afterwards")
        if stream not in (None, _NO_WAIT, DEFAULT_STREAM):
            self.finish()  # Mapping has ordered GL's work with the default stream only.
        # numpy fills in the tensor and frees it from C. It never reads the memory.
        layout = {"shape": self.shape, "typestr": self.dtype.str, "data": (self.address, False)}
        as_if_host = np.asarray(SimpleNamespace(__array_interface__={"version": 3, **layout}))
        try:
            capsule = as_if_host.__dlpack__(max_version=max_version)
        except TypeError:  # Before numpy 2.1 there is only the older kind of capsule.
            capsule = as_if_host.__dlpack__()
        tensor = tensor_in(capsule)
        tensor.device_type, tensor.device = self.place()
        self.given.append(weakref.ref(as_if_host))
        return capsule
