"""What an id says of a format case: the ways in which it can differ from another."""

from enum import IntEnum
from functools import cache
from typing import Any

from pytest_gpuinterop.formats import TARGETS
from pytest_gpuinterop.suite.variants import FULL_CHAIN, common_variant


class Axis(IntEnum):
    """One way in which cases differ. Those from `VARIANT` on say how an object is used."""

    FORMAT = 0
    TARGET = 1
    LEVEL = 2
    SIZE = 3
    VARIANT = 4
    DIRECTION = 5
    HOME_METHOD = 6
    PEER_METHOD = 7


Traits = tuple[str, ...]  # One for each `Axis`.

ONLY_LEVEL, FIRST_LEVEL, LATER_LEVEL = "no mipmaps", "level 0 of several", "a level above 0"
EVERY_LEVEL = "a full mip chain"
USUAL_SIZE, NO_VARIANT = "odd", "none"
OUTWARD, INWARD = "from the home", "to the home"

_SIZES = {"pot": "power-of-two"}


@cache
def object_traits(target_name: str, variant_name: str) -> Traits:
    """From `TARGET` to `VARIANT`. The name of either may stand for a level or a size."""
    target, variant = TARGETS.get(target_name), common_variant(variant_name, target_name)
    changes: Any = variant.changes if variant and not variant.writes_by else {}
    levels, level = (target.levels, target.level) if target else (1, 0)
    levels, level = changes.get("levels", levels), changes.get("level", level)
    which = LATER_LEVEL if level else FIRST_LEVEL if levels > 1 else ONLY_LEVEL
    return (
        target_name.partition("-mip")[0],
        EVERY_LEVEL if variant_name == FULL_CHAIN else which,
        _SIZES.get(variant_name, variant_name) if "size" in changes else USUAL_SIZE,
        variant_name if variant_name and not changes else NO_VARIANT,
    )


@cache
def _method_traits(pair: str, home: str) -> Traits:
    writer, _, reader = pair.partition("-to-")
    outward = writer.partition(".")[0] == home
    return (OUTWARD, writer, reader) if outward else (INWARD, reader, writer)


def is_scenario(case_id: str) -> bool:
    return case_id.count("/") < 3


def apis_of(case_id: str) -> list[str]:
    """The prefixes of a format case's writer and reader."""
    return [end.partition(".")[0] for end in case_id.split("/")[3].split("-to-")]


def traits_of(case_id: str, home: str) -> Traits:
    _, fmt, target, pair, *variant = case_id.split("/", 4)
    return (fmt, *object_traits(target, "".join(variant)), *_method_traits(pair, home))
