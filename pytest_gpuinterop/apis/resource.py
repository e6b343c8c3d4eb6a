"""How a resource, and a part of one, is described to any API."""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from pytest_gpuinterop.formats import Format, Target


class Access(Enum):
    """What the API that is not GL says it will do with a shared resource."""

    READ_WRITE = "read-write"
    READ_ONLY = "read-only"
    WRITE_ONLY = "write-only"


class Box(NamedTuple):
    """A block of texels in one level. `z` counts layers, cube faces or 3D slices."""

    level: int
    x: int
    y: int
    z: int
    width: int
    height: int
    depth: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of its data, without the channel axis."""
        return self.depth, self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice, slice]:
        """Where it lies in an array of the whole level."""
        return (
            slice(self.z, self.z + self.depth),
            slice(self.y, self.y + self.height),
            slice(self.x, self.x + self.width),
        )


@dataclass(frozen=True)
class Spec:
    """Everything that is needed to make a resource."""

    format: Format
    target: Target
    size: tuple[int, int, int]  # Width, height and depth of level 0. A buffer is one row of texels.
    levels: int = 1
    level: int = 0  # The shared one, with all its layers or faces.
    mutable: bool = False  # glTexImage or glBufferData, instead of immutable storage.
    access: Access = Access.READ_WRITE
    variant: str = ""  # For the variants that a route adds, such as "offset".
    peer: str = ""  # The prefix of the other API, for a route that has several.
    peer_method: str = ""  # The only method that the other API will use, if that is known.

    @classmethod
    def default(cls, fmt: Format, target: Target) -> "Spec":
        return cls(fmt, target, target.size, target.levels, target.level)

    def box(self, level: int | None = None) -> Box:
        """The whole of a level, by default the shared one."""
        level = self.level if level is None else level
        return _whole_level(*self.size, level, self.target.gl == "GL_TEXTURE_3D")


@lru_cache(maxsize=256)
def _whole_level(width: int, height: int, depth: int, level: int, depth_shrinks: bool) -> Box:
    if depth_shrinks:
        depth = max(1, depth >> level)
    return Box(level, 0, 0, 0, max(1, width >> level), max(1, height >> level), depth)
