"""What some cases have in common, in a few words."""

from collections.abc import Iterable, Sequence

from pytest_gpuinterop.records import is_own_test

_MOST_NAMES = 6
_FEW = 2  # Variants or methods. More than these say nothing about a fault.


def some_names(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMES
    return ", ".join(distinct[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def extent(case_ids: Sequence[str]) -> str:
    """As in "r8, rg8 on 2d, cube; only /offset; only read by gl.sample"."""
    if case_ids and is_own_test(case_ids[0]):
        return some_names(test.partition("[")[0] for test in case_ids)
    split = [[*case_id.split("/", 4)[1:], "", "", "", ""] for case_id in case_ids]
    scenarios = [parts[1] for parts in split if parts[0] == "scenario"]
    others = [parts for parts in split if parts[0] != "scenario"]
    phrases = []
    if others:
        formats, targets, pairs, variants = ([parts[n] for parts in others] for n in range(4))
        phrases.append(f"{some_names(formats)} on {some_names(targets)}")
        if len(others) > _FEW:
            common = {
                "": [variant and f"/{variant}" for variant in variants],
                "written by ": [pair.partition("-to-")[0] for pair in pairs],
                "read by ": [pair.partition("-to-")[2] for pair in pairs],
            }
            for role, names in common.items():
                if all(names) and len(set(names)) <= (1 if role else _FEW):
                    phrases.append(f"only {role}{some_names(names)}")
    return "; ".join([*phrases, *([f"scenario {some_names(scenarios)}"] if scenarios else [])])
