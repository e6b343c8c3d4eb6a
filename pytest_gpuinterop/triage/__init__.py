"""Telling a run's failures as the few faults that they amount to."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_T = TypeVar("_T")


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def connected(items: Iterable[_T], are_linked: Callable[[_T, _T], bool]) -> list[list[_T]]:
    """Each group has the items that a chain of links joins."""
    groups: list[list[_T]] = []
    for item in items:
        joined, apart = [], []
        for group in groups:
            if any(are_linked(each, item) for each in group):
                joined += group
            else:
                apart.append(group)
        groups = [*apart, [*joined, item]]
    return groups
