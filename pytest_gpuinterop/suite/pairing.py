"""Which writers meet which readers."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import product

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.suite.case import End


class Breadth(IntEnum):
    """How many pairs of methods a resource gets. Each includes the one before."""

    BASIC = 1  # The home's plainest method against the peer's first raw and first typed one.
    EACH_METHOD = 2  # Every method at least once, and typed against typed.
    EACH_PAIR = 3


def _firsts(methods: list[Method]) -> list[Method]:
    """The first raw and the first typed method."""
    first = {method.typed: method for method in reversed(methods)}
    return [method for method in methods if method in first.values()]


def _meetings(
    ours: list[Method], theirs: list[Method], breadth: Breadth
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


@lru_cache(maxsize=64)
def pairs(
    home: Api, peer: Api, fmt: Format, target: Target, breadth: Breadth, peer_method: str = ""
) -> dict[str, tuple[End, End]]:
    """Writers and readers, in both directions, by their part of a case id."""

    def usable(methods: tuple[Method, ...], only: str = "") -> list[Method]:
        return [m for m in methods if only in ("", m.name) and m.reaches(fmt, target)]

    outward = _meetings(usable(home.writers), usable(peer.readers, peer_method), breadth)
    inward = _meetings(usable(home.readers), usable(peer.writers, peer_method), breadth)
    ends = [(End(home, our, True), End(peer, their, False)) for our, their in outward]
    ends += [(End(peer, their, False), End(home, our, True)) for our, their in inward]
    return {f"{writer}-to-{reader}": (writer, reader) for writer, reader in ends}
