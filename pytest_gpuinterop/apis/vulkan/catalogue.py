"""What is known of Vulkan without a driver."""

from pytest_gpuinterop.apis.probe import (
    Catalogue,
    FormatList,
    Reference,
    without_blanks,
)

_IMAGE_FEATURES = {
    "s": ["sampled-image", "blit-src", "transfer-src", "transfer-dst"],
    "l": ["sampled-image-filter-linear"],
    "w": ["storage-image"],
    "a": ["storage-image-atomic"],
    "c": ["color-attachment", "blit-dst"],
    "b": ["color-attachment-blend"],
    "d": ["depth-stencil-attachment"],
}
_BUFFER_FEATURES = {
    "V": ["vertex-buffer"],
    "U": ["uniform-texel-buffer"],
    "W": ["storage-texel-buffer"],
    "A": ["storage-texel-buffer-atomic"],
}
# Format names, by the letters of the features above that they must have.
_REQUIRED = {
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


def vulkan_minimum() -> FormatList:
    """Vulkan 1.1, "Required Format Support", less what depends on a feature or offers a choice."""
    tables = {"optimal": _IMAGE_FEATURES, "buffer": _BUFFER_FEATURES}
    return {
        f"VK_FORMAT_{name}": without_blanks(
            (place, [feature for letter in letters for feature in table.get(letter, [])])
            for place, table in tables.items()
        )
        for letters, names in _REQUIRED.items()
        for name in names.split()
    }


CATALOGUE = Catalogue(
    format_prefix="VK_FORMAT_",
    references={"vulkan-1.1": Reference.specified("Vulkan 1.1", vulkan_minimum())},
)
