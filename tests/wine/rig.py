"""A Windows Python under Wine, with Direct3D 11, Vulkan, OpenGL, OpenCL and CUDA to share between.

`python -m tests.wine.rig ARGUMENTS` runs it, as in `python -m tests.wine.rig -m pytest --gpu`.
It is made on first use, in the user's cache, and always runs the checkout's code.
"""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import distribution, requires

from filelock import FileLock
from packaging.requirements import Requirement
from platformdirs import user_cache_path

from tests.rigs.tree import PROJECT, WINE
from tests.support import RESULTS, Run
from tests.wine import stand_ins

FOLDER = user_cache_path("pytest-gpuinterop-rigs") / "wine"
PYTHON = FOLDER / "python" / "python.exe"
PACKAGES = PYTHON.parent / "Lib" / "site-packages"
SYSTEM = FOLDER / "prefix" / "drive_c" / "windows" / "system32"
TOOLKIT = PACKAGES / "nvidia" / "cu13"  # CUDA's headers and NVRTC.
ROUTES = [f"{home}-{peer}" for home in ("d3d11", "vk") for peer in ("cl", "cuda", "gl", "vk")]

_VERSION = "3.11"
_WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}
_INTEL = PACKAGES / "Library" / "bin"  # Its OpenCL driver for CPUs.
_ADDED_TO_GL = "memory_object_win32 semaphore semaphore_win32 win32_keyed_mutex"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


_ENVIRONMENT = {
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEPATH": ";".join(map(windows_path, [_INTEL, TOOLKIT / "bin" / "x86_64"])),
    "COLUMNS": "200",
    "LANG": "C.UTF-8",
    "WINEDEBUG": "-all",
    # No Mono or Gecko prompts, and no debugger to hold a crashed process. numpy needs functions
    # that Wine's own C runtime lacks.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;"
    "d3d11,dxgi,opencl=n;ucrtbase=n,b",
    "DXVK_LOG_LEVEL": "none",
    "DXVK_STATE_CACHE": "disable",
    "MESA_EXTENSION_OVERRIDE": " ".join(f"+GL_EXT_{name}" for name in _ADDED_TO_GL.split()),
    "MESA_SHADER_CACHE_DIR": str(FOLDER / "shaders"),
    "PYTHONPYCACHEPREFIX": windows_path(FOLDER / "bytecode"),
    "GPUINTEROP_STAND_IN": "a library stands in for Win32 sharing",
}


def _in_wine(command, env=None, **options):
    """The wait keeps the display until Wine's own processes have gone."""
    script = 'wine "$@"; code=$?; wineserver -k; wineserver -w; exit $code'
    entry = [*WINE.entry(), "--bind", FOLDER, FOLDER]
    entry += ["--tmpfs", f"/run/user/{os.getuid()}"]  # So each run has a wineserver of its own.
    entry += ["xvfb-run", "-a", "sh", "-c", script, "sh"]
    # The machine's choice of drivers means nothing in the tree.
    inherited = {k: v for k, v in os.environ.items() if re.match("PATH$|HOME$|GPUINTEROP_", k)}
    # This Python starts only if all three streams are pipes.
    options = {
        "input": "",
        "capture_output": True,
        "encoding": "utf-8",
        "errors": "replace",
    } | options
    return subprocess.run([*entry, *command], env=inherited | _ENVIRONMENT | (env or {}), **options)


def _requirements():
    """This package's, and pytest's own for Windows: pip reads markers as the host would."""
    listed = [*map(Requirement, requires("pytest-gpuinterop"))]
    needed = [
        f"{it.name}{it.specifier}"
        for it in listed
        if not it.marker
        or any(it.marker.evaluate(_WINDOWS | {"extra": e}) for e in ("cuda", "vulkan"))
    ]
    return [*needed, "colorama", "intel-opencl-rt", "nvidia-cuda-runtime==13.*"]


def _install_python():
    create = ["micromamba", "create", "-y", "-q", "-p", PYTHON.parent, "--platform", "win-64"]
    environment = os.environ | {"CONDA_OVERRIDE_WIN": "10"}
    subprocess.run(
        [*create, "-c", "conda-forge", f"python={_VERSION}"], env=environment, check=True
    )


def _install_packages():
    install = [sys.executable, "-m", "pip", "install", "-q", "--upgrade", "--no-compile"]
    install += ["--platform", "win_amd64", "--python-version", _VERSION, "--only-binary", ":all:"]
    subprocess.run([*install, "--target", PACKAGES, *_requirements()], check=True)
    load = f"import ctypes; ctypes.CDLL('{stand_ins.HANDLES}')"
    (PACKAGES / "rig.pth").write_text(f"{windows_path(PROJECT)}\n{load}\n")
    installed, info = distribution("pytest-gpuinterop"), PACKAGES / "pytest_gpuinterop-0.dist-info"
    info.mkdir(exist_ok=True)
    for file in ("METADATA", "entry_points.txt"):
        (info / file).write_text(installed.read_text(file))


def _make_prefix():
    """Khronos's loader ignores its variables for an administrator, which Wine's user is."""
    for key, library in (
        ("Vendors", _INTEL / "intelocl64.dll"),
        ("Layers", SYSTEM / stand_ins.LAYER),
    ):
        value = ["/v", windows_path(library), "/t", "REG_DWORD", "/d", "0", "/f"]
        _in_wine(["reg", "add", rf"HKLM\SOFTWARE\Khronos\OpenCL\{key}", *value], check=True)
    for dll in ("d3d11.dll", "dxgi.dll"):
        shutil.copy(WINE.root / "usr/lib/dxvk/wine64" / f"{dll}.so", SYSTEM / dll)
    shutil.copy(_INTEL / "OpenCL.dll", SYSTEM / "opencl.dll")


@cache
def set_up():
    """Each step is taken again only when what it depends on has changed."""
    steps = [
        (_install_python, _VERSION),
        (_install_packages, f"{_requirements()} {PROJECT}"),
        (_make_prefix, str(WINE.root)),
        (lambda: stand_ins.build(FOLDER, SYSTEM), stand_ins.digest()),
    ]
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / "lock"):
        for number, (step, inputs) in enumerate(steps):
            stamp = FOLDER / f"step{number}.done"
            if not stamp.exists() or stamp.read_text() != inputs:
                step()
                stamp.write_text(inputs)


def run(*command, **options):
    """Run a Windows program. `options` are those of `subprocess.run`, and `env` only adds."""
    set_up()
    return _in_wine(command, **options)


def python(folder, *arguments, env=None):
    """What it wrote to stderr is in the output only if it failed."""
    done = run(PYTHON, *arguments, cwd=folder, env=env)
    return Run(folder, done.returncode, done.stdout + done.stderr * bool(done.returncode))


def run_gpu(folder, *options, env=None):
    gpu = ("--gpu", "-q", f"--gpu-results={RESULTS}")
    return python(folder, "-m", "pytest", *gpu, *options, env=env)


if __name__ == "__main__":
    done = run(PYTHON, *sys.argv[1:])
    print(done.stdout, end="")
    print(done.stderr, end="", file=sys.stderr)
    sys.exit(done.returncode)
