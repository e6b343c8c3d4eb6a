"""Which routes exist, and which of their cases the options select. No driver is loaded."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

import pytest

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import is_glob, matching, unknown
from pytest_gpuinterop.base.records import is_own_test, route_of
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.plan.settings import Settings
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import BaseRoute, is_native
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.covering import first_of_each_trait
from pytest_gpuinterop.suite.matrix import cases, find_case

Routes = Mapping[str, type[BaseRoute]]


def known_routes(config: pytest.Config) -> dict[str, type[BaseRoute]]:
    """The built-in routes and those from the `pytest_gpuinterop_routes` hook, by name."""
    routes = {route.name: route for route in BUILTIN_ROUTES}
    for added in reversed(config.hook.pytest_gpuinterop_routes()):
        for route in added if isinstance(added, Iterable) else [added]:
            _check_added(route)
            if routes.setdefault(route.name, route) is not route:
                raise BadInput(f"pytest_gpuinterop_routes: two routes are named {route.name}")
    return routes


def _check_added(route: object) -> None:
    if not (isinstance(route, type) and issubclass(route, BaseRoute)):
        fault = "is not a subclass of Route or BaseRoute"
    elif "<locals>" in route.__qualname__:
        fault = "must be defined at the top level of a module, for a child process to import it"
    elif not re.fullmatch(r"[a-z0-9._-]+", getattr(route, "name", "")):
        fault = "needs a `name` made of a-z, 0-9, '.', '_' and '-'"
    elif not isinstance(getattr(route, "home", None), Api):
        fault = "needs an `Api` as its `home`"
    else:
        return
    raise BadInput(f"pytest_gpuinterop_routes: {route!r} {fault}")


def _in_reach(settings: Settings, routes: Routes) -> Routes:
    """Without those of another system, unless they are spelt out: a glob does not mean them."""
    spelt = {*settings.routes, *(pattern.partition("/")[0] for pattern in settings.cases)}
    return {name: route for name, route in routes.items() if is_native(route) or name in spelt}


def named_routes(settings: Settings, routes: Routes) -> list[str]:
    """The routes that the user asked for, and that must therefore test something."""
    routes = _in_reach(settings, routes)
    by_option = matching("--gpu-route", settings.routes, routes)
    by_case = {pattern.partition("/")[0] for pattern in settings.cases}
    # Ids that all spell out their route narrow a wider `gpu_route`, as in the ini file.
    if by_option and not (by_case and by_case <= routes.keys()):
        return by_option
    return [name for name in by_option or routes if name in by_case]


def select_cases(
    settings: Settings, routes: Routes, baseline: Baseline | None
) -> tuple[list[Case], list[str]]:
    """The cases to run, and the ids of the baseline's lines that would be if they had a case."""
    chosen = {case.id: case for case in _chosen(settings, routes)}
    scope, stale = settings.scope, []
    for case_id in baseline.cases if baseline else ():
        if case_id in chosen or is_own_test(case_id) or not scope.covers(case_id):
            continue
        assert baseline
        installed = route_of(case_id) in routes
        if installed and settings.level_is_given and baseline.is_above(case_id, settings.level):
            continue
        if case := case_with_id(routes, case_id):
            chosen[case_id] = case
        else:
            stale.append(case_id)
    order = list(routes)  # One route at a time, so that its child can work ahead.
    first = first_of_each_trait(chosen.values())  # So that a broad fault shows early.
    ordered = sorted(
        chosen.values(), key=lambda it: (it.is_timed, it.id not in first, order.index(it.route))
    )
    return ordered, stale


def case_with_id(routes: Routes, case_id: str) -> Case | None:
    route = routes.get(route_of(case_id))
    return find_case(route, case_id) if route else None


def _chosen(settings: Settings, routes: Routes) -> list[Case]:
    routes = _in_reach(settings, routes)
    wanted = matching("--gpu-route", settings.routes, routes) or list(routes)
    format_names = [*ALL_FORMATS, "scenario"]
    formats = set(matching("--gpu-format", settings.formats, format_names))
    targets = set(matching("--gpu-target", settings.targets, TARGETS))
    if settings.cases:
        found = [case for each in settings.cases for case in _matches(each, routes, settings.level)]
        chosen = [case for case in found if case.route in wanted]
    else:
        chosen = [case for name in wanted for case in cases(routes[name], settings.level)]
    chosen = [
        case
        for case in chosen
        if (not formats or case.format in formats) and (not targets or case.target in targets)
    ]
    if not chosen:
        advice = "" if settings.level == "full" else ", or try --gpu-level=full"
        raise BadInput(f"no case matches all of the --gpu selections: widen one{advice}")
    return chosen


def _matches(pattern: str, routes: Routes, level: str) -> list[Case]:
    route = routes.get(pattern.partition("/")[0])
    if route and not is_glob(pattern) and (exact := find_case(route, pattern)):
        return [exact]

    def at(level: str) -> Iterator[Case]:
        return (
            case for each in ([route] if route else routes.values()) for case in cases(each, level)
        )

    if found := [case for case in at(level) if fnmatchcase(case.id, pattern)]:
        return found
    if is_glob(pattern) and any(fnmatchcase(case.id, pattern) for case in at("full")):
        raise BadInput(f"--gpu-case: {pattern!r} matches only at a higher --gpu-level than {level}")
    raise unknown("--gpu-case", pattern, [case.id for case in at("default")])
