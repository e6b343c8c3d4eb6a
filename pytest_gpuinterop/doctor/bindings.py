"""The Python packages that a bug report should name."""

from contextlib import closing
from dataclasses import dataclass
from importlib import metadata

from pytest_gpuinterop.apis.registry import PROBED, catalogue_of
from pytest_gpuinterop.capabilities.children import Asker
from pytest_gpuinterop.capabilities.gather import Survey
from pytest_gpuinterop.runner.process import ChildDied, ChildRaised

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
        return [Binding(name, _version(name), _note(asker, name)) for name in _PACKAGES]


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
