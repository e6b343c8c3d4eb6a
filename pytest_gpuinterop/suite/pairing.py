"""Which writers meet which readers."""

from collections.abc import Iterator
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
Pairs = dict[str, tuple[End, End]]  # Writers and readers, by their part of a case id.


def _firsts(methods: _Methods) -> list[Method]:
    """The first raw and the first typed method."""
    first = {method.typed: method for method in reversed(methods)}
    return [method for method in methods if method in first.values()]


def _meetings(
    ours: _Methods, theirs: _Methods, breadth: Breadth
) -> Iterator[tuple[Method, Method]]:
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
    writers, readers = (
        tuple(each for each in methods if only in ("", each.name) and each.reaches(fmt, target))
        for methods in (api.writers, api.readers)
    )
    return _Usable(api, writers, readers)


@cache  # Most resources have the same methods.
def _pairs(home: _Usable, peer: _Usable, breadth: Breadth) -> Pairs:
    outward = _meetings(home.writers, peer.readers, breadth)
    inward = _meetings(home.readers, peer.writers, breadth)
    ends = [(End(home.api, our, True), End(peer.api, their, False)) for our, their in outward]
    ends += [(End(peer.api, their, False), End(home.api, our, True)) for our, their in inward]
    return {f"{writer}-to-{reader}": (writer, reader) for writer, reader in ends}


def pairs(
    home: Api, peer: Api, fmt: Format, target: Target, breadth: Breadth, peer_method: str = ""
) -> Pairs:
    """The pairs for one resource, in both directions."""
    return _pairs(_usable(home, fmt, target), _usable(peer, fmt, target, peer_method), breadth)
