"""Matching what users type against known names."""

import fnmatch
from collections.abc import Collection, Iterable

from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.names import LONGEST_NAME, nearest

_MOST_LISTED = 16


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
