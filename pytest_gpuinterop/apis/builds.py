"""Which build of a driver has answered: its libraries, and the kernel's driver beneath it."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from glob import glob
from pathlib import Path

from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.base.libraries import holder_of, libraries

# Loaders load every installed driver, so being loaded is not enough. A row is what a driver says
# of itself or is called, and the starts of the names of its other files.
_FILES = {
    r"^opengl.*Mesa": r"lib(EGL|GLX)_mesa|\w+_dri\.so|libgallium|libgbm|dri_gbm",
    r"^opengl.*(libnvidia|libEGL_nvidia|NVIDIA \d)": r"lib(EGL|GLX)_nvidia|libnvidia-(egl|gl)core",
    r"^vulkan.*nvidia": r"libnvidia-(egl|gl)core",
    r"^(cuda|opencl.*nvidia)": r"libcuda\.so|nvcuda",
    r"libamdocl": r"libhsa-runtime|libamd_comgr",
    r"libigdrcl": r"libigc|libigdgmm",
    r"libpocl": r"libpocl",
    r"rusticl": r"pipe_\w+\.so|libgallium",
    r"ANGLE": r"lib(EGL|GLESv2)\.so",
    # These hide which Vulkan driver is behind them.
    r"zink|ANGLE|VkLayer": r"libvulkan_|libvk_swiftshader|amdvlk|libGLX_nvidia",
    r"^d3d11": r"(?<=FileRepository\\)|d3d11\.dll|d3d10warp",
}
_SYSTEM = Path("/")


@cache  # The fixtures open a driver for each test.
def with_libraries(driver: Driver, address: int = 0) -> Driver:
    """`address` lies in the driver's own library, which then comes first."""
    words = f"{driver.api} {driver.vendor} {driver.device} {driver.version} {holder_of(address)}"
    rows = (files for sign, files in _FILES.items() if re.search(sign, words, re.IGNORECASE))
    pattern = "|".join(rf"(^|[/\\])({files})" for files in rows)
    return replace(driver, libraries=libraries(pattern, address))


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def _open_files() -> set[str]:
    return {os.path.realpath(link) for link in glob(f"{_SYSTEM}/proc/self/fd/*")}


def open_gpus() -> dict[str, str]:
    """By its PCI address, each GPU whose device file is open, with its kernel driver's version."""
    names = {os.path.basename(path) for path in _open_files() if re.search("/dev/(dri|nv)", path)}
    devices = [_SYSTEM / "sys/class/drm" / name / "device" for name in names]
    modules = {it.resolve().name: (it / "driver").resolve().name for it in devices if it.exists()}
    for card in _SYSTEM.glob("proc/driver/nvidia/gpus/*/information"):
        minor = re.search(r"Device Minor:\s*(\d+)", _text(card))
        if minor and f"nvidia{minor[1]}" in names:
            modules[card.parent.name] = "nvidia"
    return {address: _version_of(modules[address]) for address in sorted(modules)}


def _version_of(module: str) -> str:
    """One that comes with the kernel has none of its own."""
    folder = _SYSTEM / "sys/module" / module
    version = _text(folder / "version") or f"of Linux {platform.release()}"
    source = _text(folder / "srcversion")
    return f"{module} {version}" + (f" (source {source})" if source else "")
