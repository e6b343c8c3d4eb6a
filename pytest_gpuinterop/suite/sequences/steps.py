"""One step of a sequence, how it is spelt in a case's id, and the kinds of object that it makes."""

from functools import cache
from typing import NamedTuple

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes.base import BaseRoute, has_mutable_storage, shares

OBJECTS = ("a", "b", "c")
USUAL_KIND, MUTABLE_KIND = "2d", "mutable"

_KINDS = {
    # A format, a target, and whether it can be given new storage.
    USUAL_KIND: ("rgba8", "2d", False),
    "buffer": ("r32ui", "buffer", False),
    "renderbuffer": ("rgba8", "renderbuffer", True),
    MUTABLE_KIND: ("rgba8", "2d", True),
    "mutable-buffer": ("r32ui", "buffer", True),
    "float": ("rgba32f", "2d", False),
    **{name: ("rgba8", name, False) for name in ("2d-mip0", "2d-mip1", "2d-array", "3d", "cube")},
}


class Step(NamedTuple):
    """An operation on an object. `how` is a kind, a peer, a sync or a method; empty is plainest."""

    operation: str
    object: str = ""
    how: str = ""

    def __str__(self) -> str:
        return "_".join(filter(None, self))


@cache
def kinds_of(route: type[BaseRoute]) -> dict[str, Spec]:
    kinds = {}
    for name, (format_name, target_name, mutable) in _KINDS.items():
        fmt, target = FORMATS[format_name], TARGETS[target_name]
        if shares(route, route.peers[0], fmt, target) and mutable <= has_mutable_storage(route):
            kinds[name] = Spec(fmt, target, target.size, target.levels, target.level, mutable)
    return kinds
