"""The kinds of object that can be shared."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property


class Shape(Enum):
    """How an object's texels are addressed."""

    BUFFER = "buffer"  # Bytes. Only whoever reads them gives them a format.
    TEXEL_BUFFER = "texel-buffer"  # A buffer that shaders see as one row of texels.
    LINE = "1d"
    PLANE = "2d"
    VOLUME = "3d"
    CUBE = "cube"


@dataclass(frozen=True, eq=False)
class Target:
    """A kind of object. Layers, cube faces and 3D slices all count along the third axis."""

    name: str
    shape: Shape
    size: tuple[int, int, int]  # Of level 0. Odd and not square, where the shape allows.
    levels: int = 1
    level: int = 0  # The one that is shared.
    samples: int = 1
    arrayed: bool = False
    one_level: bool = False  # It cannot have mip levels, although its shape could.
    is_renderbuffer: bool = False  # It can be rendered to, and no shader can read it.
    gl: str | None = None  # OpenGL's name, which the shape alone does not always tell.

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, ...]:
        """Targets are told apart by identity, in another process too."""
        return _row, (self.name,)

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """Which of x, y and z can have any length. A cube's faces are always six."""
        own = {Shape.PLANE: (0, 1), Shape.CUBE: (0, 1), Shape.VOLUME: (0, 1, 2)}
        return own.get(self.shape, (0,)) + ((2,) if self.arrayed else ())

    @cached_property
    def is_buffer(self) -> bool:
        return self.shape is Shape.BUFFER

    @cached_property
    def is_texture_buffer(self) -> bool:
        return self.shape is Shape.TEXEL_BUFFER

    @cached_property
    def is_image(self) -> bool:
        """Whether the driver chooses the layout, as it does for all but the two buffer shapes."""
        return not (self.is_buffer or self.is_texture_buffer)

    @cached_property
    def is_volume(self) -> bool:
        return self.shape is Shape.VOLUME

    @cached_property
    def is_cube(self) -> bool:
        return self.shape is Shape.CUBE


# fmt: off
_ROWS = (
    Target("2d", Shape.PLANE, (67, 35, 1), gl="GL_TEXTURE_2D"),
    Target("2d-mip0", Shape.PLANE, (37, 21, 1), levels=3, gl="GL_TEXTURE_2D"),
    Target("2d-mip1", Shape.PLANE, (39, 23, 1), levels=3, level=1, gl="GL_TEXTURE_2D"),
    Target("1d", Shape.LINE, (131, 1, 1), gl="GL_TEXTURE_1D"),
    Target("1d-array", Shape.LINE, (67, 1, 5), arrayed=True, gl="GL_TEXTURE_1D_ARRAY"),
    Target("rectangle", Shape.PLANE, (67, 19, 1), one_level=True, gl="GL_TEXTURE_RECTANGLE"),
    Target("2d-array", Shape.PLANE, (35, 11, 3), arrayed=True, gl="GL_TEXTURE_2D_ARRAY"),
    Target("3d", Shape.VOLUME, (19, 11, 5), gl="GL_TEXTURE_3D"),
    Target("cube", Shape.CUBE, (13, 13, 6), gl="GL_TEXTURE_CUBE_MAP"),
    Target("2d-ms", Shape.PLANE, (35, 19, 1), samples=4, one_level=True,
           gl="GL_TEXTURE_2D_MULTISAMPLE"),
    Target("renderbuffer", Shape.PLANE, (67, 35, 1), one_level=True, is_renderbuffer=True,
           gl="GL_RENDERBUFFER"),
    Target("texture-buffer", Shape.TEXEL_BUFFER, (1031, 1, 1), gl="GL_TEXTURE_BUFFER"),
    Target("buffer", Shape.BUFFER, (1031, 1, 1), gl="GL_ARRAY_BUFFER"),
)
# fmt: on
TARGETS = {target.name: target for target in _ROWS}


def _row(name: str) -> Target:
    return TARGETS[name]
