"""The contract of registering: a peer is given one of the home's ordinary objects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side, View


class Registrar(ABC):
    """The peer's half of a registering route. An API's folder has its own in `registering`.

    The constructor opens the peer beside the home's side, or raises `Unavailable`. Of the home it
    uses only `Side`, and the names or pointers that the peer's own extension takes.
    """

    side: Side
    emulated = False
    declines_late = False  # An optional object may first be refused when it is acquired.

    def prepare(self, spec: Spec) -> None:  # noqa: B027
        """Get ready for such an object, or raise `Unsupported` if it is known to be declined."""

    @abstractmethod
    def register(self, source: Any, cleanup: ExitStack) -> View:
        """The peer's view of one of the home's. `cleanup` gets the steps that release it."""

    @abstractmethod
    def acquired(self, views: Sequence[Any], sync: str) -> AbstractContextManager[Sequence[View]]:
        """Acquire these views for a `with` block that gets them, and release on every path."""
