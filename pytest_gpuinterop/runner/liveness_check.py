"""Choosing cases that tell a driver which dies on everything from one with a broad fault."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import cases

_TRAITS_OF_A_PLAIN_CASE = 4


def canaries(
    route_class: type[BaseRoute], dead: Iterable[Case], allowed: Callable[[str], bool]
) -> Iterator[Case]:
    """Cases, each as unlike the dead ones and the earlier canaries as the matrix permits."""
    dead = list(dead)
    seen = Counter(trait for case in dead for trait in _traits(case))
    # The smoke level comes first, since its formats are those that every driver has.
    matrix = {case.id: case for level in ("smoke", "default") for case in cases(route_class, level)}
    for case in dead:
        matrix.pop(case.id, None)
    left = {
        case_id: traits
        for case_id, case in matrix.items()
        if len(traits := _traits(case)) == _TRAITS_OF_A_PLAIN_CASE and allowed(case_id)
    }
    while left:
        chosen = min(left, key=lambda case_id: sum(seen[trait] for trait in left[case_id]))
        seen.update(left.pop(chosen))
        yield matrix[chosen]


def _traits(case: Case) -> list[tuple[int, str]]:
    """The format, target, writer, reader and variant, as far as the case has them."""
    return list(enumerate(case.id.replace("-to-", "/").split("/")[1:]))
