"""Build the stand-ins for Windows with MinGW: Win32 sharing, the OpenCL layer and CUDA's driver."""

import hashlib
import re
import subprocess
from pathlib import Path

from pytest_gpuinterop.emulator.build import COMMON, SOURCES
from pytest_gpuinterop.emulator.cuda.host_kernel import unit_of

HERE, CUDA = Path(__file__).parent, SOURCES / "cuda"
COMPILER = "x86_64-w64-mingw32-gcc"
HANDLES, LAYER, DRIVER = "gpuinterop_handles.dll", "gpuinterop_layer.dll", "nvcuda.dll"

_KERNELS = SOURCES.parent / "apis" / "cuda" / "kernels.cu"
_LAYER = SOURCES / "layer"
_COMMON = [COMMON / f"{name}.c" for name in ("exported", "fault", "fault_data", "gl_format")]
_PARTS = ("layer", "registry", "external_memory", "external_semaphores")
_ONLY_FOR_LINUX = ("gl", "host_kernel", "virtual")
_HEADERS_FOR_ANY_SYSTEM = ("CL", "vulkan", "vk_video", "elf.h")
_SHARED = [COMPILER, "-O1", "-shared", "-static", "-Wno-deprecated-declarations"]
# Its own folder, and further arguments: chiefly the sources that it has in common with Linux.
_LIBRARIES = {
    HANDLES: ("handles", ["-lopengl32", "-lcrypt32", "-ldbghelp"]),
    LAYER: ("layer", [f"-I{_LAYER}", "-included3d11.h", *(_LAYER / f"{it}.c" for it in _PARTS)]),
    DRIVER: (
        "cuda",
        [f"-I{CUDA}", *(it for it in CUDA.glob("*.c") if it.stem not in _ONLY_FOR_LINUX)],
    ),
}


def include_folder(rig):
    """Khronos's headers suit Windows too, but the folder that has them does not."""
    folder = rig / "include"
    folder.mkdir(exist_ok=True)
    for name in _HEADERS_FOR_ANY_SYSTEM:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(Path("/usr/include", name))
    (folder / "bits").mkdir(exist_ok=True)
    (folder / "bits" / "auxv.h").touch()  # elf.h asks for it, and we use nothing of it.
    return folder


def digest():
    found = (it for folder in (HERE, SOURCES) for it in sorted(folder.rglob("*")))
    files = [Path(__file__), _KERNELS, *(it for it in found if it.suffix in (".c", ".h", ".hpp"))]
    return hashlib.sha256(b"".join(it.read_bytes() for it in files)).hexdigest()


def build(rig, into):
    common = HERE / "common"
    options = ["-std=gnu11", "-D_GNU_SOURCE", "-D__USE_MINGW_ANSI_STDIO", "-includeposix.h"]
    options += [f"-I{it}" for it in (common, COMMON, include_folder(rig))]
    commands = [
        [
            *(*_SHARED, *options, f"-I{HERE / folder}", "-o", into / name),
            *(*(HERE / folder).glob("*.c"), *common.glob("*.c"), *_COMMON, *more, "-lpthread"),
        ]
        for name, (folder, more) in _LIBRARIES.items()
    ]
    for command in commands:
        subprocess.run(command, check=True)
    as_cpp = [*_SHARED, "-std=c++17", "-fno-exceptions", "-w", f"-I{CUDA}", "-x", "c++", "-"]
    for kernel in re.findall(r"__global__ void (\w+)", _KERNELS.read_text()):
        unit = unit_of(_KERNELS.read_bytes(), kernel)
        subprocess.run([*as_cpp, "-o", into / f"kernel_{kernel}.dll"], input=unit, check=True)
