"""The Python packages and the variables that a bug report should name."""

from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from typing import Literal

from pytest_gpuinterop.apis.registry import PROBED, catalogue_of, declared
from pytest_gpuinterop.capabilities.children import Asker
from pytest_gpuinterop.capabilities.gather import Survey
from pytest_gpuinterop.results.environment import steering_variables
from pytest_gpuinterop.routes import installed_routes
from pytest_gpuinterop.runner.process import ChildDied, ChildRaised

_BUILD_CHECKS = {
    package: check for api in PROBED for package, check in catalogue_of(api).build_checks.items()
}


@dataclass
class Binding:
    """One package as it is installed here."""

    name: str
    version: str  # Empty if it is not installed.
    note: str = ""


def find_bindings(survey: Survey) -> list[Binding]:
    with closing(Asker(survey.timeout, survey.environment)) as asker:
        names = ["pytest", "numpy", *_declared(asker, "bindings"), "pytest-xdist"]
        return [Binding(name, _version(name), _note(asker, name)) for name in names]


def find_variables(survey: Survey) -> dict[str, str]:
    with closing(Asker(survey.timeout, survey.environment)) as asker:
        return steering_variables(survey.environment, _declared(asker, "variables"))


def declared_with_plugins(kind: Literal["bindings", "variables"]) -> list[str]:
    """Runs in a child, since importing a plugin can do anything."""
    installed_routes()
    return declared(kind)


def _declared(asker: Asker, kind: Literal["bindings", "variables"]) -> list[str]:
    try:
        return list(asker.ask(declared_with_plugins, kind))
    except (ChildDied, ChildRaised):
        return declared(kind)  # The search for routes reports the same trouble.


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _note(asker: Asker, package: str) -> str:
    """It comes from a child, since importing a binding can load a driver."""
    try:
        return str(asker.ask(_BUILD_CHECKS[package])) if package in _BUILD_CHECKS else ""
    except (ChildDied, ChildRaised) as error:
        return f"It cannot be imported: {error}"
