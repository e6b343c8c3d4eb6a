"""Sharing for drivers that lack it, and the faults that can be imitated there.

It has four parts in C: an OpenCL loader layer (`layer/`), a Vulkan layer (`vulkan/`), a wrapper
around the EGL driver (`wrapper/`), and a stand-in for CUDA's driver (`cuda/`).
"""

import ctypes
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.emulator.build import (
    LIBCUDA,
    cuda_stand_in,
    opencl_layer,
    vulkan_layer_environment,
)
from pytest_gpuinterop.emulator.misuse import LOG_VARIABLE

_PATH = "LD_LIBRARY_PATH"
# Where its kernel driver is, a missing library is a broken installation, and must show as one.
_SIGNS_OF_NVIDIA = ("/proc/driver/nvidia", "/dev/nvidiactl")


def _has_cuda_driver(environ: Mapping[str, str]) -> bool:
    folders = filter(None, environ.get(_PATH, "").split(os.pathsep))
    signs = (*_SIGNS_OF_NVIDIA, *(os.path.join(folder, LIBCUDA) for folder in folders))
    installed = Path("/etc/ld.so.cache")
    is_installed = installed.exists() and LIBCUDA.encode() in installed.read_bytes()
    return is_installed or any(map(os.path.exists, signs))


def _wants_stand_in(environ: Mapping[str, str]) -> bool:
    can_run = find_spec("cuda") and find_spec("cuda.bindings") and shutil.which("g++")
    return bool(can_run) and not _has_cuda_driver(environ)


def emulation_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that add the emulator to a process, after building it if need be.

    It watches for no misuse there, so that the suite's children always get the same driver.
    """
    others = environ.get("OPENCL_LAYERS", "").split(os.pathsep)
    layers = os.pathsep.join(dict.fromkeys([*filter(None, others), str(opencl_layer())]))
    variables = {"OPENCL_LAYERS": layers, LOG_VARIABLE: ""}
    with suppress(Unavailable):  # Only routes with Vulkan need its headers, and they say so.
        variables |= vulkan_layer_environment(environ)
    if _wants_stand_in(environ):
        folders = [str(cuda_stand_in().parent), environ.get(_PATH)]
        variables[_PATH] = os.pathsep.join(filter(None, folders))
    return variables


def load_stand_in(added: Mapping[str, str]) -> None:
    """For a process that got those variables late: its loader has read the path already."""
    if _PATH in added:
        ctypes.CDLL(str(cuda_stand_in()))
