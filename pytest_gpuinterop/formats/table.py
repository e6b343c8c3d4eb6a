"""The format table, and formats made from a Vulkan or DXGI name that it lacks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate

from pytest_gpuinterop.base.names import nearest
from pytest_gpuinterop.formats.format import Format, Kind, Packing, Plane

_KINDS = {
    "UNORM": Kind.UNORM,
    "SNORM": Kind.SNORM,
    "SRGB": Kind.SRGB,
    "UNORM_SRGB": Kind.SRGB,
    "UINT": Kind.UINT,
    "USCALED": Kind.UINT,
    "SINT": Kind.INT,
    "SSCALED": Kind.INT,
    "SFLOAT": Kind.FLOAT,
    "FLOAT": Kind.FLOAT,
}
_NAME = re.compile(rf"(?P<fields>(?:[RGBAX]\d+)+)_(?P<kind>{'|'.join(_KINDS)})(?P<word>_PACK\d+)?")


def derive_format(name: str) -> Format | None:
    """From a name without its prefix, if that is an uncompressed colour format with a codec.

    A scaled format gets an integer kind, although shaders see its numbers as floats.
    """
    match = _NAME.fullmatch(name)
    if not match:
        return None
    fields = re.findall(r"(\D)(\d+)", match["fields"].lower())
    if match["word"]:  # Vulkan names a packed word from its highest bits.
        fields.reverse()
    order, widths = "".join(letter for letter, _ in fields), [int(width) for _, width in fields]
    channels = "".join(channel for channel in "rgba" if channel in order)
    places = [order.index(channel) for channel in channels]
    kind, bits = _KINDS[match["kind"]], tuple(widths[place] for place in places)
    if set(widths) in ({8}, {16}, {32}):
        return Format(name, channels, kind, bits, gl=None, order="" if order == channels else order)
    *starts, word_bits = accumulate(widths, initial=0)
    if kind is Kind.FLOAT or word_bits not in (8, 16, 32):
        return None
    packing = Packing(word_bits, tuple(starts[place] for place in places))
    return Format(name, channels, kind, bits, packing, gl=None)


# fmt: off
_COMPONENT_TYPES = (
    # suffix    kind        bits OpenCL            CUDA              Vulkan    DXGI
    ("8",        Kind.UNORM, 8,  "UNORM_INT8",     "UNSIGNED_INT8",  "UNORM",  "UNORM"),
    ("8_snorm",  Kind.SNORM, 8,  "SNORM_INT8",     "SIGNED_INT8",    "SNORM",  "SNORM"),
    ("8i",       Kind.INT,   8,  "SIGNED_INT8",    "SIGNED_INT8",    "SINT",   "SINT"),
    ("8ui",      Kind.UINT,  8,  "UNSIGNED_INT8",  "UNSIGNED_INT8",  "UINT",   "UINT"),
    ("16",       Kind.UNORM, 16, "UNORM_INT16",    "UNSIGNED_INT16", "UNORM",  "UNORM"),
    ("16_snorm", Kind.SNORM, 16, "SNORM_INT16",    "SIGNED_INT16",   "SNORM",  "SNORM"),
    ("16i",      Kind.INT,   16, "SIGNED_INT16",   "SIGNED_INT16",   "SINT",   "SINT"),
    ("16ui",     Kind.UINT,  16, "UNSIGNED_INT16", "UNSIGNED_INT16", "UINT",   "UINT"),
    ("16f",      Kind.FLOAT, 16, "HALF_FLOAT",     "HALF",           "SFLOAT", "FLOAT"),
    ("32i",      Kind.INT,   32, "SIGNED_INT32",   "SIGNED_INT32",   "SINT",   "SINT"),
    ("32ui",     Kind.UINT,  32, "UNSIGNED_INT32", "UNSIGNED_INT32", "UINT",   "UINT"),
    ("32f",      Kind.FLOAT, 32, "FLOAT",          "FLOAT",          "SFLOAT", "FLOAT"),
)

_4444 = Packing(16, (12, 8, 4, 0))
_5551 = Packing(16, (11, 6, 1, 0))
_1010102 = Packing(32, (0, 10, 20, 30))

_IRREGULAR = (
    Format("srgb8", "rgb", Kind.SRGB, (8, 8, 8),
           cl=("sRGB", "UNORM_INT8"), cuda=("UNSIGNED_INT8", 4), vk="R8G8B8_SRGB"),
    Format("srgb8_alpha8", "rgba", Kind.SRGB, (8, 8, 8, 8),
           cl=("sRGBA", "UNORM_INT8"), cuda=("UNSIGNED_INT8", 4), vk="R8G8B8A8_SRGB",
           dxgi="R8G8B8A8_UNORM_SRGB", cl_required=True),
    Format("r3_g3_b2", "rgb", Kind.UNORM, (3, 3, 2), Packing(8, (5, 2, 0))),
    Format("rgb4", "rgb", Kind.UNORM, (4, 4, 4), _4444),
    Format("rgb5", "rgb", Kind.UNORM, (5, 5, 5), _5551, cl=("RGB", "UNORM_SHORT_555")),
    Format("rgb565", "rgb", Kind.UNORM, (5, 6, 5), Packing(16, (11, 5, 0)),
           cl=("RGB", "UNORM_SHORT_565"), vk="R5G6B5_UNORM_PACK16", dxgi="B5G6R5_UNORM"),
    Format("rgb10", "rgb", Kind.UNORM, (10, 10, 10), _1010102, cl=("RGB", "UNORM_INT_101010")),
    Format("rgb12", "rgb", Kind.UNORM, (12, 12, 12)),
    Format("rgba2", "rgba", Kind.UNORM, (2, 2, 2, 2)),
    Format("rgba4", "rgba", Kind.UNORM, (4, 4, 4, 4), _4444,
           vk="R4G4B4A4_UNORM_PACK16", dxgi="B4G4R4A4_UNORM"),
    Format("rgb5_a1", "rgba", Kind.UNORM, (5, 5, 5, 1), _5551,
           vk="R5G5B5A1_UNORM_PACK16", dxgi="B5G5R5A1_UNORM"),
    Format("rgb10_a2", "rgba", Kind.UNORM, (10, 10, 10, 2), _1010102,
           cl=("RGBA", "UNORM_INT_101010_2"), cuda=("UNORM_INT_101010_2", 4),
           vk="A2B10G10R10_UNORM_PACK32", dxgi="R10G10B10A2_UNORM"),
    Format("rgb10_a2ui", "rgba", Kind.UINT, (10, 10, 10, 2), _1010102,
           vk="A2B10G10R10_UINT_PACK32", dxgi="R10G10B10A2_UINT"),
    Format("rgba12", "rgba", Kind.UNORM, (12, 12, 12, 12)),
    Format("r11f_g11f_b10f", "rgb", Kind.UFLOAT, (11, 11, 10),
           Packing(32, (0, 11, 22)),
           vk="B10G11R11_UFLOAT_PACK32", dxgi="R11G11B10_FLOAT"),
    Format("rgb9_e5", "rgb", Kind.SHARED_EXPONENT, (9, 9, 9),
           Packing(32, (0, 9, 18)),
           vk="E5B9G9R9_UFLOAT_PACK32", dxgi="R9G9B9E5_SHAREDEXP"),
    Format("bgra8", "rgba", Kind.UNORM, (8, 8, 8, 8), order="bgra", gl=None,
           cl=("BGRA", "UNORM_INT8"), vk="B8G8R8A8_UNORM", dxgi="B8G8R8A8_UNORM"),
    Format("depth_component16", "d", Kind.UNORM, (16,),
           cl=("DEPTH", "UNORM_INT16"), cuda=("UNSIGNED_INT16", 1), vk="D16_UNORM",
           dxgi="D16_UNORM", cl_required=True),
    Format("depth_component24", "d", Kind.UNORM, (24,), Packing(32, (8,)),
           cl=("DEPTH", "UNORM_INT24"), vk="X8_D24_UNORM_PACK32", dxgi="R24_UNORM_X8_TYPELESS"),
    Format("depth_component32", "d", Kind.UNORM, (32,)),
    Format("depth_component32f", "d", Kind.FLOAT, (32,),
           cl=("DEPTH", "FLOAT"), cuda=("FLOAT", 1), vk="D32_SFLOAT", dxgi="D32_FLOAT",
           cl_required=True),
    Format("depth24_stencil8", "ds", Kind.UNORM, (24, 8), Packing(32, (8, 0)),
           cl=("DEPTH_STENCIL", "UNORM_INT24"), vk="D24_UNORM_S8_UINT", dxgi="D24_UNORM_S8_UINT",
           cl_required=True),
    Format("depth32f_stencil8", "ds", Kind.FLOAT, (32, 8),
           Packing(64, (0, 32)),
           cl=("DEPTH_STENCIL", "FLOAT"), vk="D32_SFLOAT_S8_UINT", dxgi="D32_FLOAT_S8X24_UINT",
           cl_required=True),
)
# fmt: on


def _regular() -> Iterator[Format]:
    for channels in ("r", "rg", "rgb", "rgba"):
        three = channels == "rgb"
        for suffix, kind, bits, cl_type, cuda_type, vk_type, dxgi_type in _COMPONENT_TYPES:
            layout = "".join(f"{channel.upper()}{bits}" for channel in channels)
            yield Format(
                channels + suffix,
                channels,
                kind,
                (bits,) * len(channels),
                cl=None if three else (channels.upper(), cl_type),
                cuda=(cuda_type, 4 if three else len(channels)),
                vk=f"{layout}_{vk_type}",
                dxgi=None if three and bits < 32 else f"{layout}_{dxgi_type}",
                cl_required=not three,
                cuda_required=not three and kind is not Kind.SNORM,
            )


def _legacy() -> Iterator[Format]:
    def row(name: str, channels: str, kind: Kind, bits: int, cuda_type: str) -> Format:
        count = len(channels)
        return Format(
            name,
            channels,
            kind,
            (bits,) * count,
            cuda=(cuda_type, count),
            cuda_required=True,
            legacy=True,
        )

    families = {"luminance": "l", "alpha": "a", "luminance_alpha": "la", "intensity": "i"}
    for name, channels in {"red": "r", "rg": "rg", "rgba": "rgba", **families}.items():
        yield row(name, channels, Kind.UNORM, 8, "UNSIGNED_INT8")
    extension = {Kind.UNORM: "", Kind.FLOAT: "_arb", Kind.INT: "_ext", Kind.UINT: "_ext"}
    for family, channels in families.items():
        for suffix, kind, bits, _, cuda_type, _, _ in _COMPONENT_TYPES:
            if kind is Kind.UNORM and channels == "la":
                yield row(f"luminance{bits}_alpha{bits}", channels, kind, bits, cuda_type)
            elif kind in extension:
                yield row(family + suffix + extension[kind], channels, kind, bits, cuda_type)
    yield Format("depth_component", "d", Kind.UNORM, (16,), legacy=True)


_FOURCCS = {
    "r8": "R8  ",
    "rg8": "GR88",
    "rgb8": "BG24",
    "rgba8": "AB24",
    "bgra8": "AR24",
    "r16": "R16 ",
    "rg16": "GR32",
    "rgba16": "AB48",
    "rgba16f": "AB4H",
    "rgb565": "RG16",
    "rgba4": "RA12",
    "rgb5_a1": "RA15",
    "rgb10_a2": "AB30",
}
FORMATS = {f.name: replace(f, drm=_FOURCCS.get(f.name)) for f in (*_regular(), *_IRREGULAR)}
LEGACY_FORMATS = {fmt.name: fmt for fmt in _legacy()}

# fmt: off
_2101010 = Packing(32, (20, 10, 0, 30))
_OTHER_ORDERS = (
    # Name, the row with the same channels, how they lie in memory, DRM and Vulkan. Vulkan has no
    # padding: there an application takes the format with alpha, and ignores that.
    ("bgrx8",    "rgb8",     "bgrx",                       "XR24", "B8G8R8A8_UNORM"),
    ("rgbx8",    "rgb8",     "rgbx",                       "XB24", "R8G8B8A8_UNORM"),
    ("argb8",    "rgba8",    "argb",                       "BA24", None),
    ("abgr8",    "rgba8",    "abgr",                       "RA24", None),
    ("xrgb8",    "rgb8",     "xrgb",                       "BX24", None),
    ("xbgr8",    "rgb8",     "xbgr",                       "RX24", None),
    ("bgr8",     "rgb8",     "bgr",                        "RG24", "B8G8R8_UNORM"),
    ("rgbx16f",  "rgb16f",   "rgbx",                       "XB4H", "R16G16B16A16_SFLOAT"),
    ("bgr565",   "rgb565",   Packing(16, (0, 5, 11)),      "BG16", "B5G6R5_UNORM_PACK16"),
    ("a1_rgb5",  "rgb5_a1",  Packing(16, (10, 5, 0, 15)),  "AR15", "A1R5G5B5_UNORM_PACK16"),
    ("argb4",    "rgba4",    Packing(16, (8, 4, 0, 12)),   "AR12", None),
    ("bgr10_a2", "rgb10_a2", _2101010,                     "AR30", "A2R10G10B10_UNORM_PACK32"),
    ("bgrx10",   "rgb10",    _2101010,                     "XR30", "A2R10G10B10_UNORM_PACK32"),
    ("rgbx10",   "rgb10",    _1010102,                     "XB30", "A2B10G10R10_UNORM_PACK32"),
)
_PLANAR = (
    # Name, bits, DRM, Vulkan, and each plane's format, subsampling and contents.
    ("nv12", 8, "NV12", "G8_B8R8_2PLANE_420_UNORM", ("r8", (1, 1), "y"), ("rg8", (2, 2), "uv")),
    ("p010", 10, "P010", "G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16",
     ("r16", (1, 1), "y"), ("rg16", (2, 2), "uv")),
    ("yuv420", 8, "YU12", "G8_B8_R8_3PLANE_420_UNORM",
     ("r8", (1, 1), "y"), ("r8", (2, 2), "u"), ("r8", (2, 2), "v")),
    ("yuyv", 8, "YUYV", "G8B8G8R8_422_UNORM", ("rgba8", (2, 1), "yuyv")),
)
_COMPRESSED = (
    # Name, a block's bytes and texels, OpenGL and Vulkan.
    ("bc1",        8,  (4, 4),   "RGBA_S3TC_DXT1_EXT",     "BC1_RGBA_UNORM"),
    ("bc3",        16, (4, 4),   "RGBA_S3TC_DXT5_EXT",     "BC3_UNORM"),
    ("bc4",        8,  (4, 4),   "RED_RGTC1",              "BC4_UNORM"),
    ("bc5",        16, (4, 4),   "RG_RGTC2",               "BC5_UNORM"),
    ("bc6h",       16, (4, 4),   "RGB_BPTC_SIGNED_FLOAT",  "BC6H_SFLOAT"),
    ("bc7",        16, (4, 4),   "RGBA_BPTC_UNORM",        "BC7_UNORM"),
    ("etc2_rgb8",  8,  (4, 4),   "RGB8_ETC2",              "ETC2_R8G8B8_UNORM"),
    ("etc2_rgba8", 16, (4, 4),   "RGBA8_ETC2_EAC",         "ETC2_R8G8B8A8_UNORM"),
    ("astc_4x4",   16, (4, 4),   "RGBA_ASTC_4x4_KHR",      "ASTC_4x4_UNORM"),
    ("astc_8x5",   16, (8, 5),   "RGBA_ASTC_8x5_KHR",      "ASTC_8x5_UNORM"),
    ("astc_12x12", 16, (12, 12), "RGBA_ASTC_12x12_KHR",    "ASTC_12x12_UNORM"),
)
# fmt: on


def _special() -> Iterator[Format]:
    for name, like, layout, drm, vk in _OTHER_ORDERS:
        row = FORMATS[like]
        packing, order = (None, layout) if isinstance(layout, str) else (layout, "")
        yield Format(
            name, row.channels, row.kind, row.bits, packing, gl=None, order=order, drm=drm, vk=vk
        )
    for name, bits, drm, vk, *rows in _PLANAR:
        planes = tuple(Plane(FORMATS[plane], *rest) for plane, *rest in rows)  # type: ignore[arg-type]
        names = {"gl": None, "drm": drm, "vk": vk, "dxgi": drm if len(planes) == 2 else None}
        yield Format(name, "yuv", Kind.UNORM, (bits,) * 3, planes=planes, **names)  # type: ignore[arg-type]
    for name, size, block, gl, vk in _COMPRESSED:
        words = size // 4
        names = {"gl": f"GL_COMPRESSED_{gl}", "vk": f"{vk}_BLOCK"}
        yield Format(name, "rgba"[:words], Kind.UINT, (32,) * words, block=block, **names)  # type: ignore[arg-type]


ALL_FORMATS = FORMATS | LEGACY_FORMATS | {fmt.name: fmt for fmt in _special()}
DRM_FORMATS = {fmt.drm: fmt for fmt in ALL_FORMATS.values() if fmt.drm}


def plain_name(name: str) -> str:
    """A format's name as the table has it, from any letter case, with or without `GL_`."""
    return name.lower().removeprefix("gl_")


def format_named(name: "str | Format") -> Format:
    """Look a format up by its name as a user may write it."""
    if isinstance(name, Format):
        return name
    key = plain_name(name)
    if key not in ALL_FORMATS:
        raise ValueError(f"unknown format {name!r}; the nearest is {nearest(key, ALL_FORMATS)!r}")
    return ALL_FORMATS[key]


def stored_as(fmt: Format, kind: Kind, bits: tuple[int, ...]) -> Format | None:
    """`fmt` with the precision that a driver really gave it, or None if no codec has that."""
    if (kind, bits) == (fmt.kind, fmt.bits):
        return fmt
    for other in ALL_FORMATS.values():
        if (other.channels, other.kind, other.bits) == (fmt.channels, kind, bits):
            return replace(fmt, kind=kind, bits=bits, packing=other.packing)
    return None


@cache
def in_usual_order(fmt: Format) -> Format:
    """The first row with the same codes. It has red first, and is not compressed."""
    codes = (fmt.channels, fmt.kind, fmt.bits)
    return next(row for row in FORMATS.values() if (row.channels, row.kind, row.bits) == codes)
