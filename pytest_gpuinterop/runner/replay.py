"""Finding the earlier cases without which a case does not crash."""

import time
from collections.abc import Callable

_MOST_REPLAYS = 24
_GROWTH = 8


def fewest_needed(
    earlier: list[str], dies_after: Callable[[list[str]], bool], seconds: float
) -> list[str]:
    """As few of `earlier` as could be found in the time. Empty if no replay died."""
    deadline, replays = time.monotonic() + seconds, iter(range(_MOST_REPLAYS))

    def dies(cases: list[str]) -> bool:
        in_budget = next(replays, None) is not None and time.monotonic() < deadline
        return in_budget and dies_after(cases)

    length = 1  # The latest cases are the likeliest, and the quickest to try.
    while not dies(needed := earlier[-length:]):
        if length >= len(earlier):
            return []
        length *= _GROWTH
    chunk = len(needed)
    while chunk > 1:
        chunk = -(-chunk // 2)
        for start in reversed(range(0, len(needed), chunk)):
            fewer = needed[:start] + needed[start + chunk :]
            if fewer and dies(fewer):
                needed = fewer
    return needed
