"""The formats that each specification requires, by each API's own names."""

from collections.abc import Collection, Iterable
from itertools import product

from pytest_gpuinterop.capabilities.crossmap import cuda_name, names_of, opencl_name
from pytest_gpuinterop.capabilities.listing import Claims, without_blanks
from pytest_gpuinterop.formats import FORMATS, Kind

Minimum = dict[str, Claims]

CL_IMAGE_TYPES = ("1d", "1d-buffer", "1d-array", "2d", "2d-array", "3d")
CL_INTEGERS = tuple(f"{sign}_INT{bits}" for sign in ("SIGNED", "UNSIGNED") for bits in (8, 16, 32))
_CL_READ_AND_WRITE = ("UNORM_INT8", *CL_INTEGERS, "HALF_FLOAT", "FLOAT")
_CL_BASIC = (*_CL_READ_AND_WRITE, "UNORM_INT16")


def opencl_names(orders: Iterable[str], types: Iterable[str]) -> list[str]:
    return [opencl_name(*pair) for pair in product(orders, types)]


def opencl_minimum(version: tuple[int, int], features: Collection[str] = ()) -> Minimum:
    """OpenCL API, "Minimum List of Supported Image Formats", for a full profile with images.

    `features` holds extensions, and "read-write" if one kernel can do both to an image.
    """
    second = version[0] == 2  # OpenCL 3.0 made optional again what 2.0 had added.
    places = CL_IMAGE_TYPES if version >= (1, 2) else ("2d", "3d")
    writes_3d = second or "cl_khr_3d_image_writes" in features
    writable = [place for place in places if place != "3d" or writes_3d]
    minimum: Minimum = {}

    def require(names: list[str], where: Iterable[str], *accesses: str) -> None:
        for name, place, access in product(names, where, accesses):
            if access == "read-only" or place in writable:
                minimum.setdefault(name, {}).setdefault(place, []).append(access)

    colour = opencl_names(["RGBA"], _CL_BASIC)
    if second:
        colour = opencl_names(["R", "RG", "RGBA"], [*_CL_BASIC, "SNORM_INT8", "SNORM_INT16"])
        srgb_places = [place for place in places if place != "1d-buffer"]
        require([opencl_name("sRGBA", "UNORM_INT8")], srgb_places, "read-only")
    require([*colour, opencl_name("BGRA", "UNORM_INT8")], places, "read-only", "write-only")
    if second or "cl_khr_depth_images" in features:
        depth = opencl_names(["DEPTH"], ["UNORM_INT16", "FLOAT"])
        require(depth, ["2d", "2d-array"], "read-only", "write-only")
    if second or "read-write" in features:
        require(opencl_names(["R", "RGBA"], _CL_READ_AND_WRITE), places, "kernel-read-write")
    return minimum


def opengl_minimum(version: tuple[int, int]) -> Minimum:
    """OpenGL, "Required Texture Formats" and "Required Renderbuffer Formats"."""
    optional = {"r3_g3_b2", "rgb4", "rgb5", "rgb10", "rgb12", "rgba2", "rgba12"}
    optional |= {"depth_component32"}
    if version < (4, 2):
        optional |= {"rgba4", "rgb5_a1", "rgb565"}
    minimum: Minimum = {}
    for fmt in FORMATS.values():
        if fmt.gl and fmt.name not in optional:
            three = fmt.channels == "rgb" and fmt.name not in ("r11f_g11f_b10f", "rgb565")
            minimum[fmt.gl] = {"2d": ["supported"]}
            if not three and fmt.kind is not Kind.SNORM:
                minimum[fmt.gl]["renderbuffer"] = ["supported", "render"]
    return minimum


def cuda_minimum() -> Minimum:
    """The array formats that cuArrayCreate has documented since before CUDA 3."""
    types = (*CL_INTEGERS, "HALF", "FLOAT")  # The two APIs spell integers alike.
    return {cuda_name(*pair): {"2d": ["array"]} for pair in product(types, (1, 2, 4))}


_VK_IMAGE_FEATURES = {
    "s": ["sampled-image", "blit-src", "transfer-src", "transfer-dst"],
    "l": ["sampled-image-filter-linear"],
    "w": ["storage-image"],
    "a": ["storage-image-atomic"],
    "c": ["color-attachment", "blit-dst"],
    "b": ["color-attachment-blend"],
    "d": ["depth-stencil-attachment"],
}
_VK_BUFFER_FEATURES = {
    "V": ["vertex-buffer"],
    "U": ["uniform-texel-buffer"],
    "W": ["storage-texel-buffer"],
    "A": ["storage-texel-buffer-atomic"],
}
_VK_REQUIRED = {
    "s": "D32_SFLOAT",
    "sd": "D16_UNORM",
    "sl": "B4G4R4A4_UNORM_PACK16 E5B9G9R9_UFLOAT_PACK32",
    "slU": "B10G11R11_UFLOAT_PACK32",
    "slVU": "R8_SNORM R8G8_SNORM",
    "slVUW": "A8B8G8R8_SNORM_PACK32",
    "slwVUW": "R8G8B8A8_SNORM",
    "slcb": "R5G6B5_UNORM_PACK16 A1R5G5B5_UNORM_PACK16 R8G8B8A8_SRGB B8G8R8A8_SRGB "
    "A8B8G8R8_SRGB_PACK32",
    "slcbVU": "R8_UNORM R8G8_UNORM B8G8R8A8_UNORM A2B10G10R10_UNORM_PACK32 R16_SFLOAT "
    "R16G16_SFLOAT",
    "slcbVUW": "A8B8G8R8_UNORM_PACK32",
    "slwcbVUW": "R8G8B8A8_UNORM R16G16B16A16_SFLOAT",
    "scU": "A2B10G10R10_UINT_PACK32",
    "scVU": "R8_UINT R8_SINT R8G8_UINT R8G8_SINT R16_UINT R16_SINT R16G16_UINT R16G16_SINT",
    "scVUW": "A8B8G8R8_UINT_PACK32 A8B8G8R8_SINT_PACK32",
    "swcVUW": "R8G8B8A8_UINT R8G8B8A8_SINT R16G16B16A16_UINT R16G16B16A16_SINT R32_SFLOAT "
    "R32G32_UINT R32G32_SINT R32G32_SFLOAT R32G32B32A32_UINT R32G32B32A32_SINT "
    "R32G32B32A32_SFLOAT",
    "swacVUWA": "R32_UINT R32_SINT",
    "V": "R16_UNORM R16_SNORM R16G16_UNORM R16G16_SNORM R16G16B16A16_UNORM R16G16B16A16_SNORM "
    "R32G32B32_UINT R32G32B32_SINT R32G32B32_SFLOAT",
}


def vulkan_minimum() -> Minimum:
    """Vulkan 1.1, "Required Format Support", less what depends on a feature or offers a choice."""
    tables = {"optimal": _VK_IMAGE_FEATURES, "buffer": _VK_BUFFER_FEATURES}
    return {
        f"VK_FORMAT_{name}": without_blanks(
            (place, [feature for letter in letters for feature in table.get(letter, [])])
            for place, table in tables.items()
        )
        for letters, names in _VK_REQUIRED.items()
        for name in names.split()
    }


def gl_sharing_minimum() -> Minimum:
    """The colour formats in cl_khr_gl_sharing's table, as ordinary 2D images."""
    rows = (fmt for fmt in FORMATS.values() if fmt.cl_required and not fmt.is_depth)
    return {names_of(fmt)["opencl"]: {"2d": ["read-only"]} for fmt in rows}
