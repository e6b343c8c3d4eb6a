"""The facts that `gpuinterop doctor` reports."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_gpuinterop.apis.registry import PROBED
from pytest_gpuinterop.base.child import side_by_side
from pytest_gpuinterop.capabilities.gather import EVERY_SETUP, Survey, gather
from pytest_gpuinterop.capabilities.listing import Absence, Device
from pytest_gpuinterop.doctor.bindings import Binding, find_bindings
from pytest_gpuinterop.doctor.devices import SameGPU, same_gpu, software_advice
from pytest_gpuinterop.doctor.readiness import Readiness, try_routes
from pytest_gpuinterop.results.environment import steering_variables
from pytest_gpuinterop.version import VERSION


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
        partial(try_routes, survey, device),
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
