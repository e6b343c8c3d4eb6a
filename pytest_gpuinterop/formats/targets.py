"""The kinds of GL object that can be shared, and which formats each can hold."""

from dataclasses import dataclass
from functools import cached_property

from pytest_gpuinterop.formats.format import Format, Kind

_AXES = {
    "GL_TEXTURE_1D": (0,),
    "GL_TEXTURE_BUFFER": (0,),
    "GL_TEXTURE_1D_ARRAY": (0, 2),
    "GL_TEXTURE_2D_ARRAY": (0, 1, 2),
    "GL_TEXTURE_3D": (0, 1, 2),
}


@dataclass(frozen=True)
class Target:
    """A kind of object. Layers, cube faces and 3D slices all count along the third axis."""

    name: str
    gl: str
    size: tuple[int, int, int]  # Of level 0. Odd and not square, where GL allows.
    levels: int = 1
    level: int = 0  # The one that is shared.
    samples: int = 1

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """Which of x, y and z GL's calls take for an image. Cube faces are not among them."""
        return _AXES.get(self.gl, (0, 1))

    @cached_property
    def is_buffer(self) -> bool:
        return self.gl == "GL_ARRAY_BUFFER"

    @cached_property
    def is_texture_buffer(self) -> bool:
        return self.gl == "GL_TEXTURE_BUFFER"

    @cached_property
    def is_renderbuffer(self) -> bool:
        return self.gl == "GL_RENDERBUFFER"

    @cached_property
    def is_image(self) -> bool:
        """Whether the driver chooses the layout, as it does for all but the two buffer targets."""
        return not (self.is_buffer or self.is_texture_buffer)

    def holds(self, fmt: Format) -> bool:
        """Whether GL defines such an object of this format."""
        if not self.is_image:
            if not fmt.is_plain or fmt.legacy or fmt.kind is Kind.SRGB:
                return False
            padded = fmt.channels == "rgb" and fmt.bits[0] < 32
            return self.is_buffer or not (padded or fmt.kind is Kind.SNORM)
        if self.is_renderbuffer or self.samples > 1:
            return fmt.kind is not Kind.SHARED_EXPONENT and fmt.channels[0] in "rd"
        return not (fmt.is_depth and self.gl == "GL_TEXTURE_3D")


TARGETS = {
    target.name: target
    for target in (
        Target("2d", "GL_TEXTURE_2D", (67, 35, 1)),
        Target("2d-mip0", "GL_TEXTURE_2D", (37, 21, 1), levels=3),
        Target("2d-mip1", "GL_TEXTURE_2D", (39, 23, 1), levels=3, level=1),
        Target("1d", "GL_TEXTURE_1D", (131, 1, 1)),
        Target("1d-array", "GL_TEXTURE_1D_ARRAY", (67, 1, 5)),
        Target("rectangle", "GL_TEXTURE_RECTANGLE", (67, 19, 1)),
        Target("2d-array", "GL_TEXTURE_2D_ARRAY", (35, 11, 3)),
        Target("3d", "GL_TEXTURE_3D", (19, 11, 5)),
        Target("cube", "GL_TEXTURE_CUBE_MAP", (13, 13, 6)),
        Target("2d-ms", "GL_TEXTURE_2D_MULTISAMPLE", (35, 19, 1), samples=4),
        Target("renderbuffer", "GL_RENDERBUFFER", (67, 35, 1)),
        Target("texture-buffer", "GL_TEXTURE_BUFFER", (1031, 1, 1)),
        Target("buffer", "GL_ARRAY_BUFFER", (1031, 1, 1)),
    )
}
