"""Whether each route opens and shares an object, on each of its set-ups."""

from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata

from pytest_gpuinterop.base.child import (
    ChildDied,
    ChildFailed,
    RestartingChild,
    call_in_child,
    side_by_side,
)
from pytest_gpuinterop.base.child_main import Locator
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.capabilities.gather import Survey
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import BaseRoute, is_native
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.route_process import record_of_lost_child

_REPORT_IT = "Send this page to the driver's vendor"

_Described = tuple[str, Locator, tuple[str, ...]]  # A route's name, class and set-ups.


@dataclass
class Readiness:
    """The result of opening one route on one set-up."""

    route: str
    window: str  # The set-up, which is empty if the route's home has only one.
    outcome: RouteRecord
    output: list[str] = field(default_factory=list)  # What a driver printed before it died.


def _described(route: type[BaseRoute]) -> _Described:
    return route.name, Locator.of(route), route.setups


def added_routes() -> tuple[list[_Described], list[str]]:
    """Runs in a child: the routes of installed pytest plugins, and what went wrong with any."""
    routes, problems = [], []
    for plugin in metadata.entry_points(group="pytest11"):
        hook = None
        with suppress(Exception):  # A plugin that does not import is pytest's to report.
            hook = getattr(plugin.load(), "pytest_gpuinterop_routes", None)
        try:
            routes += [_described(route) for route in (hook and hook()) or ()]
        except Exception as error:
            problems.append(f"The plugin {plugin.name} could not give its routes: {error!r}.")
    return routes, problems


def try_routes(survey: Survey, device: str) -> tuple[list[Readiness], list[str]]:
    """Built-in and installed routes, and what went wrong in the search for the latter."""
    try:
        added, problems = call_in_child(
            added_routes, timeout=survey.timeout, environment=survey.environment
        )
    except ChildFailed as error:
        added, problems = [], [f"Other packages' routes are left out: the search {error}."]
    jobs = [
        partial(_open, survey, name, route, setup, device)
        for name, route, setups in [*map(_described, filter(is_native, BUILTIN_ROUTES)), *added]
        for setup in setups
    ]
    return side_by_side(jobs), problems


def _open(survey: Survey, name: str, route: Locator, setup: str, device: str) -> Readiness:
    try:
        with closing(RestartingChild(survey.environment, survey.timeout)) as child:
            outcome = child.call(route_calls.open_on, route, setup, device)
            failure = outcome.available and child.call(route_calls.try_sharing)
    except ChildFailed as error:
        outcome = record_of_lost_child(error)
        if isinstance(error, ChildDied):
            outcome.remedy = _REPORT_IT
        return Readiness(name, setup, outcome, error.output)
    return Readiness(name, setup, failure or outcome)
