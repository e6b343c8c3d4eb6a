"""How a resource, and a part of one, is described to any API."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from pytest_gpuinterop.formats import Format, Target

GENERAL = "general"
# The variants that an API acts on.
OTHER_CALL = "other-call"  # It is shared by the extension's other function for such an object.
FEW_USES = "few-uses"  # It is made for what an application would ask, and not for every use.
COMMANDS = "commands"  # Each texel is a small indirect draw.


class Access(Enum):
    """What a route's peer says it will do with a shared resource."""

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
    mutable: bool = False  # Its storage could be specified anew, in an API that has both kinds.
    access: Access = Access.READ_WRITE
    client_storage: bool = False  # A buffer that can stay mapped, in such an API.
    variant: str = ""  # The last part of the case's id, such as "offset".
    peer: str = ""  # The prefix of the peer, for a route that has several.
    peer_method: str = ""  # The only method that the peer will use, if that is known.
    # For an API that allocates memory apart from the object:
    linear: bool = False  # Rows follow each other, and the driver chooses no tiling.
    offset: bool = False  # The object does not start where its memory does.
    dedicated: bool = False  # The memory is for this object alone, even if it need not be.
    padded: bool = True  # A buffer has spare room after its end.
    usage: int = 0  # Vulkan's flags, of an application's object. Otherwise it has every use.
    layout: str = GENERAL  # That in which an image is handed over: a key of `external.LAYOUTS`.
    # For a Direct3D resource that another API imports:
    handle: str = ""  # Its type in `apis.handles`. Empty is an NT handle.
    keyed_mutex: bool = True  # Where the importer has those.
    # For a dma-buf:
    pitch: str = ""  # "padded" far beyond the row, or "tight". Usually it is only aligned.
    disjoint: bool = False  # Each plane has a descriptor of its own.
    modifier: int | None = None  # None leaves it to the route.
    each_modifier: bool = False  # The case is run with every one that both sides list.
    encoding: str = ""  # How YUV stands for RGB, where it is read so: one of `yuv.ENCODINGS`.
    # For an API whose textures have settings of their own, made before they are shared:
    base_level: int = 0
    swizzled: bool = False  # Shaders get its channels in reverse order.

    @classmethod
    def default(cls, fmt: Format, target: Target) -> "Spec":
        return cls(fmt, target, whole_samples(fmt, target.size), target.levels, target.level)

    def box(self, level: int | None = None) -> Box:
        """The whole of a level, by default the shared one. A compressed one counts blocks."""
        level = self.level if level is None else level
        return _whole_level(*self.size, level, self.target.is_volume, self.format.block)

    def in_texels(self, box: Box) -> Box:
        """A box of blocks, cut where the level ends. Any other box is as it was."""
        if not self.format.is_compressed:
            return box
        (across, down), whole = (
            self.format.block,
            _whole_level(*self.size, box.level, False, (1, 1)),
        )
        x, y = box.x * across, box.y * down
        width = min(box.width * across, whole.width - x)
        return box._replace(x=x, y=y, width=width, height=min(box.height * down, whole.height - y))

    def plane(self, index: int) -> "Spec":
        """One plane of a planar resource, as a resource of its own."""
        plane, (width, height, depth) = self.format.planes[index], self.size
        size = (*_in_units(width, height, plane.subsampling), depth)
        return replace(self, format=plane.format, size=size)


def whole_samples(fmt: Format, size: tuple[int, int, int]) -> tuple[int, int, int]:
    """The size rounded up so that no plane has a part of a sample, which few APIs allow."""
    if not fmt.planes:
        return size
    unit = fmt.planes[-1].subsampling
    across, down = _in_units(*size[:2], unit)
    return across * unit[0], down * unit[1], size[2]


def _in_units(width: int, height: int, unit: tuple[int, int]) -> tuple[int, int]:
    return -(-width // unit[0]), -(-height // unit[1])


@lru_cache(maxsize=256)
def _whole_level(
    width: int, height: int, depth: int, level: int, depth_shrinks: bool, block: tuple[int, int]
) -> Box:
    across, down = _in_units(max(1, width >> level), max(1, height >> level), block)
    return Box(level, 0, 0, 0, across, down, max(1, depth >> level) if depth_shrinks else depth)
