"""Names that people type and read: matching them, the nearest to a slip, and a few of many."""

import fnmatch
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from pytest_gpuinterop.base.errors import BadInput

_MOST_LISTED = 16
MOST_NAMES = 6  # In a list for a person to read.
LONGEST_NAME = 200  # Characters. The rest of a longer one is not looked at.


def nearest(name: str, known: Collection[str]) -> str:
    """The likeliest of `known`. Case ids are compared part by part, which is quick among many."""
    candidates = [each.split("/") for each in known]
    for depth, part in enumerate(name[:LONGEST_NAME].split("/")):
        deeper = [each for each in candidates if len(each) > depth]
        if not deeper:
            break
        [best] = get_close_matches(part, {each[depth] for each in deeper}, 1, cutoff=0)
        candidates = [each for each in deeper if each[depth] == best]
    shortest = min(candidates, key=len)
    return "/".join(shortest)


def some_names(names: Iterable[str]) -> str:
    """The first few different names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - MOST_NAMES
    return ", ".join(distinct[:MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matching(flag: str, patterns: Iterable[str], known: Collection[str]) -> list[str]:
    """The known names that match any pattern, in their own order. Each pattern must match."""
    found: set[str] = set()
    for pattern in patterns:
        matches = fnmatch.filter(known, pattern)
        if not matches:
            raise unknown(flag, pattern, known)
        found.update(matches)
    return [name for name in known if name in found]


def one_of(flag: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise unknown(flag, name, known)
    return name


def unknown(flag: str, name: str, known: Collection[str]) -> BadInput:
    name = name[:LONGEST_NAME]
    message = f"{flag}: nothing matches {name!r}."
    if known:
        message += f" The nearest is {nearest(name, known)}."
    if 1 < len(known) <= _MOST_LISTED:
        message += f" The choices are {', '.join(known)}."
    return BadInput(message)
