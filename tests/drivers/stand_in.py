"""The stand-in libcuda.so.1 without the rest of the emulator, and with an nvcc for pycuda."""

import os
import shlex
import sys
from functools import cache
from pathlib import Path

from pytest_gpuinterop.base.files import write_atomically
from pytest_gpuinterop.emulator.build import cuda_stand_in

_NVCC = Path(__file__).resolve().with_name("nvcc.py")


@cache
def stand_in_folder() -> Path:
    folder = cuda_stand_in().parent
    command = shlex.join([sys.executable, str(_NVCC), str(folder)])
    write_atomically(folder / "nvcc", ["#!/bin/sh\n", f'exec {command} "$@"\n'])
    (folder / "nvcc").chmod(0o755)
    return folder


def stand_in_environment() -> dict[str, str]:
    """The variables that make a new process load the stand-in."""
    return {
        name: os.pathsep.join(filter(None, [str(stand_in_folder()), os.environ.get(name)]))
        for name in ("LD_LIBRARY_PATH", "PATH")
    }
