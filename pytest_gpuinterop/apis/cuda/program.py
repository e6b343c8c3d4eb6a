"""CUDA C++ compiled with NVRTC, which needs no GPU, and then loaded and launched."""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda.calls import INSTALL, STREAM, call, driver, nvrtc, obtain
from pytest_gpuinterop.base import last_call, recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import BadInput, DriverError, Unavailable
from pytest_gpuinterop.formats.codecs import Array

# cuda-bindings loads the newest NVRTC that it finds, so that one has to go.
_INSTALL_OLDER = (
    "pip uninstall nvidia-cuda-nvrtc && pip install 'cuda-bindings==12.*' nvidia-cuda-nvrtc-cu12"
)

_HANDLES = (driver.CUdeviceptr, driver.CUsurfObject, driver.CUtexObject)


def _call(name: str, *arguments: Any) -> Any:
    status, *outputs = last_call.make(name, getattr(nvrtc, name), *arguments)
    if status:
        raise RuntimeError(f"{name} failed with {status.name}")
    return outputs[0] if len(outputs) == 1 else outputs


def _output(program: Any, what: str) -> bytes:
    output = bytearray(_call(f"nvrtcGet{what}Size", program))
    _call(f"nvrtcGet{what}", program, output)
    return bytes(output)


def choose_target(architecture: int, cuda_version: tuple[int, int]) -> str:
    """What to compile for, so that this device and driver can load it. Raises `Unavailable`.

    A driver rejects PTX from a newer NVRTC, but loads its machine code within one major version.
    So PTX is only for a GPU that is newer than NVRTC.
    """
    try:
        major, minor = _call("nvrtcVersion")
    except RuntimeError:
        raise Unavailable(
            "NVRTC, which compiles the kernels, cannot be loaded", INSTALL, Cause.BAD_BINDING
        ) from None
    if major > cuda_version[0]:
        raise Unavailable(
            f"NVRTC {major}.{minor} is too new for a CUDA {cuda_version[0]} driver",
            f"Update the driver, or: {_INSTALL_OLDER}",
            Cause.BAD_BINDING,
        )
    usable = [known for known in _call("nvrtcGetSupportedArchs") if known <= architecture]
    if not usable:
        raise Unavailable(
            f"NVRTC {major}.{minor} cannot compile for this GPU (sm_{architecture})",
            f"Use an older one: {_INSTALL_OLDER}",
            Cause.BAD_BINDING,
        )
    return f"sm_{architecture}" if architecture in usable else f"compute_{max(usable)}"


def compile_file(path: Path, target: str) -> bytes:
    """An image for cuModuleLoadData. Raises `BadInput`, with the compiler's messages."""
    program = _call("nvrtcCreateProgram", path.read_bytes(), os.fsencode(path.resolve()), 0, [], [])
    # With line information, compute-sanitizer can name the line that faulted.
    options = [f"--gpu-architecture={target}".encode(), b"--generate-line-info"]
    try:
        try:
            _call("nvrtcCompileProgram", program, len(options), options)
        except RuntimeError as error:
            log = _output(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise BadInput(f"{error}\n{log}") from None
        return _output(program, "CUBIN" if target.startswith("sm_") else "PTX")
    finally:
        _call("nvrtcDestroyProgram", program)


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
