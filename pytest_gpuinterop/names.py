"""Names for a person to read: the nearest to a mistyped one, and a few of many."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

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
