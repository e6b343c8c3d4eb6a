"""Every case of a route: which writers meet which readers, and on what each level tries them.

No driver is asked, so the matrix is the same on every machine.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Flag, IntEnum, auto
from functools import cache, lru_cache, reduce
from itertools import product
from operator import or_
from typing import Any, NamedTuple, cast

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Spec, whole_samples
from pytest_gpuinterop.formats import ALL_FORMATS, LEGACY_FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes.base import BaseRoute, Variant, shares
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.suite.covering import covering
from pytest_gpuinterop.suite.scenarios import cost_cases, scenario_cases
from pytest_gpuinterop.suite.sequences.cases import (
    cycle_cases,
    sequence_case,
    sequence_cases,
    steps_of,
)
from pytest_gpuinterop.suite.variants import HUGE, ODD, PARTIAL, REUSED, variants_of


class Breadth(IntEnum):
    """How many pairs of methods a resource gets. Each includes the one before."""

    BASIC = 1  # The home's plainest method against the peer's first raw and first typed one.
    EACH_METHOD = 2  # Every method at least once, and typed against typed.
    EACH_PAIR = 3


_Methods = tuple[Method, ...]
_Meetings = Iterator[tuple[Method, Method]]
Pairs = dict[str, tuple[End, End]]  # Writers and readers, by their part of a case id.


def _firsts(methods: _Methods) -> list[Method]:
    """The first raw and the first typed method."""
    first = {method.typed: method for method in reversed(methods)}
    return [method for method in methods if method in first.values()]


def _ordinary(methods: _Methods) -> _Methods:
    return tuple(method for method in methods if not method.extra)


def _extra_meetings(ours: _Methods, theirs: _Methods) -> _Meetings:
    yield from product((our for our in ours if our.extra), _ordinary(theirs)[:1])
    yield from product(_ordinary(ours)[:1], (their for their in theirs if their.extra))


def _meetings(ours: _Methods, theirs: _Methods, breadth: Breadth, extras: bool) -> _Meetings:
    yield from _extra_meetings(ours, theirs) if extras else ()
    ours, theirs = _ordinary(ours), _ordinary(theirs)
    our_firsts, their_firsts = _firsts(ours), _firsts(theirs)
    for our, their in product(ours, theirs):
        if breadth is Breadth.BASIC:
            wanted = our is ours[0] and their in their_firsts
        else:
            plainest = our is ours[0] or their is theirs[0]
            wanted = plainest or (our in our_firsts and their in their_firsts)
        if wanted or breadth is Breadth.EACH_PAIR:
            yield our, their


class _Usable(NamedTuple):
    """Those of an API's methods that reach some resource."""

    api: Api
    writers: _Methods
    readers: _Methods


@lru_cache(maxsize=16)
def _usable(api: Api, fmt: Format, target: Target, only: str = "") -> _Usable:
    def is_wanted(method: Method) -> bool:
        return method.name == only if only else not (method.converts or method.on_request)

    writers, readers = (
        tuple(each for each in methods if is_wanted(each) and each.reaches(fmt, target))
        for methods in (api.writers, api.readers)
    )
    return _Usable(api, writers, readers)


def _named(home: Api, peer: Api, outward: _Meetings, inward: _Meetings) -> Pairs:
    """Each meeting has the home's method first."""
    ends = [(End(home, our, True), End(peer, their, False)) for our, their in outward]
    ends += [(End(peer, their, False), End(home, our, True)) for our, their in inward]
    return {f"{writer}-to-{reader}": (writer, reader) for writer, reader in ends}


@cache  # Most resources have the same methods.
def _pairs(home: _Usable, peer: _Usable, breadth: Breadth, extras: bool) -> Pairs:
    outward = _meetings(home.writers, peer.readers, breadth, extras)
    inward = _meetings(home.readers, peer.writers, breadth, extras)
    return _named(home.api, peer.api, outward, inward)


def pairs(
    home: Api,
    peer: Api,
    fmt: Format,
    target: Target,
    breadth: Breadth,
    peer_method: str = "",
    extras: bool = False,
) -> Pairs:
    """The pairs for one resource, in both directions."""
    usable = _usable(home, fmt, target), _usable(peer, fmt, target, peer_method)
    return _pairs(*usable, breadth, extras)


def pairs_written_by(
    wanted: Callable[[Method], bool],
    home: Api,
    peer: Api,
    fmt: Format,
    target: Target,
    breadth: Breadth,
) -> Pairs:
    """Each such writer of either side, against the other's plainest reader, or against each."""
    count = 1 if breadth is Breadth.BASIC else None
    ours, theirs = _usable(home, fmt, target), _usable(peer, fmt, target)
    outward = product(filter(wanted, ours.writers), _ordinary(theirs.readers)[:count])
    inward = product(_ordinary(ours.readers)[:count], filter(wanted, theirs.writers))
    return _named(home, peer, outward, inward)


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
    REUSED = auto()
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
_KEPT_STATE = _Row(True, _Is.REUSED, [_COMMONEST], _MAIN_TARGETS)
# Whether it gets the extra methods too.
_EXTRAS = {
    "smoke": [],
    "default": [
        _Row(True, _Is.PLAIN, ["rg16i", "rgba8", "depth_component32f"], _MAIN_TARGETS),
        _Row(True, _Is.PARTIAL, ["rg16i", "rgba8", "depth_component32f"], _MAIN_TARGETS),
        _Row(True, _Is.PLAIN, [_COMMONEST], _IMAGES),
        _Row(True, _Is.PLAIN, ["rgba32ui"], ["buffer"]),
        _KEPT_STATE,
    ],
    "full": [_NO_LEGACY, _Row(True, _Is.PLAIN), _Row(True, _Is.PARTIAL), _KEPT_STATE],
}


def _traits(route: type[BaseRoute], variant: Variant | None) -> _Is:
    if variant is None:
        return _Is.PLAIN if route.targets[1:] else _Is.PLAIN | _Is.ON_SOLE_TARGET
    facts = {
        _Is.HUGE: variant.name == HUGE,
        _Is.PARTIAL: variant.name == PARTIAL,
        _Is.REUSED: variant.name == REUSED,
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
        if variant.reads_by:
            ours, theirs = (_usable(it, fmt, target, variant.reads_by) for it in (route.home, peer))
            plain = (_ordinary(_usable(it, fmt, target).writers)[:2] for it in (route.home, peer))
            outward, inward = (
                product(next(plain), theirs.readers),
                product(ours.readers, next(plain)),
            )
            return _named(route.home, peer, outward, inward)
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


@cache
def _costs(route: type[BaseRoute], level: str) -> dict[str, Case]:
    return {case.id: case for case in cost_cases(route, level)}


def cases(route: type[BaseRoute], level: str) -> list[Case]:
    """The route's cases, format by format, and then its scenarios."""
    if level == "smoke":
        return [*_format_cases(route, level)]
    if level == "quick":
        return covering(cases(route, "default"), cases(route, "smoke"))
    scenarios = (
        *_scenarios(route).values(),
        *sequence_cases(route),
        *_costs(route, level).values(),
    )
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
        case [_, "scenario", name] if name.startswith("cost."):
            return _costs(route, "default").get(case_id) or _costs(route, "full").get(case_id)
        case [_, "scenario", _]:
            return _scenarios(route).get(case_id)
        case [_, *parts] if len(parts) in (3, 4):
            case = _format_case(route, *parts)
            return case if case and case.id == case_id else None
    return None
