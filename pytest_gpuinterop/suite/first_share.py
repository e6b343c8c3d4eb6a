"""Whether an open route can share anything, so that one that cannot says so once."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Refused, Unavailable, Unsupported
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS
from pytest_gpuinterop.routes.base import BaseRoute, shares
from pytest_gpuinterop.routes.refusals import PLAINEST


def _plainest_first(route: type[BaseRoute]) -> Iterator[Spec]:
    formats = dict.fromkeys([PLAINEST.format, *ALL_FORMATS.values()])
    for fmt, target, peer in product(formats, TARGETS.values(), route.peers):
        if shares(route, peer, fmt, target):
            yield replace(Spec.default(fmt, target), peer=peer.prefix)


def why_nothing_is_shared(route: BaseRoute) -> Unavailable | None:
    """None as soon as one object is. A refusal of something required is the driver's fault."""
    obstacles: list[tuple[Spec, Refused | Unsupported]] = []
    for spec in _plainest_first(type(route)):
        if not (obstacle := route.obstacle_to(spec)):
            return None
        obstacles.append((spec, obstacle))
    if not obstacles:
        return None
    spec, obstacle = max(obstacles, key=lambda each: isinstance(each[1], Refused))
    reason = f"it opens, and shares nothing: for {spec.format} {spec.target}, {obstacle}"
    if isinstance(obstacle, Refused):
        return Unavailable(reason, "Report this to the driver's vendor", Cause.REFUSED)
    return Unavailable(reason, route.remedy)
