"""Whether each route opens and shares an object, on each of its set-ups."""

from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata

from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.capabilities.children import Asker, side_by_side
from pytest_gpuinterop.capabilities.gather import Survey
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import BaseRoute, is_native
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.process import ChildDied, ChildRaised
from pytest_gpuinterop.runner.reference import reference_to
from pytest_gpuinterop.runner.route_process import record_of_lost_child

_REPORT_IT = "Send this page to the driver's vendor"

_Described = tuple[str, list[str], tuple[str, ...]]  # A route's name, reference and set-ups.


@dataclass
class Readiness:
    """The result of opening one route on one set-up."""

    route: str
    window: str  # The set-up, which is empty if the route's home has only one.
    outcome: RouteRecord
    output: list[str] = field(default_factory=list)  # What a driver printed before it died.


def _described(route: type[BaseRoute]) -> _Described:
    return route.name, reference_to(route), route.setups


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
        with closing(Asker(survey.timeout, survey.environment)) as asker:
            added, problems = asker.ask(added_routes)
    except (ChildDied, ChildRaised) as error:
        added, problems = [], [f"Other packages' routes are left out: the search {error}."]
    jobs = [
        partial(_open, survey, name, reference, setup, device)
        for name, reference, setups in [*map(_described, filter(is_native, BUILTIN_ROUTES)), *added]
        for setup in setups
    ]
    return side_by_side(jobs), problems


def _open(survey: Survey, name: str, reference: list[str], setup: str, device: str) -> Readiness:
    output: list[str] = []
    try:
        with closing(Asker(survey.timeout, survey.environment)) as asker:
            outcome = RouteRecord(**asker.ask(route_calls.open_on, reference, setup, device))
            if outcome.available and (failure := asker.ask(route_calls.try_sharing)):
                outcome = RouteRecord(**failure)
    except ChildDied as death:
        outcome, output = replace(record_of_lost_child(death), remedy=_REPORT_IT), death.output
    except ChildRaised as error:
        outcome, output = record_of_lost_child(error), error.traceback
    return Readiness(name, setup, outcome, output)
