"""Building the emulator's libraries on first use, and the variables that load them."""

import errno
import hashlib
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_gpuinterop.base.disks import cache_folder
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.base.files import write_atomically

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

LAYER, LIBCUDA = "libgpuinterop_layer.so", "libcuda.so.1"
VULKAN_LAYER = "VK_LAYER_GPUINTEROP_emulator"
WRAPPED = "GPUINTEROP_WRAPPED"  # The real driver's library.
_FILES, _FOLDERS = "__EGL_VENDOR_LIBRARY_FILENAMES", "__EGL_VENDOR_LIBRARY_DIRS"
_USUAL_FOLDERS = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"


def shared_library(name: str, folder: Path, flags: Sequence[str] = ()) -> Path:
    """The library made from the C files of `folder` and of `COMMON`. Raises `Unavailable`."""
    if sys.platform != "linux":
        raise Unavailable("The emulator runs on Linux only", "Run without --gpu-emulate")
    files = sorted(COMMON.glob("*.[ch]")) + sorted(folder.glob("*.[ch]"))
    options = [*_FLAGS, *_LINKING, *flags]
    digest = hashlib.sha256(repr((platform.machine(), platform.libc_ver(), options)).encode())
    for file in files:
        digest.update(file.read_bytes())
    library = cache_folder() / "pytest-gpuinterop" / digest.hexdigest()[:16] / name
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


def _with(environ: Mapping[str, str], name: str, item: str) -> dict[str, str]:
    others = filter(None, environ.get(name, "").split(os.pathsep))
    return {name: os.pathsep.join(dict.fromkeys([*others, item]))}


def opencl_layer() -> Path:
    return shared_library(LAYER, SOURCES / "layer")


def cuda_stand_in() -> Path:
    """A libcuda.so.1. It watches GL's calls through the OpenCL layer. Raises `Unavailable`."""
    paths = {
        "PYTHON": os.path.realpath(sys.executable),
        "HOST_KERNEL_SCRIPT": SOURCES / "cuda" / "host_kernel.py",
        "WATCHER": opencl_layer(),
    }
    defines = [f"-D{name}={json.dumps(str(it), ensure_ascii=False)}" for name, it in paths.items()]
    linking = [f"-Wl,-soname,{LIBCUDA}", "-Wl,-Bsymbolic"]
    return shared_library(LIBCUDA, SOURCES / "cuda", [*defines, *linking])


def vulkan_layer_environment(
    environ: Mapping[str, str], everywhere: bool = False
) -> dict[str, str]:
    """The variables that offer the layer, or put it in every instance. Raises `Unavailable`."""
    library = shared_library("libVkLayer_gpuinterop.so", SOURCES / "vulkan")
    manifest = library.with_name("layer.json")
    if not manifest.exists():
        layer: dict[str, object] = {
            "name": VULKAN_LAYER,
            "type": "GLOBAL",
            "library_path": str(library),
        }
        layer |= {"api_version": "1.3.0", "implementation_version": "1", "description": "Emulator"}
        layer["device_extensions"] = [{"name": "VK_KHR_external_semaphore_fd", "spec_version": "1"}]
        write_atomically(manifest, [json.dumps({"file_format_version": "1.1.0", "layer": layer})])
    variables = _with(environ, "VK_ADD_LAYER_PATH", str(library.parent))
    return variables | (_with(environ, "VK_INSTANCE_LAYERS", VULKAN_LAYER) if everywhere else {})


def _first_driver(environ: Mapping[str, str]) -> str:
    """The library that libglvnd would try first."""
    files = [Path(name) for name in environ.get(_FILES, "").split(":") if name]
    for folder in () if files else environ.get(_FOLDERS, _USUAL_FOLDERS).split(":"):
        files += sorted(Path(folder).glob("*.json"))
    try:
        return str(json.loads(files[0].read_bytes())["ICD"]["library_path"])
    except (OSError, LookupError, TypeError, ValueError):
        raise Unavailable(
            "This wraps an EGL driver of libglvnd, and none was found",
            f"Name the driver's JSON file in {_FILES}",
        ) from None


def wrapper_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that make the wrapper a process's only EGL driver. Raises `Unavailable`."""
    driver = environ.get(WRAPPED) or _first_driver(environ)
    name = "libEGL_gpuinterop.so"  # The other emulated drivers find it by this.
    library = shared_library(name, SOURCES / "wrapper", [f"-Wl,-soname,{name}"])
    listing = library.with_name("vendor.json")
    if not listing.exists():
        text = json.dumps({"file_format_version": "1.0.0", "ICD": {"library_path": str(library)}})
        write_atomically(listing, [text])
    return {_FILES: str(listing), WRAPPED: driver}


def is_wrapped(window: str) -> bool:
    """Whether a GL context of this process, of that window system, goes through the wrapper."""
    return window == "egl" and bool(os.environ.get(WRAPPED))
