"""Lists that ship with the package, for `--against` and `--from`."""

from pytest_gpuinterop.capabilities import minimums
from pytest_gpuinterop.capabilities.listing import Device, Entry
from pytest_gpuinterop.capabilities.minimums import CL_INTEGERS, Minimum, opencl_names

OWN_MINIMUM = "minimum"  # Each device is held to the specification that it says it implements.

# What clGetSupportedImageFormats gave on two vendors' drivers, from observations published in
# 2010. Each gave one list for every access flag, and for 2D and 3D.
_REAL = ("UNORM_INT8", "UNORM_INT16", "HALF_FLOAT", "FLOAT")
_NVIDIA_2010 = (
    *opencl_names(["R", "A", "RG", "RA", "RGBA"], [*_REAL, "SNORM_INT16", *CL_INTEGERS]),
    *opencl_names(["BGRA", "ARGB"], ["UNORM_INT8", "SIGNED_INT8", "UNSIGNED_INT8"]),
    *opencl_names(["INTENSITY", "LUMINANCE"], [*_REAL, "SNORM_INT16"]),
)
_AMD_2010 = (
    *opencl_names(["RGBA"], [*_REAL, *CL_INTEGERS]),
    *opencl_names(["BGRA"], ["UNORM_INT8"]),
)


def _device(api: str, vendor: str, name: str, version: str, formats: Minimum) -> Device:
    entries = [Entry(each, claims) for each, claims in formats.items()]
    return Device(api, vendor, name, version, formats=entries)


def _observed(vendor: str, names: tuple[str, ...]) -> Device:
    claims = {place: ["read-only", "write-only", "read-write"] for place in ("2d", "3d")}
    version = "observations published in 2010"
    return _device("opencl", vendor, f"{vendor} in 2010", version, dict.fromkeys(names, claims))


def _specified(api: str, name: str, formats: Minimum) -> Device:
    return _device(api, "Khronos", f"the minimum of {name}", "specification", formats)


REFERENCES = {
    "opencl-1.2": _specified("opencl", "OpenCL 1.2", minimums.opencl_minimum((1, 2))),
    "opencl-2.0": _specified("opencl", "OpenCL 2.0", minimums.opencl_minimum((2, 0))),
    "opencl-3.0": _specified("opencl", "OpenCL 3.0", minimums.opencl_minimum((3, 0))),
    "cl-gl-sharing": _specified("opencl", "cl_khr_gl_sharing", minimums.gl_sharing_minimum()),
    "opengl-3.3": _specified("opengl", "OpenGL 3.3", minimums.opengl_minimum((3, 3))),
    "opengl-4.2": _specified("opengl", "OpenGL 4.2", minimums.opengl_minimum((4, 2))),
    "vulkan-1.1": _specified("vulkan", "Vulkan 1.1", minimums.vulkan_minimum()),
    "nvidia-2010": _observed("NVIDIA", _NVIDIA_2010),
    "amd-2010": _observed("AMD", _AMD_2010),
}
