"""What in a stack of drivers is software, or stands in for something else.

These only label a result. They never change a verdict.
"""

import os
import re

from pytest_gpuinterop.apis.windows import is_wine

# GL has no query for this, and a driver that is layered on a CPU device may call itself a GPU.
_SOFTWARE = re.compile(
    r"llvmpipe|softpipe|swrast|\bswr\b|lavapipe|swiftshader|software|basic render|gdi generic", re.I
)
_DRM_SHIM = "drm-shim stands in for the GPU, so no data moves"


def is_software_name(device: str) -> bool:
    return bool(_SOFTWARE.search(device))


def has_no_gpu_behind() -> bool:
    """Whether a GPU's real driver runs on Mesa's imitation of the kernel."""
    return "drm_shim" in os.environ.get("LD_PRELOAD", "")


def stand_ins() -> list[str]:
    """A clause for each thing in this process that is not what it claims to be."""
    found = [_DRM_SHIM] if has_no_gpu_behind() else []
    if os.environ.get("MESA_GL_VERSION_OVERRIDE"):
        found.append("MESA_GL_VERSION_OVERRIDE stands in for OpenGL's own version")
    if is_wine():
        found.append("Wine stands in for Windows")
    if declared := os.environ.get("GPUINTEROP_STAND_IN"):
        found.append(declared)
    return found
