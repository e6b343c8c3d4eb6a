"""Which release first had each case, for baselines that are too old to record their scope.

The list is frozen. A case that it lacks came after every such baseline.
"""

import lzma
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from pytest_gpuinterop.base.records import LEVELS, route_of

# A line of "RELEASE LEVEL ID" for each case that a release added, or moved to a lower level.
RECORD = Path(__file__).with_name("released_cases.txt.xz")
FIRST_RELEASE, _FIRST_WITH_SCOPES = "0.1.0", "0.6.0"


def in_order(release: str) -> tuple[int, ...]:
    """A key that sorts versions."""
    return tuple(map(int, re.findall(r"[0-9]{1,9}", release)[:3]))


def is_listed(release: str) -> bool:
    """Whether a baseline of that release depends on the list."""
    return in_order(release) < in_order(_FIRST_WITH_SCOPES)


def is_made_on_demand(case_id: str) -> bool:
    """Shrinking and exploring hand out such ids, which no release need have at any level."""
    return bool(re.search(r"/scenario/sequence\.(steps|walk)\.", case_id))


@cache
def arrivals() -> dict[str, list[tuple[str, str]]]:
    """By case id, each release and level at which it arrived, with the earliest first."""
    found = defaultdict(list)
    for line in lzma.decompress(RECORD.read_bytes()).decode().splitlines():
        release, level, case_id = line.split()
        found[case_id].append((release, level))
    return dict(found)


def _words(case_id: str) -> list[str]:
    """The format, target, methods and variant, or the scenario's name, without the route."""
    return re.split(r"/|\.|-to-", case_id)[1:]


@cache
def _first_release_of_routes() -> dict[str, str]:
    return {route_of(case_id): found[0][0] for case_id, found in reversed(arrivals().items())}


@cache
def _first_release_of_words() -> dict[str, str]:
    cases = reversed(arrivals().items())
    return {word: found[0][0] for case_id, found in cases for word in _words(case_id)}


def route_came_after(release: str, route: str) -> bool:
    """True for a user's own route too, which no release has."""
    first = _first_release_of_routes().get(route)
    return first is None or in_order(first) > in_order(release)


def case_came_after(release: str, case_id: str, level: str) -> bool:
    """Whether a run of that release at `level` could not have had the case."""
    if route_of(case_id) not in _first_release_of_routes():
        # A user's own route gains cases when we add a format, a variant or a scenario.
        firsts = (_first_release_of_words().get(word, release) for word in _words(case_id))
        return any(in_order(first) > in_order(release) for first in firsts)
    found = arrivals().get(case_id)
    if not found:
        return not is_made_on_demand(case_id)
    within = LEVELS[: LEVELS.index(level) + 1] if level in LEVELS else LEVELS
    first = next((each for each, at in found if at in within), found[0][0])
    return in_order(first) > in_order(release)


def level_in(release: str | None, case_id: str) -> str:
    """The lowest level at which that release had the case, or the lowest of all if none had it."""
    found = arrivals().get(case_id, [("", LEVELS[0])])
    until_then = [at for each, at in found if not release or in_order(each) <= in_order(release)]
    return until_then[-1] if until_then else found[0][1]
