"""Every case of a route. No driver is asked, so the matrix is the same on every machine."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.resource import Spec, whole_samples
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes.base import BaseRoute, Variant, shares
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.suite.pairing import Breadth, Pairs, pairs, pairs_written_by
from pytest_gpuinterop.suite.scenarios import scenario_cases
from pytest_gpuinterop.suite.sequences.cases import sequence_case, sequence_cases, steps_of
from pytest_gpuinterop.suite.sequences.cycles import cycle_cases
from pytest_gpuinterop.suite.variants import HUGE, ODD, PARTIAL, variants_of

# Between them these have every texel size, channel count and kind of value.
_FEW_FORMATS = ("r8", "rg16i", "rgba8", "rgba16f", "rgba32ui", "depth_component32f")
_COMMONEST_FORMAT = "rgba8"
_EXTRA_FORMATS = ("rg16i", "rgba8", "depth_component32f")
_LEAN_FORMATS = ("rgba8", "depth_component32f")  # With each method on every target of a lean route.
_SMOKE_FORMATS = ("r8", "rgba8", "rgba16f", "rgba32ui")
_SMOKE_TARGETS = ("2d", "renderbuffer", "buffer")
_MAIN_TARGETS = ("2d", "buffer")


def _breadth(level: str, fmt: Format, target: Target, variant: Variant | None) -> Breadth | None:
    """How many pairs of methods a level gives to a resource, if any."""
    if variant and not variant.fits(fmt):
        return None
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
    if variant.writes_by and level == "full":
        return Breadth.EACH_METHOD if few else None
    if variant.writes_by:
        return Breadth.BASIC if fmt.name in variant.formats else None
    if level == "full":
        return Breadth.EACH_METHOD if few else Breadth.BASIC
    if not (variant.every_format or fmt.name in (variant.formats or _FEW_FORMATS)):
        return None
    if fmt.name == _COMMONEST_FORMAT and (target.name == "2d" or variant.name == PARTIAL):
        return Breadth.EACH_METHOD
    return Breadth.BASIC


def _is_left_to_full(
    route: type[BaseRoute], fmt: Format, target: Target, variant: Variant | None
) -> bool:
    """Whether a lean route's default level does without a resource."""
    if variant is None:
        return target.name != "2d" and fmt.name not in _FEW_FORMATS
    if variant in route.variants:
        return False
    usual = variant.formats or _FEW_FORMATS
    return fmt.name != (_COMMONEST_FORMAT if _COMMONEST_FORMAT in usual else usual[0])


def _has_extras(level: str, fmt: Format, target: Target, variant: Variant | None) -> bool:
    """Whether a level gives the extra methods to a resource."""
    if level == "smoke" or fmt.legacy or (variant and variant.name != PARTIAL):
        return False
    main = target.name in _MAIN_TARGETS and fmt.name in _EXTRA_FORMATS
    other = fmt.name == _COMMONEST_FORMAT and target.is_image and not variant
    return level == "full" or main or other


class _Resource(NamedTuple):
    """What the cases that differ only in their methods have in common."""

    route: type[BaseRoute]
    format: Format
    target: Target
    variant: Variant | None

    def pairs(self, peer: Api, breadth: Breadth, level: str) -> Pairs:
        route, fmt, target, variant = self
        extras = _has_extras(level, fmt, target, variant)
        if variant is None:
            return pairs(route.home, peer, fmt, target, breadth, extras=extras)
        if variant.writes_by:
            return pairs_written_by(variant.writes_by, route.home, peer, fmt, target, breadth)
        role = route.owner if variant.writer == "owner" else variant.writer
        every = pairs(route.home, peer, fmt, target, breadth, variant.peer_method, extras)
        return {
            name: (writer, reader)
            for name, (writer, reader) in every.items()
            if (not role or writer.at_home == (role != "peer"))
            and (writer.method.partial or variant.name != PARTIAL)
        }

    def case(self, name: str, writer: End, reader: End) -> Case:
        route, fmt, target, variant = self
        peer = reader if writer.at_home else writer
        spec = _spec(fmt, target, variant, peer.api.prefix, peer.method.name)
        suffix = f"/{variant.name}" if variant else ""
        case_id = f"{route.name}/{fmt.name}/{target.name}/{name}{suffix}"
        return Case(case_id, route.name, fmt.name, target.name, spec, writer, reader)


@lru_cache(maxsize=16)
def _spec(fmt: Format, target: Target, variant: Variant | None, peer: str, method: str) -> Spec:
    shape: dict[str, Any] = {"size": target.size, "levels": target.levels, "level": target.level}
    if variant:
        shape |= {"variant": variant.name, **variant.changes}
    if shape.get("variant") != ODD:
        shape["size"] = whole_samples(fmt, shape["size"])
    return Spec(fmt, target, peer=peer, peer_method=method, **shape)


@lru_cache(maxsize=4)
def _peers_for(route: type[BaseRoute], fmt: Format, target: Target) -> list[Api]:
    return [peer for peer in route.peers if shares(route, peer, fmt, target)]


def _format_cases(route: type[BaseRoute], level: str) -> Iterator[Case]:
    lean = route.lean and level == "default"
    for fmt, target in product(ALL_FORMATS.values(), TARGETS.values()):
        if not (peers := _peers_for(route, fmt, target)):
            continue
        for variant in (None, *variants_of(route, target.name).values()):
            if lean and _is_left_to_full(route, fmt, target, variant):
                continue
            if breadth := _breadth(level, fmt, target, variant):
                thorough = _FEW_FORMATS if target.name in _MAIN_TARGETS else _LEAN_FORMATS
                if lean and route.targets[1:] and fmt.name not in thorough:
                    breadth = Breadth.BASIC
                resource = _Resource(route, fmt, target, variant)
                for peer in peers:
                    for name, ends in resource.pairs(peer, breadth, level).items():
                        yield resource.case(name, *ends)


@cache
def _scenarios(route: type[BaseRoute]) -> dict[str, Case]:
    return {case.id: case for case in (*scenario_cases(route), *cycle_cases(route))}


def cases(route: type[BaseRoute], level: str) -> list[Case]:
    """The route's cases, format by format, and then its scenarios."""
    scenarios = () if level == "smoke" else (*_scenarios(route).values(), *sequence_cases(route))
    return [*_format_cases(route, level), *scenarios]


def _format_case(
    route: type[BaseRoute], format_name: str, target_name: str, name: str, variant_name: str = ""
) -> Case | None:
    fmt, target = ALL_FORMATS.get(format_name), TARGETS.get(target_name)
    if not (fmt and target):
        return None
    variant = variants_of(route, target_name).get(variant_name)
    resource = _Resource(route, fmt, target, variant)
    if breadth := _breadth("full", fmt, target, variant):
        for peer in _peers_for(route, fmt, target):
            if ends := resource.pairs(peer, breadth, "full").get(name):
                return resource.case(name, *ends)
    return None


def find_case(route: type[BaseRoute], case_id: str) -> Case | None:
    """The case with this id, at whatever level it exists."""
    match case_id.split("/"):
        case [route.name, "scenario", name] if steps_of(route, name):
            return sequence_case(route, name)
        case [_, "scenario", _]:
            return _scenarios(route).get(case_id)
        case [_, *parts] if len(parts) in (3, 4):
            case = _format_case(route, *parts)
            return case if case and case.id == case_id else None
    return None
