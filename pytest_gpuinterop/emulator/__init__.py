"""Sharing for drivers that lack it, and the faults that can be imitated there.

It has three parts in C: an OpenCL loader layer (`layer/`), a Vulkan layer (`vulkan/`), and a
wrapper around the EGL driver (`wrapper/`).
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.emulator.build import SOURCES, shared_library, vulkan_layer_environment
from pytest_gpuinterop.emulator.misuse import LOG_VARIABLE

LAYER = "libgpuinterop_layer.so"


def emulation_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that add the layer to a process, after building it if need be.

    It watches for no misuse there, so that the suite's children always get the same driver.
    """
    layer = str(shared_library(LAYER, SOURCES / "layer"))
    others = environ.get("OPENCL_LAYERS", "").split(os.pathsep)
    layers = os.pathsep.join(dict.fromkeys([*filter(None, others), layer]))
    variables = {"OPENCL_LAYERS": layers, LOG_VARIABLE: ""}
    with suppress(Unavailable):  # Only vk-cl and vk-cuda need Vulkan's headers, and they say so.
        variables |= vulkan_layer_environment(environ)
    return variables
