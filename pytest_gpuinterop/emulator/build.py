"""Compile C sources on first use, into the user's cache."""

import errno
import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from pytest_gpuinterop.base.errors import Unavailable

SOURCES = Path(__file__).parent
COMMON = SOURCES / "common"

_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O1", "-shared", "-fPIC", "-fvisibility=hidden")
# The library registers callbacks with X and with drivers, so it must never be unloaded.
_LINKING = ("-pthread", "-ldl", "-lm", "-Wl,-z,nodelete")
_INSTALL = (
    "Install a C compiler and the OpenCL, OpenGL and Vulkan headers (on Debian or Ubuntu: "
    "apt-get install gcc libc6-dev opencl-c-headers libgl-dev libvulkan-dev), "
    "or name a compiler in CC"
)


def shared_library(name: str, folder: Path, flags: Sequence[str] = ()) -> Path:
    """The library made from the C files of `folder` and of `COMMON`. Raises `Unavailable`."""
    if sys.platform != "linux":
        raise Unavailable("The emulator runs on Linux only", "Run without --gpu-emulate")
    files = sorted(COMMON.glob("*.[ch]")) + sorted(folder.glob("*.[ch]"))
    options = [*_FLAGS, *_LINKING, *flags]
    digest = hashlib.sha256(repr((platform.machine(), platform.libc_ver(), options)).encode())
    for file in files:
        digest.update(file.read_bytes())
    library = user_cache_path("pytest-gpuinterop") / digest.hexdigest()[:16] / name
    try:
        if not library.exists():
            library.parent.mkdir(parents=True, exist_ok=True)
            # Concurrent first uses each build their own copy, and a rename is atomic.
            with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
                built = Path(scratch, name)
                sources = [str(file) for file in files if file.suffix == ".c"]
                _compile([f"-I{COMMON}", *sources, *options, "-o", str(built)])
                built.replace(library)
    except OSError as error:
        raise Unavailable(
            f"The emulator cannot be written to {library.parent}: {error.strerror}",
            "Set XDG_CACHE_HOME to a folder that you can write to",
        ) from None
    return library


def _compile(arguments: list[str]) -> None:
    compiler = os.environ.get("CC", "").strip() or "cc"
    try:
        done = subprocess.run(
            [*shlex.split(compiler), *arguments], capture_output=True, text=True, errors="replace"
        )
    except (OSError, ValueError):
        reason = f"The emulator needs a C compiler, and {compiler!r} cannot be run"
        raise Unavailable(reason, _INSTALL) from None
    if done.returncode:
        if os.strerror(errno.ENOSPC) in done.stderr:
            raise Unavailable("The emulator did not compile: the disk is full", "Free some space")
        lines = done.stderr.splitlines() or [f"{compiler} ended with status {done.returncode}"]
        first = next((line.split("error: ", 1)[1] for line in lines if "error: " in line), lines[0])
        raise Unavailable(f"The emulator did not compile: {first}", _INSTALL)
