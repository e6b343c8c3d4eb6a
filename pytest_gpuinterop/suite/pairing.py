"""Which writers meet which readers."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import product

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.side import Api, Method
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.suite.case import End


class Breadth(IntEnum):
    """Each includes the one before."""

    BASIC = 1  # GL's plainest method against the other API's first raw and first typed one.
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
    peer: Api, fmt: Format, target: Target, breadth: Breadth, peer_method: str = ""
) -> dict[str, tuple[End, End]]:
    """Writers and readers, in both directions, by their part of a case id."""

    def usable(methods: tuple[Method, ...], only: str = "") -> list[Method]:
        return [m for m in methods if only in ("", m.name) and m.applies(fmt, target)]

    from_gl = _meetings(usable(GL.writers), usable(peer.readers, peer_method), breadth)
    to_gl = _meetings(usable(GL.readers), usable(peer.writers, peer_method), breadth)
    ends = [(End(GL, our), End(peer, their)) for our, their in from_gl]
    ends += [(End(peer, their), End(GL, our)) for our, their in to_gl]
    return {f"{writer}-to-{reader}": (writer, reader) for writer, reader in ends}
