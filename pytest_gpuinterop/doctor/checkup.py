"""The facts that `gpuinterop doctor` reports."""

import platform
import re
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module, metadata
from typing import Any

from pytest_gpuinterop.capabilities.children import Asker, side_by_side
from pytest_gpuinterop.capabilities.gather import Survey, gather
from pytest_gpuinterop.capabilities.listing import API_TITLES, Absence, Device
from pytest_gpuinterop.errors import Unavailable
from pytest_gpuinterop.isolation import route_calls
from pytest_gpuinterop.isolation.process import ChildDied, ChildRaised
from pytest_gpuinterop.isolation.reference import reference_to
from pytest_gpuinterop.isolation.route_process import record_of_lost_child
from pytest_gpuinterop.records import RouteRecord
from pytest_gpuinterop.results.environment import steering_variables
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.version import VERSION

_PACKAGES = (
    "pytest",
    "numpy",
    "PyOpenGL",
    "glfw",
    "pyopencl",
    "vulkan",
    "cuda-bindings",
    "nvidia-cuda-nvrtc",
    "pycuda",
    "pytest-xdist",
)
_REPORT_IT = "Send this page to the driver's vendor"


@dataclass
class Binding:
    name: str
    version: str  # Empty if it is not installed.
    note: str = ""


@dataclass
class Readiness:
    """One route on one window system."""

    route: str
    window: str
    outcome: RouteRecord
    output: list[str] = field(default_factory=list)  # What a driver printed before it died.


@dataclass
class SameGPU:
    devices: list[int]  # Counted from 1.
    evidence: str


@dataclass
class Checkup:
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
    survey = Survey(timeout, window="both", formats=False, environment=environment)
    jobs: list[Callable[[], Any]] = [
        partial(gather, survey, list(API_TITLES)),
        partial(_bindings, survey),
        partial(_routes, survey, device),
    ]
    listing, bindings, (routes, advice) = side_by_side(jobs)
    system = {
        "pytest-gpuinterop": VERSION,
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "platform": platform.platform(),
    }
    devices = listing.devices
    advice = [*software_advice(devices), *advice]
    variables = steering_variables(environment)
    groups = same_gpu(devices)
    return Checkup(system, bindings, devices, listing.absent, groups, routes, advice, variables)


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
    """For each window system whose first OpenGL device is not a GPU."""
    first = {each.window: each for each in reversed(devices) if each.window}
    soft = sorted(window for window, each in first.items() if each.software)
    if not soft:
        return []
    fact = f"OpenGL on {' and '.join(soft)} is a software renderer, {first[soft[0]].device}"
    if gpus := [each for each in devices if not (each.software or each.emulated)]:
        fact += f", although {gpus[0].title} is a GPU"
    return [
        f"{fact}. Results from it say nothing of a GPU's driver. For a GPU, install its OpenGL "
        "driver, unset LIBGL_ALWAYS_SOFTWARE, check access to /dev/dri, and prefer "
        "--gpu-window=egl to Xvfb."
    ]


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _bindings(survey: Survey) -> list[Binding]:
    bindings = [Binding(name, _version(name)) for name in _PACKAGES]
    with closing(Asker(survey.timeout, survey.environment)) as asker:
        for binding in bindings:
            if binding.name in ("pyopencl", "pycuda"):
                try:
                    binding.note = asker.ask(gl_in_binding, binding.name)
                except (ChildDied, ChildRaised) as error:
                    binding.note = f"It cannot be imported: {error}"
    return bindings


def gl_in_binding(name: str) -> str:
    """Runs in a child, since importing a binding can load a driver."""
    if name == "pyopencl":
        if import_module(name).have_gl():
            return "Built with GL"
        return "Built without GL, as the wheels are. cl-gl does not need that"
    try:
        from pytest_gpuinterop.apis.cuda.pycuda_binding import pycuda_problem
    except Unavailable as problem:
        return f"It is used beside cuda-bindings. {problem}" if _version(name) else ""
    return pycuda_problem() or "Built with GL"


def _described(route: type[BaseRoute]) -> list[Any]:
    return [route.name, reference_to(route), route.setups]


def added_routes() -> tuple[list[list[Any]], list[str]]:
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


def _routes(survey: Survey, device: str) -> tuple[list[Readiness], list[str]]:
    try:
        with closing(Asker(survey.timeout, survey.environment)) as asker:
            added, problems = asker.ask(added_routes)
    except (ChildDied, ChildRaised) as error:
        added, problems = [], [f"Other packages' routes are left out: the search {error}."]
    jobs = [
        partial(_open, survey, name, reference, window, device)
        for name, reference, windows in [*map(_described, BUILTIN_ROUTES), *added]
        for window in windows
    ]
    return side_by_side(jobs), problems


def _open(survey: Survey, name: str, reference: list[str], window: str, device: str) -> Readiness:
    output: list[str] = []
    try:
        with closing(Asker(survey.timeout, survey.environment)) as asker:
            outcome = RouteRecord(**asker.ask(route_calls.open_on, reference, window, device))
    except ChildDied as death:
        outcome, output = replace(record_of_lost_child(death), remedy=_REPORT_IT), death.output
    except ChildRaised as error:
        outcome, output = record_of_lost_child(error), error.traceback
    return Readiness(name, window, outcome, output)
