"""What is known of OpenCL without a driver."""

from collections.abc import Collection, Iterable
from importlib import import_module
from itertools import product

from pytest_gpuinterop.apis.opencl import image_format_name
from pytest_gpuinterop.apis.probe import Catalogue, FormatList, Reference
from pytest_gpuinterop.formats import FORMATS

IMAGE_TYPES = ("1d", "1d-buffer", "1d-array", "2d", "2d-array", "3d")
_INTEGERS = tuple(f"{sign}_INT{bits}" for sign in ("SIGNED", "UNSIGNED") for bits in (8, 16, 32))
_READ_AND_WRITE = ("UNORM_INT8", *_INTEGERS, "HALF_FLOAT", "FLOAT")
_BASIC = (*_READ_AND_WRITE, "UNORM_INT16")


def _names(orders: Iterable[str], types: Iterable[str]) -> list[str]:
    return [image_format_name(*pair) for pair in product(orders, types)]


# What clGetSupportedImageFormats gave on two vendors' drivers, from observations published in
# 2010. Each gave one list for every access flag, and for 2D and 3D.
_REAL = ("UNORM_INT8", "UNORM_INT16", "HALF_FLOAT", "FLOAT")
_NVIDIA_2010 = (
    *_names(["R", "A", "RG", "RA", "RGBA"], [*_REAL, "SNORM_INT16", *_INTEGERS]),
    *_names(["BGRA", "ARGB"], ["UNORM_INT8", "SIGNED_INT8", "UNSIGNED_INT8"]),
    *_names(["INTENSITY", "LUMINANCE"], [*_REAL, "SNORM_INT16"]),
)
_AMD_2010 = (
    *_names(["RGBA"], [*_REAL, *_INTEGERS]),
    *_names(["BGRA"], ["UNORM_INT8"]),
)


def opencl_minimum(version: tuple[int, int], features: Collection[str] = ()) -> FormatList:
    """OpenCL API, "Minimum List of Supported Image Formats", for a full profile with images.

    `features` holds extensions, and "read-write" if one kernel can do both to an image.
    """
    second = version[0] == 2  # OpenCL 3.0 made optional again what 2.0 had added.
    places = IMAGE_TYPES if version >= (1, 2) else ("2d", "3d")
    writes_3d = second or "cl_khr_3d_image_writes" in features
    writable = [place for place in places if place != "3d" or writes_3d]
    minimum: FormatList = {}

    def require(names: list[str], where: Iterable[str], *accesses: str) -> None:
        for name, place, access in product(names, where, accesses):
            if access == "read-only" or place in writable:
                minimum.setdefault(name, {}).setdefault(place, []).append(access)

    colour = _names(["RGBA"], _BASIC)
    if second:
        colour = _names(["R", "RG", "RGBA"], [*_BASIC, "SNORM_INT8", "SNORM_INT16"])
        srgb_places = [place for place in places if place != "1d-buffer"]
        require([image_format_name("sRGBA", "UNORM_INT8")], srgb_places, "read-only")
    require([*colour, image_format_name("BGRA", "UNORM_INT8")], places, "read-only", "write-only")
    if second or "cl_khr_depth_images" in features:
        depth = _names(["DEPTH"], ["UNORM_INT16", "FLOAT"])
        require(depth, ["2d", "2d-array"], "read-only", "write-only")
    if second or "read-write" in features:
        require(_names(["R", "RGBA"], _READ_AND_WRITE), places, "kernel-read-write")
    return minimum


def _sharing_minimum() -> FormatList:
    """The colour formats in cl_khr_gl_sharing's table, as ordinary 2D images."""
    pairs = (fmt.cl for fmt in FORMATS.values() if fmt.cl_required and not fmt.is_depth)
    return {image_format_name(*pair): {"2d": ["read-only"]} for pair in pairs if pair}


def _observed(vendor: str, names: tuple[str, ...]) -> Reference:
    claims = {place: ["read-only", "write-only", "read-write"] for place in ("2d", "3d")}
    version = "observations published in 2010"
    return Reference(vendor, f"{vendor} in 2010", version, dict.fromkeys(names, claims))


def inspect_pyopencl() -> str:
    if import_module("pyopencl").have_gl():
        return "Built with GL"
    return "Built without GL, as the wheels are. cl-gl does not need that"


CATALOGUE = Catalogue(
    format_prefix="CL_",
    build_checks={"pyopencl": inspect_pyopencl},
    references={
        "opencl-1.2": Reference.specified("OpenCL 1.2", opencl_minimum((1, 2))),
        "opencl-2.0": Reference.specified("OpenCL 2.0", opencl_minimum((2, 0))),
        "opencl-3.0": Reference.specified("OpenCL 3.0", opencl_minimum((3, 0))),
        "cl-gl-sharing": Reference.specified("cl_khr_gl_sharing", _sharing_minimum()),
        "nvidia-2010": _observed("NVIDIA", _NVIDIA_2010),
        "amd-2010": _observed("AMD", _AMD_2010),
    },
    must_share=lambda fmt: fmt.cl_required,
)
