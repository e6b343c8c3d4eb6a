"""As much of nvcc as pycuda's SourceModule needs, made of NVRTC.

The stand-in runs a kernel from its source file, which pycuda would delete. So this keeps a copy.
"""

import hashlib
import sys
from pathlib import Path

from pytest_gpuinterop.apis.cuda.compiler import compile_file
from pytest_gpuinterop.errors import BadInput


def main(keep_in, *arguments):
    if "--version" in arguments:
        print(f"the stand-in nvcc of {keep_in}")  # pycuda's cache goes by this.
        return
    given = next(Path(each) for each in arguments if each.endswith(".cu"))
    source = given.read_bytes()
    if "--preprocess" in arguments:
        sys.stdout.buffer.write(source)
        return
    kept = Path(keep_in, f"{hashlib.sha256(source).hexdigest()[:16]}.cu")
    if not kept.exists():
        kept.write_bytes(source)
    try:
        cubin = compile_file(kept, arguments[arguments.index("-arch") + 1])
    except BadInput as error:
        sys.exit(str(error))
    given.with_suffix(".cubin").write_bytes(cubin)


if __name__ == "__main__":
    main(*sys.argv[1:])
