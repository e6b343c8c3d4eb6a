"""Every case of a route. No driver is asked, so the matrix is the same on every machine."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes.base import BaseRoute, Variant, shares
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.pairing import Breadth, pairs
from pytest_gpuinterop.suite.scenarios import scenario_cases
from pytest_gpuinterop.suite.variants import HUGE, PARTIAL, variants_of

# Between them these have every texel size, channel count and kind of value.
_FEW_FORMATS = ("r8", "rg16i", "rgba8", "rgba16f", "rgba32ui", "depth_component32f")
_COMMONEST_FORMAT = "rgba8"
_SMOKE_FORMATS = ("r8", "rgba8", "rgba16f", "rgba32ui")
_SMOKE_TARGETS = ("2d", "renderbuffer", "buffer")
_MAIN_TARGETS = ("2d", "buffer")


def _breadth(level: str, fmt: Format, target: Target, variant: Variant | None) -> Breadth | None:
    """How many pairs of methods a level gives to a resource, if any."""
    few = fmt.name in _FEW_FORMATS
    if fmt.legacy:
        wanted = level == "full" and (variant is None or bool(variant.peer_method))
        return Breadth.EACH_METHOD if wanted else None
    if level == "smoke":
        wanted = variant is None and fmt.name in _SMOKE_FORMATS and target.name in _SMOKE_TARGETS
        return Breadth.BASIC if wanted else None
    if variant is None:
        if level == "full":
            return Breadth.EACH_PAIR
        return Breadth.EACH_METHOD if few or target.name in _MAIN_TARGETS else Breadth.BASIC
    if variant.name == HUGE:
        return Breadth.EACH_METHOD if level == "full" and fmt.name in variant.formats else None
    if level == "full":
        return Breadth.EACH_METHOD if few else Breadth.BASIC
    if not (variant.every_format or fmt.name in (variant.formats or _FEW_FORMATS)):
        return None
    if fmt.name == _COMMONEST_FORMAT and (target.name == "2d" or variant.name == PARTIAL):
        return Breadth.EACH_METHOD
    return Breadth.BASIC


def _resource_cases(
    route: type[BaseRoute],
    peers: list[Api],
    level: str,
    fmt: Format,
    target: Target,
    variant: Variant | None,
) -> Iterator[Case]:
    breadth = _breadth(level, fmt, target, variant)
    if breadth is None:
        return
    shape: dict[str, Any] = {"size": target.size, "levels": target.levels, "level": target.level}
    suffix = only_method = ""
    writes_at_home: bool | None = None  # None where either side may write.
    if variant:
        shape |= {"variant": variant.name, **variant.changes}
        suffix, only_method = f"/{variant.name}", variant.peer_method
        if variant.writer:
            writes_at_home = (
                route.owner if variant.writer == "owner" else variant.writer
            ) != "peer"
    start = f"{route.name}/{fmt.name}/{target.name}/"
    for peer in peers:
        specs: dict[str, Spec] = {}
        for pair, (writer, reader) in pairs(
            route.home, peer, fmt, target, breadth, only_method
        ).items():
            if writes_at_home not in (None, writer.at_home):
                continue
            if suffix == f"/{PARTIAL}" and not writer.method.partial:
                continue
            method = (reader if writer.at_home else writer).method.name
            if method not in specs:
                specs[method] = Spec(fmt, target, peer=peer.prefix, peer_method=method, **shape)
            case_id = f"{start}{pair}{suffix}"
            yield Case(case_id, route.name, fmt.name, target.name, specs[method], writer, reader)


def _peers_for(route: type[BaseRoute], fmt: Format, target: Target) -> list[Api]:
    return [peer for peer in route.peers if shares(route, peer, fmt, target)]


def cases(route: type[BaseRoute], level: str) -> list[Case]:
    """The route's cases, format by format, and then its scenarios."""
    found = [
        case
        for fmt in ALL_FORMATS.values()
        for target in TARGETS.values()
        if (peers := _peers_for(route, fmt, target))
        for variant in (None, *variants_of(route, target.name).values())
        for case in _resource_cases(route, peers, level, fmt, target, variant)
    ]
    return found if level == "smoke" else [*found, *scenario_cases(route).values()]


@lru_cache(maxsize=32)
def _siblings(
    route: type[BaseRoute], format_name: str, target_name: str, name: str
) -> dict[str, Case]:
    fmt, target = ALL_FORMATS.get(format_name), TARGETS.get(target_name)
    if not (fmt and target and (peers := _peers_for(route, fmt, target))):
        return {}
    variant = variants_of(route, target_name).get(name)
    return {case.id: case for case in _resource_cases(route, peers, "full", fmt, target, variant)}


def find_case(route: type[BaseRoute], case_id: str) -> Case | None:
    """The case with this id, at whatever level it exists."""
    match case_id.split("/"):
        case [_, "scenario", _]:
            return scenario_cases(route).get(case_id)
        case [_, format_name, target_name, _, *variant] if len(variant) < 2:
            return _siblings(route, format_name, target_name, "".join(variant)).get(case_id)
    return None
