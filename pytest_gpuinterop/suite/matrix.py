"""Every case of a route. No driver is asked, so the matrix is the same on every machine."""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Flag, auto
from functools import cache, lru_cache, reduce
from itertools import product
from operator import or_
from typing import Any, NamedTuple, cast

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.resource import Spec, whole_samples
from pytest_gpuinterop.formats import ALL_FORMATS, LEGACY_FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes.base import BaseRoute, Variant, shares
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.suite.pairing import Breadth, Pairs, pairs, pairs_written_by
from pytest_gpuinterop.suite.scenarios import scenario_cases
from pytest_gpuinterop.suite.sequences.cases import sequence_case, sequence_cases, steps_of
from pytest_gpuinterop.suite.sequences.cycles import cycle_cases
from pytest_gpuinterop.suite.variants import HUGE, ODD, PARTIAL, variants_of

BASIC, EACH_METHOD, EACH_PAIR = Breadth

# Between them these have every texel size, channel count and kind of value.
_FEW = ("r8", "rg16i", "rgba8", "rgba16f", "rgba32ui", "depth_component32f")
_COMMONEST = "rgba8"
_MAIN_TARGETS = ("2d", "buffer")
_IMAGES = [name for name, target in TARGETS.items() if target.is_image]


class _Is(Flag):
    """What a row can ask of a resource, beside its format and its target."""

    ANY = 0
    PLAIN = auto()  # It has no variant.
    VARIANT = auto()
    HUGE = auto()
    PARTIAL = auto()
    BY_SOME_WRITERS = auto()  # Its variant has `writes_by`.
    BY_ONE_METHOD = auto()  # Its variant has `peer_method`.
    ROUTE_S_OWN = auto()  # Its variant is not one that every route gets.
    ON_SOLE_TARGET = auto()  # Its route has no other.


def _usual(variant: Variant) -> Sequence[str]:
    if variant.writes_by:
        return variant.formats
    return [*ALL_FORMATS] if variant.every_format else variant.formats or _FEW


def _commonest_if_usual(variant: Variant) -> Sequence[str]:
    return [name for name in _usual(variant) if name == _COMMONEST]


def _one_usual(variant: Variant) -> Sequence[str]:
    return _commonest_if_usual(variant) or _usual(variant)[:1]


class _Row(NamedTuple):
    """What some resources get. Of a table's rows, the first that fits counts."""

    gets: Any  # Nothing, if it is None or no row fits.
    traits: _Is
    formats: Collection[str] | Callable[[Variant], Sequence[str]] = ALL_FORMATS
    targets: Collection[str] = TARGETS


_NO_LEGACY = _Row(None, _Is.ANY, LEGACY_FORMATS)
_DEFAULT_VARIANTS = [
    _Row(None, _Is.HUGE),
    _Row(BASIC, _Is.BY_SOME_WRITERS, _commonest_if_usual),
    _Row(EACH_METHOD, _Is.VARIANT, _commonest_if_usual, ["2d"]),
    _Row(EACH_METHOD, _Is.PARTIAL, _commonest_if_usual),
]
# How many pairs of methods a resource gets. "lean" is the default level of a lean route.
_BREADTHS = {
    "smoke": [
        _Row(
            BASIC,
            _Is.PLAIN,
            ["r8", "rgba8", "rgba16f", "rgba32ui"],
            [*_MAIN_TARGETS, "renderbuffer"],
        ),
    ],
    "lean": [
        _NO_LEGACY,
        _Row(EACH_METHOD, _Is.PLAIN | _Is.ON_SOLE_TARGET, _FEW),
        _Row(EACH_METHOD, _Is.PLAIN | _Is.ON_SOLE_TARGET, targets=["2d"]),
        _Row(EACH_METHOD, _Is.PLAIN, _FEW, _MAIN_TARGETS),
        _Row(EACH_METHOD, _Is.PLAIN, ["rgba8", "depth_component32f"]),
        _Row(BASIC, _Is.PLAIN, _FEW),
        _Row(BASIC, _Is.PLAIN, targets=["2d"]),
        *_DEFAULT_VARIANTS,
        _Row(BASIC, _Is.ROUTE_S_OWN, _usual),
        _Row(BASIC, _Is.VARIANT, _one_usual),
    ],
    "default": [
        _NO_LEGACY,
        _Row(EACH_METHOD, _Is.PLAIN, _FEW),
        _Row(EACH_METHOD, _Is.PLAIN, targets=_MAIN_TARGETS),
        _Row(BASIC, _Is.PLAIN),
        *_DEFAULT_VARIANTS,
        _Row(BASIC, _Is.VARIANT, _usual),
    ],
    "full": [
        _Row(EACH_METHOD, _Is.PLAIN, LEGACY_FORMATS),
        _Row(EACH_METHOD, _Is.BY_ONE_METHOD, LEGACY_FORMATS),
        _NO_LEGACY,
        _Row(EACH_PAIR, _Is.PLAIN),
        _Row(EACH_METHOD, _Is.HUGE, _usual),
        _Row(None, _Is.HUGE),
        _Row(EACH_METHOD, _Is.VARIANT, _FEW),
        _Row(None, _Is.BY_SOME_WRITERS),
        _Row(BASIC, _Is.VARIANT),
    ],
}
# Whether it gets the extra methods too.
_EXTRAS = {
    "smoke": [],
    "default": [
        _Row(True, _Is.PLAIN, ["rg16i", "rgba8", "depth_component32f"], _MAIN_TARGETS),
        _Row(True, _Is.PARTIAL, ["rg16i", "rgba8", "depth_component32f"], _MAIN_TARGETS),
        _Row(True, _Is.PLAIN, [_COMMONEST], _IMAGES),
    ],
    "full": [_NO_LEGACY, _Row(True, _Is.PLAIN), _Row(True, _Is.PARTIAL)],
}


def _traits(route: type[BaseRoute], variant: Variant | None) -> _Is:
    if variant is None:
        return _Is.PLAIN if route.targets[1:] else _Is.PLAIN | _Is.ON_SOLE_TARGET
    facts = {
        _Is.HUGE: variant.name == HUGE,
        _Is.PARTIAL: variant.name == PARTIAL,
        _Is.BY_SOME_WRITERS: variant.writes_by,
        _Is.BY_ONE_METHOD: variant.peer_method,
        _Is.ROUTE_S_OWN: variant in route.variants,
    }
    return reduce(or_, (trait for trait, holds in facts.items() if holds), _Is.VARIANT)


@lru_cache(maxsize=256)
def _allowances(
    route: type[BaseRoute], level: str, target: Target, variant: Variant | None
) -> tuple[dict[str, Any], ...]:
    """By the name of a format: its breadth, and whether it gets the extra methods."""
    traits = _traits(route, variant)

    def by_format(rows: list[_Row]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for gets, needs, formats, targets in reversed(rows):
            if needs in traits and target.name in targets:
                names = formats(cast(Variant, variant)) if callable(formats) else formats
                found |= dict.fromkeys(names, gets)
        return found

    breadths = _BREADTHS["lean" if route.lean and level == "default" else level]
    return by_format(breadths), by_format(_EXTRAS[level])


class _Resource(NamedTuple):
    """What the cases that differ only in their methods have in common."""

    route: type[BaseRoute]
    format: Format
    target: Target
    variant: Variant | None

    def cases(self, level: str, only: str = "") -> Iterator[Case]:
        """Those of a level, or of them the one with that pair of methods."""
        route, fmt, target, variant = self
        breadths, extras = _allowances(route, level, target, variant)
        if (breadth := breadths.get(fmt.name)) and (variant is None or variant.fits(fmt)):
            for peer in _peers_for(route, fmt, target):
                found = self._pairs(peer, breadth, bool(extras.get(fmt.name)))
                for name in found.keys() & [only] if only else found:
                    yield self._case(name, *found[name])

    def _pairs(self, peer: Api, breadth: Breadth, extras: bool) -> Pairs:
        route, fmt, target, variant = self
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

    def _case(self, name: str, writer: End, reader: End) -> Case:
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
    for fmt, target in product(ALL_FORMATS.values(), TARGETS.values()):
        if _peers_for(route, fmt, target):
            for variant in (None, *variants_of(route, target.name).values()):
                yield from _Resource(route, fmt, target, variant).cases(level)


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
    return next(_Resource(route, fmt, target, variant).cases("full", name), None)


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
