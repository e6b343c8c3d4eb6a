"""Handing device memory to PyTorch, CuPy, JAX and others through DLPack."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

_CUDA = 2  # kDLCUDA.
_NO_WAIT, _DEFAULT_STREAM = -1, 1
# Where each kind of capsule has its DLDevice, which follows the tensor's data pointer.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass
class DLPackExporter:
    """The two methods of the protocol, for an array whose work is on the default stream."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: int
    finish: Callable[[], None]
    is_valid: Callable[[], bool]

    def add_to(self, array: Any) -> None:
        array.__dlpack__, array.__dlpack_device__ = self.capsule, self.place

    def place(self) -> tuple[int, int]:
        return _CUDA, self.device

    def capsule(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if not self.is_valid():
            raise BufferError("this memory was mapped only inside its `with acquired():` block")
        if copy or tuple(dl_device or self.place()) != self.place():
            raise BufferError("a shared buffer is exported in place: copy the tensor afterwards")
        if stream not in (None, _NO_WAIT, _DEFAULT_STREAM):
            self.finish()  # Mapping has ordered GL's work with the default stream only.
        # numpy fills in the tensor and frees it from C. It never reads the memory.
        layout = {"shape": self.shape, "typestr": self.dtype.str, "data": (self.address, False)}
        as_if_host = np.asarray(SimpleNamespace(__array_interface__={"version": 3, **layout}))
        try:
            capsule = as_if_host.__dlpack__(max_version=max_version)
        except TypeError:  # Before numpy 2.1 there is only the older kind of capsule.
            capsule = as_if_host.__dlpack__()
        name = _name_of(capsule)
        device = (ctypes.c_int32 * 2).from_address(
            _pointer_of(capsule, name) + _DEVICE_OFFSETS[name]
        )
        device[0], device[1] = self.place()
        return capsule
