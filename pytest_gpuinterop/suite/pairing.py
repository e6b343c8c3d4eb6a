"""Which writers meet which readers."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.suite.case import End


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
        return method.name == only if only else not method.converts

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
