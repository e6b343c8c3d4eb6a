"""The facts that `gpuinterop doctor` reports: packages, devices, and whether each route opens."""

import platform
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from typing import Any, Literal

from pytest_gpuinterop.apis.registry import PROBED, catalogue_of, declared
from pytest_gpuinterop.base.causes import DRIVER_FAULTS
from pytest_gpuinterop.base.child import (
    ChildDied,
    ChildFailed,
    ChildRaised,
    RestartingChild,
    call_in_child,
    side_by_side,
)
from pytest_gpuinterop.base.child_main import Locator
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.capabilities.gather import EVERY_SETUP, Survey, gather
from pytest_gpuinterop.capabilities.listing import Absence, Device
from pytest_gpuinterop.routes import BUILTIN_ROUTES, installed_routes
from pytest_gpuinterop.routes.base import BaseRoute, is_native
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.runner.drivers import steering_variables
from pytest_gpuinterop.runner.route_process import record_of_lost_child
from pytest_gpuinterop.version import VERSION

_BUILD_CHECKS = {
    package: check for api in PROBED for package, check in catalogue_of(api).build_checks.items()
}

_REPORT_IT = "Send this page to the driver's vendor"
_Described = tuple[str, Locator, tuple[str, ...]]  # A route's name, class and set-ups.


@dataclass
class Binding:
    """One package as it is installed here."""

    name: str
    version: str  # Empty if it is not installed.
    note: str = ""


def find_bindings(survey: Survey) -> list[Binding]:
    with closing(RestartingChild(survey.environment, survey.timeout)) as child:
        names = ["pytest", "numpy", *_declared(child, "bindings"), "pytest-xdist"]
        return [Binding(name, _version(name), _note(child, name)) for name in names]


def find_variables(survey: Survey) -> dict[str, str]:
    with closing(RestartingChild(survey.environment, survey.timeout)) as child:
        return steering_variables(survey.environment, _declared(child, "variables"))


def declared_with_plugins(kind: Literal["bindings", "variables"]) -> list[str]:
    """Runs in a child, since importing a plugin can do anything."""
    installed_routes()
    return declared(kind)


def _declared(child: RestartingChild, kind: Literal["bindings", "variables"]) -> list[str]:
    try:
        return list(child.call(declared_with_plugins, kind))
    except (ChildDied, ChildRaised):
        return declared(kind)  # The search for routes reports the same trouble.


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _note(child: RestartingChild, package: str) -> str:
    """It comes from a child, since importing a binding can load a driver."""
    try:
        return str(child.call(_BUILD_CHECKS[package])) if package in _BUILD_CHECKS else ""
    except (ChildDied, ChildRaised) as error:
        return f"It cannot be imported: {error}"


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
    routes, problems = installed_routes()
    return [*map(_described, routes)], problems


def try_routes(survey: Survey, device: str) -> tuple[list[Readiness], list[str]]:
    """Built-in and installed routes, and what went wrong in the search for the latter."""
    try:
        added, problems = call_in_child(
            added_routes, timeout=survey.timeout, environment=survey.environment
        )
    except ChildFailed as error:
        added, problems = [], [f"Other packages' routes are left out: the search {error}."]
    native = [*map(_described, filter(is_native, BUILTIN_ROUTES))]
    trials = [(name, route, setup) for name, route, setups in native + added for setup in setups]
    together = defaultdict(list)  # PyOpenGL serves one window system in a process.
    for name, route, setup in trials:
        is_ours = any(name == each[0] for each in native)
        together[setup, is_ours or name].append((name, route, setup))
    jobs = [partial(_open_each, survey, each, device) for each in together.values()]
    found = {(it.route, it.window): it for each in side_by_side(jobs) for it in each}
    return [found[name, setup] for name, _, setup in trials], problems


def _open_each(
    survey: Survey, trials: list[tuple[str, Locator, str]], device: str
) -> list[Readiness]:
    """In one child. What goes wrong in a driver counts only if it does so in a fresh one."""
    found, is_fresh = [], True
    with closing(RestartingChild(survey.environment, survey.timeout)) as child:
        for trial in trials:
            readiness = _open(child, *trial, device)
            if _is_trouble(readiness.outcome) and not is_fresh:
                child.close()
                readiness = _open(child, *trial, device)
            if is_fresh := _is_trouble(readiness.outcome):
                child.close()
            found.append(readiness)
    return found


def _is_trouble(outcome: RouteRecord) -> bool:
    return outcome.shares_nothing or outcome.kind in (*DRIVER_FAULTS, "error")


def _open(child: RestartingChild, name: str, route: Locator, setup: str, device: str) -> Readiness:
    try:
        outcome = child.call(route_calls.open_on, route, setup, device)
        failure = outcome.available and child.call(route_calls.try_sharing)
    except ChildFailed as error:
        outcome = record_of_lost_child(error)
        if isinstance(error, ChildDied):
            outcome.remedy = _REPORT_IT
        return Readiness(name, setup, outcome, error.output)
    return Readiness(name, setup, failure or outcome)


@dataclass
class SameGPU:
    """Devices of the list that are one piece of hardware."""

    devices: list[int]  # Counted from 1.
    evidence: str


def same_gpu(devices: list[Device]) -> list[SameGPU]:
    """By UUID. A device that gives none joins the only group with its name, as a guess."""
    groups: dict[str, list[int]] = {}
    names = [re.split(r"/PCI|/SSE| \((?!R\)|TM\))", each.device)[0].lower() for each in devices]
    uuids = [each.uuid if each.uuid.strip("0") else "" for each in devices]
    for index, name in enumerate(names):
        namesakes = [n for n, other in enumerate(names) if other == name]
        known = {uuids[n] for n in namesakes if uuids[n]}
        kinds = [(devices[n].api, devices[n].window) for n in namesakes]
        twins = len(known) > 1 or len(set(kinds)) < len(kinds)
        guess = f"alone {index}" if twins else next(iter(known), name)
        groups.setdefault(uuids[index] or guess, []).append(index)
    return [
        SameGPU(
            [n + 1 for n in members],
            f"UUID {key}" if all(uuids[n] for n in members) else "probably: the names agree",
        )
        for key, members in groups.items()
        if len(members) > 1
    ]


def software_advice(devices: list[Device]) -> list[str]:
    """For each API that has a remedy, if the first device of one of its set-ups is not a GPU."""
    gpus = [each for each in devices if not (each.software or each.emulated)]
    advice = []
    for name, api in PROBED.items():
        first = {each.window: each for each in reversed(devices) if each.api == name}
        soft = sorted(setup for setup, each in first.items() if each.software)
        if soft and (remedy := catalogue_of(name).software_remedy):
            where = f" on {' and '.join(soft)}" if api.setups else ""
            fact = f"{api.title}{where} is a software renderer, {first[soft[0]].device}"
            fact += f", although {gpus[0].title} is a GPU" if gpus else ""
            advice.append(f"{fact}. Results from it say nothing of a GPU's driver. {remedy}.")
    return advice


@dataclass
class Checkup:
    """The whole report. Its fields are the keys of the JSON output."""

    system: dict[str, str]
    bindings: list[Binding]
    devices: list[Device]
    absent: list[Absence]
    same_gpu: list[SameGPU]
    routes: list[Readiness]
    advice: list[str]
    environment: dict[str, str]


def check_up(timeout: float, device: str, environment: Mapping[str, str]) -> Checkup:
    """`device` is as --gpu-device, and `environment` is added for the drivers."""
    survey = Survey(timeout, setup=EVERY_SETUP, formats=False, environment=environment)
    jobs: list[Callable[[], Any]] = [
        partial(gather, survey, list(PROBED)),
        partial(find_bindings, survey),
        partial(find_variables, survey),
        partial(try_routes, survey, device),
    ]
    listing, bindings, variables, (routes, advice) = side_by_side(jobs)
    system = {
        "pytest-gpuinterop": VERSION,
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "platform": platform.platform(),
    }
    devices = listing.devices
    advice = [*software_advice(devices), *advice]
    groups = same_gpu(devices)
    return Checkup(system, bindings, devices, listing.absent, groups, routes, advice, variables)
