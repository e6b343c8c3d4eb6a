"""CUDA C++ to device code, with NVRTC. It needs no GPU."""

import os
from pathlib import Path
from typing import Any

from pytest_gpuinterop.apis.cuda.calls import INSTALL, nvrtc
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import BadInput, Unavailable

# cuda-bindings loads the newest NVRTC that it finds, so that one has to go.
_INSTALL_OLDER = (
    "pip uninstall nvidia-cuda-nvrtc && pip install 'cuda-bindings==12.*' nvidia-cuda-nvrtc-cu12"
)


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
