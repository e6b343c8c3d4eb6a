"""What one row of the format table holds."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property


class Kind(Enum):
    """How a stored code stands for a value."""

    UNORM = "unorm"
    SNORM = "snorm"
    SRGB = "srgb"
    UINT = "uint"
    INT = "int"
    FLOAT = "float"
    UFLOAT = "ufloat"
    SHARED_EXPONENT = "shared-exponent"


@dataclass(frozen=True)
class Packing:
    """Channels that share one word."""

    word_bits: int
    shifts: tuple[int, ...]  # Of each channel's lowest bit. A further one marks unused bits.


@dataclass(frozen=True)
class Plane:
    """One of the images that a planar format consists of."""

    format: "Format"
    subsampling: tuple[int, int] = (1, 1)  # How many texels across and down share one of its own.
    holds: str = ""  # For each of its channels, which of "yuv" that is.


@dataclass(frozen=True)
class Format:
    """What a texel holds and how it lies in memory, with the name that each API has for that.

    In a compressed format, `channels`, `kind` and `bits` describe one block as raw words.
    """

    name: str
    channels: str  # Letters from "rgba", "ds" (depth, stencil) or "lai" (luminance, intensity).
    kind: Kind
    bits: tuple[int, ...]
    packing: Packing | None = None
    cl: tuple[str, str] | None = None  # Channel order and type: ("RGBA", "UNORM_INT8").
    cuda: tuple[str, int] | None = None  # Array format and channel count: ("HALF", 4).
    vk: str | None = None
    dxgi: str | None = None
    cl_required: bool = False  # In the table of cl_khr_gl_sharing or cl_khr_gl_depth_images.
    cuda_required: bool = False  # Documented for cuGraphicsGLRegisterImage.
    legacy: bool = False  # Unsized, or only in OpenGL's compatibility profile.
    gl: str | None = ""  # Left empty, it becomes `name` as a constant: "GL_RGBA8".
    order: str = ""  # The channels as they lie in memory, if that differs. "x" is padding.
    planes: tuple[Plane, ...] = ()
    block: tuple[int, int] = (1, 1)  # The texels across and down that are stored as one.
    drm: str | None = None  # Its four characters in Linux's drm_fourcc.h: "AB24".

    def __post_init__(self) -> None:
        if self.gl == "":
            object.__setattr__(self, "gl", f"GL_{self.name.upper()}")

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def is_compressed(self) -> bool:
        return self.block != (1, 1)

    @cached_property
    def has_separate_texels(self) -> bool:
        """Whether each texel lies by itself in one place, and not in planes or in a block."""
        return not (self.planes or self.is_compressed)

    @cached_property
    def has_padding(self) -> bool:
        """Whether unused bits lie where a like format has alpha."""
        fields = len(self.packing.shifts) if self.packing else len(self.order)
        return self.channels == "rgb" and fields == 4

    @cached_property
    def is_depth(self) -> bool:
        return self.channels[0] == "d"

    @cached_property
    def has_stencil(self) -> bool:
        return self.channels == "ds"

    @cached_property
    def is_integer(self) -> bool:
        return self.kind in (Kind.UINT, Kind.INT)

    @cached_property
    def is_normalised(self) -> bool:
        return self.kind in (Kind.UNORM, Kind.SNORM, Kind.SRGB)

    @cached_property
    def is_plain(self) -> bool:
        """Whether a texel is a row of ordinary 8-, 16- or 32-bit colour components."""
        whole_bytes = self.packing is None and self.bits[0] in (8, 16, 32)
        return whole_bytes and self.has_separate_texels and not self.is_depth

    @cached_property
    def is_plain_rgb(self) -> bool:
        """Whether it is one of those that drivers often pad to four channels."""
        return self.is_plain and self.channels == "rgb"

    @cached_property
    def typed_channels(self) -> int:
        """How many channels typed access reaches: all but stencil."""
        return 1 if self.is_depth else len(self.channels)
