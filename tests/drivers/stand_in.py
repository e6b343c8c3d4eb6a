"""Build the stand-in libcuda.so.1. As a command, print the folder for LD_LIBRARY_PATH and PATH."""

import json
import os
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path

from pytest_gpuinterop.base.files import write_atomically
from pytest_gpuinterop.emulator.build import shared_library

SOURCES = Path(__file__).resolve().with_name("libcuda")


@cache
def stand_in_folder() -> Path:
    paths = {
        "PYTHON": os.path.realpath(sys.executable),
        "HOST_KERNEL_SCRIPT": str(SOURCES / "host_kernel.py"),
    }
    defines = [f"-D{name}={json.dumps(path, ensure_ascii=False)}" for name, path in paths.items()]
    linking = ["-Wl,-soname,libcuda.so.1", "-Wl,-Bsymbolic"]
    folder = shared_library("libcuda.so.1", SOURCES, [*defines, *linking]).parent
    command = shlex.join([sys.executable, str(SOURCES.with_name("nvcc.py")), str(folder)])
    write_atomically(folder / "nvcc", ["#!/bin/sh\n", f'exec {command} "$@"\n'])
    (folder / "nvcc").chmod(0o755)
    return folder


def stand_in_environment() -> dict[str, str]:
    """The variables that make a new process load the stand-in."""
    return {
        name: os.pathsep.join(filter(None, [str(stand_in_folder()), os.environ.get(name)]))
        for name in ("LD_LIBRARY_PATH", "PATH")
    }


if __name__ == "__main__":
    if not shutil.which("g++"):
        sys.exit("The stand-in compiles kernels with g++. Install it: apt-get install g++")
    print(stand_in_folder())
