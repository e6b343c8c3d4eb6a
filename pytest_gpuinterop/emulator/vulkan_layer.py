"""The emulator's Vulkan layer: semaphores for lavapipe, and the faults of a Vulkan driver."""

import json
import os
from collections.abc import Mapping

from pytest_gpuinterop.base.atomic import write_atomically
from pytest_gpuinterop.emulator.build import SOURCES, shared_library

VULKAN_LAYER = "VK_LAYER_GPUINTEROP_emulator"


def _with(environ: Mapping[str, str], name: str, item: str) -> dict[str, str]:
    others = filter(None, environ.get(name, "").split(os.pathsep))
    return {name: os.pathsep.join(dict.fromkeys([*others, item]))}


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
        layer |= {"api_version": "1.3.0", "implementation_version": "1", "description": __doc__}
        layer["device_extensions"] = [{"name": "VK_KHR_external_semaphore_fd", "spec_version": "1"}]
        write_atomically(manifest, [json.dumps({"file_format_version": "1.1.0", "layer": layer})])
    variables = _with(environ, "VK_ADD_LAYER_PATH", str(library.parent))
    return variables | (_with(environ, "VK_INSTANCE_LAYERS", VULKAN_LAYER) if everywhere else {})
