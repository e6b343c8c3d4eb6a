"""The hooks that this plugin adds to pytest."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_gpuinterop.routes.base import BaseRoute


def pytest_gpuinterop_routes() -> "Iterable[type[BaseRoute]] | None":
    """Return more route classes, from a plugin or from a conftest.py that loads at start-up.

    Define each at the top level of a module, so that a child process can import it. Mark the
    implementation `@pytest.hookimpl(optionalhook=True)` if this plugin may be absent.
    """
