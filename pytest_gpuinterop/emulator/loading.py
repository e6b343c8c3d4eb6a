"""The variables that put the Vulkan layer, and the wrapper around EGL, into a process."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from pytest_gpuinterop.base.atomic import write_atomically
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.emulator.build import SOURCES, shared_library

VULKAN_LAYER = "VK_LAYER_GPUINTEROP_emulator"

WRAPPED = "GPUINTEROP_WRAPPED"  # The real driver's library.
_FILES, _FOLDERS = "__EGL_VENDOR_LIBRARY_FILENAMES", "__EGL_VENDOR_LIBRARY_DIRS"
_USUAL_FOLDERS = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"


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
