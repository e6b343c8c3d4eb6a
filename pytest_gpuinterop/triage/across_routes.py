"""Finding the faults of different routes that are one fault of a driver."""

from collections.abc import Iterable, Mapping

from pytest_gpuinterop.base.records import CaseRecord, route_of
from pytest_gpuinterop.triage.symptoms import family_of, needs_no_sharing

_LEAST_LIKENESS = 0.3  # On one route, another fault may hide a part of it.


def _in_any_gl(name: str) -> str:
    return name.replace("gles", "gl").removesuffix("-es")


def _mechanism(case: CaseRecord) -> str:
    """What routes must have in common for this failure to be the same on both."""
    if needs_no_sharing(case):
        return ""
    return "dmabuf" if case.route.startswith("dmabuf-") else _in_any_gl(case.route)


def _subjects(case_ids: Iterable[str]) -> set[tuple[str, ...]]:
    """What the cases try, without the methods, of which each route has its own."""
    names = (_in_any_gl(each).split("/") for each in case_ids)
    return {(*name[1:3], *name[4:]) for name in names}


def joined_across_routes(
    faults: list[list[CaseRecord]], tried: Mapping[str, Iterable[str]]
) -> list[list[CaseRecord]]:
    """Each of `faults` has cases of one route. `tried` has the ids that ran, by route."""
    if len(tried) < 2:
        return faults
    tried_on = {route: _subjects(ids) for route, ids in tried.items()}
    joined: list[list[CaseRecord]] = []
    leads: list[tuple[object, set[tuple[str, ...]], list[str]]] = []
    for fault in sorted(faults, key=len, reverse=True):
        route, kind = route_of(fault[0].id), (_mechanism(fault[0]), family_of(fault[0]))
        own, likeness = _subjects(case.id for case in fault), {}
        for at, (its_kind, its, routes) in enumerate(leads):
            if its_kind == kind and route not in routes and own & its:
                on_both = (own | its) & tried_on[route] & tried_on[routes[0]]
                likeness[at] = len(own & its) / len(on_both)
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is not None and likeness[best] >= _LEAST_LIKENESS:
            joined[best] += fault
            leads[best][2].append(route)
        else:
            joined.append([*fault])
            leads.append((kind, own, [route]))
    return joined
