"""The variants that every route gets."""

from functools import cache

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.resource import COMMANDS, Access
from pytest_gpuinterop.formats import TARGETS
from pytest_gpuinterop.routes.base import BaseRoute, Variant, has_mutable_storage

PARTIAL = "partial"  # Only the middle is written, and the rest must stay.
PREFILLED = "prefilled"  # The owner writes before the resource is shared.
REUSED = "reused"  # Several rounds on one resource.
ODD = "odd"  # A planar format's size is left as it is, and ends in a part of a chroma sample.
FULL_CHAIN = "full-chain"  # Level 1, of levels that go down to one texel.
HUGE = "huge"  # Only at the full level, and only in its own formats.
BLOCKS, GRADIENT = "blocks", "gradient"  # Contents that compress.
CLEARS = "clears"  # To every mix of 0 and 1.
CLEARED = "cleared"  # To the commonest mixes, each with a small write on top.
COMPRESSIBLE = (BLOCKS, GRADIENT, CLEARS, CLEARED)


def _draws(method: Method) -> bool:
    return method.draws


def _clears(method: Method) -> bool:
    return method.constant and method.typed


def _full_chain(target: str) -> Variant:
    longest = max(TARGETS[target].size[axis] for axis in (0, 1))
    return Variant(FULL_CHAIN, (target,), {"levels": longest.bit_length(), "level": 1})


_EVERY_TARGET = tuple(TARGETS)
_ONE_LEVEL = tuple(name for name, target in TARGETS.items() if target.levels == 1)
_FLAT = ("2d", "renderbuffer")
_LARGE_FORMATS = ("r8", "rgba8", "rgba16f", "rgba32f")
# Some drivers leave an image of up to 512 x 512 texels uncompressed.
_COMPRESSED = {"size": (643, 419, 1)}
_COLOUR_AND_DEPTH = ("rgba8", "depth_component32f")

_COMMON = (
    Variant("1x1", (*_FLAT, "1d", "3d", "buffer"), {"size": (1, 1, 1)}),
    Variant("pot", _FLAT, {"size": (256, 128, 1)}),
    Variant("pot", ("2d-array", "3d"), {"size": (64, 16, 4)}),
    Variant("pot", ("buffer",), {"size": (4096, 1, 1)}),
    Variant("wide", ("2d",), {"size": (4099, 3, 1)}, every_format=True),
    Variant("tall", ("2d",), {"size": (3, 4099, 1)}),
    Variant("large", _FLAT[:1], {"size": (1031, 1021, 1)}, formats=_LARGE_FORMATS),
    Variant("large", ("3d",), {"size": (131, 67, 69)}, formats=("r8",)),
    Variant("large", ("buffer",), {"size": (1031 * 1021, 1, 1)}, formats=("r8",)),
    Variant(BLOCKS, ("2d",), {"size": (1031, 1021, 1)}, formats=("rgba8",), writes_by=_draws),
    Variant(BLOCKS, ("renderbuffer",), _COMPRESSED, formats=("rgba16f",), writes_by=_draws),
    Variant(GRADIENT, ("2d",), _COMPRESSED, formats=_COLOUR_AND_DEPTH, writes_by=_draws),
    Variant(CLEARS, _FLAT, _COMPRESSED, formats=("rgba8",), writes_by=_clears),
    Variant(CLEARS, ("2d-array",), formats=("rgba16f",), writes_by=_clears),
    Variant(CLEARED, ("2d",), _COMPRESSED, formats=_COLOUR_AND_DEPTH, writes_by=_clears),
    Variant(HUGE, ("2d",), {"size": (4096, 4096, 1)}, formats=("rgba32f",)),
    Variant("mip0", ("1d", "1d-array", "2d-array", "3d", "cube"), {"levels": 3}),
    Variant("mip1", ("1d", "1d-array", "2d-array", "3d", "cube"), {"levels": 3, "level": 1}),
    *(_full_chain(name) for name in ("1d-array", "2d-array", "3d", "cube")),
    Variant("mip2", ("2d",), {"levels": 3, "level": 2}),
    Variant(
        COMMANDS,
        ("buffer",),
        {"size": (67, 1, 1)},
        reads_by="indirect",
        formats=("rgba32ui",),
        fits=lambda fmt: fmt.name == "rgba32ui",
    ),
    Variant(PARTIAL, _EVERY_TARGET),
    Variant(PREFILLED, _ONE_LEVEL, writer="owner"),
    Variant(REUSED, ("2d",), every_format=True),
    Variant(REUSED, _EVERY_TARGET[1:]),
)
_MUTABLE = Variant(
    "mutable", tuple(name for name in TARGETS if name != "renderbuffer"), {"mutable": True}
)
_ACCESS = (
    Variant("read-only", _ONE_LEVEL, {"access": Access.READ_ONLY}, writer="home"),
    Variant("write-only", _ONE_LEVEL, {"access": Access.WRITE_ONLY}, writer="peer"),
)


def common_variant(name: str, target: str) -> Variant | None:
    return next((it for it in _COMMON if it.name == name and target in it.targets), None)


@cache
def variants_of(route: type[BaseRoute], target: str) -> dict[str, Variant]:
    left_out = {*route.without_variants, FULL_CHAIN if "mip1" in route.without_variants else ""}
    variants = [each for each in _COMMON if each.name not in left_out]
    if has_mutable_storage(route):
        variants.append(_MUTABLE)
    if route.access_flags:
        variants += _ACCESS
    return {v.name: v for v in (*variants, *route.variants) if target in v.targets}
