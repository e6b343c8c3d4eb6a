"""The nvcc of NVIDIA's wheel, made to give cubins that the stand-in can run.

The stand-in compiles a kernel again from its source file, which pycuda's SourceModule would delete.
So this compiles a copy that stays, and lists the folders of its includes beside it.
"""

import hashlib
import os
import sys
from importlib.resources import files
from pathlib import Path

from pytest_gpuinterop.base.files import write_atomically


def main(keep_in, *given):
    nvcc, arguments = str(files("nvidia.cu13") / "bin" / "nvcc"), list(given)
    if "--version" in arguments:
        print(f"for the stand-in in {keep_in}", flush=True)  # pycuda's cache goes by this text.
    elif "--cubin" in arguments:
        source = Path(arguments.pop())
        kept = Path(keep_in, f"{hashlib.sha256(source.read_bytes()).hexdigest()[:16]}.cu")
        write_atomically(kept, [source.read_text()])
        includes = [f"{each}\n" for each in arguments if each.startswith("-I")]
        write_atomically(kept.with_suffix(".includes"), includes)
        arguments += ["--generate-line-info", "-o", str(source.with_suffix(".cubin")), str(kept)]
    os.execv(nvcc, [nvcc, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
