"""The environment variables that choose drivers or change what they do."""

import os
import re
from collections.abc import Iterable, Mapping

from pytest_gpuinterop.apis.registry import declared

# Those of drivers that serve several APIs. Each `Api` declares its own.
_STEERS_DRIVERS = re.compile(
    r"(MESA|GALLIUM|LP|LVP|ZINK|DRI|__NV|RADV|ACO|AMD|ROCR|HSA|INTEL|ANV|NVK|TU|PAN|GPUINTEROP)_\w+"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|(WAYLAND_)?DISPLAY"
)
_SECRET = re.compile("TOKEN|SECRET|PASSWORD|KEY|CREDENTIAL")  # Results files get passed around.


def steering_variables(added: Mapping[str, str], more_starts: Iterable[str] = ()) -> dict[str, str]:
    """`more_starts` are the `variables` of APIs that this process has not imported."""
    starts = (*declared("variables"), *more_starts)
    return {
        name: value
        for name, value in sorted({**os.environ, **added}.items())
        if (_STEERS_DRIVERS.fullmatch(name) or name.startswith(starts)) and not _SECRET.search(name)
    }
