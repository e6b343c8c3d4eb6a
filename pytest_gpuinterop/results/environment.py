"""The environment variables that choose drivers or change what they do."""

import os
import re
from collections.abc import Mapping

_STEERS_DRIVERS = re.compile(
    r"(MESA|LIBGL|GALLIUM|LP|LVP|ZINK|DRI|EGL|__EGL|__GL|__GLX|__NV|__VK|VK|OCL|OPENCL|POCL|RUSTICL"
    r"|CUDA|RADV|ACO|AMD|ROCR|HSA|INTEL|ANV|NVK|TU|PAN|PYOPENCL|PYOPENGL|GPUINTEROP)_\w+"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|(WAYLAND_)?DISPLAY"
)
_SECRET = re.compile("TOKEN|SECRET|PASSWORD|KEY|CREDENTIAL")  # Results files get passed around.


def steering_variables(added: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in sorted({**os.environ, **added}.items())
        if _STEERS_DRIVERS.fullmatch(name) and not _SECRET.search(name)
    }
