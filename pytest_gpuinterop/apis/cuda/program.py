"""Loaded kernels, and how Python values become their arguments."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda.calls import STREAM, call, driver, obtain
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import BadInput, DriverError
from pytest_gpuinterop.formats.codecs import Array

_HANDLES = (driver.CUdeviceptr, driver.CUsurfObject, driver.CUtexObject)


def _argument(value: Any) -> Array:
    if isinstance(value, _HANDLES):
        return np.array(int(value), np.uint64)
    if isinstance(value, np.generic | bool):
        return np.array(value)
    if isinstance(value, int):
        return np.array(value, np.int32)
    if isinstance(value, float):
        return np.array(value, np.float32)
    if hasattr(value, "__cuda_array_interface__"):
        return np.array(value.__cuda_array_interface__["data"][0], np.uint64)
    raise TypeError(
        f"a kernel cannot take a value of type {type(value).__name__}: pass a number, a numpy "
        "scalar, device memory, or a surface or texture object"
    )


def _three(extent: int | Sequence[int]) -> tuple[int, ...]:
    return (*np.atleast_1d(extent).tolist(), 1, 1)[:3]


def _parameter_sizes(kernel: Any) -> list[int] | None:
    """None if the driver cannot tell, as before CUDA 12.4."""
    sizes: list[int] = []
    try:
        while True:
            sizes.append(call("cuFuncGetParamInfo", kernel, len(sizes))[1])
    except DriverError as error:
        return sizes if error.name == "CUDA_ERROR_INVALID_VALUE" else None  # Past the last one.
    except RuntimeError:
        return None


class Program:
    """The kernels of one source file, loaded in the current context."""

    def __init__(self, image: bytes) -> None:
        self._module = obtain("cuModuleLoadData", image)
        self._kernels: dict[str, tuple[Any, list[int] | None]] = {}

    def launch(
        self,
        name: str,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: Any,
        stream: Any = STREAM,
    ) -> None:
        """Start a kernel. A Python `int` is passed as `int`, and a `float` as `float`."""
        values = [_argument(argument) for argument in arguments]
        kernel, sizes = self.load(name)
        given = [value.nbytes for value in values]
        if sizes not in (None, given):  # The driver would read whatever lies behind them.
            raise TypeError(
                f"{name} takes arguments of {sizes} bytes, and was given {given}; "
                "a numpy scalar such as numpy.uint64(n) has a size of its own"
            )
        recording.note("cu.launching", arguments, values)
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        shape = (*_three(grid), *_three(block))
        call("cuLaunchKernel", kernel, *shape, 0, stream, ctypes.addressof(pointers), 0)

    def close(self) -> None:
        call("cuModuleUnload", self._module)

    def load(self, name: str) -> tuple[Any, list[int] | None]:
        if name not in self._kernels:
            try:
                kernel = obtain("cuModuleGetFunction", self._module, name.encode())
            except DriverError as error:
                if error.name != "CUDA_ERROR_NOT_FOUND":
                    raise
                raise BadInput(f'no kernel named {name!r} is declared extern "C"') from None
            self._kernels[name] = kernel, _parameter_sizes(kernel)
        return self._kernels[name]
