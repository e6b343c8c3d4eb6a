"""What a route must say and do for the suite to run sequences of operations on it."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared


@dataclass(frozen=True)
class Promises:
    """What a route's specification allows, beyond making, sharing, using and deleting in turn.

    The owner has the original. The other side, the guest, has a handle to it, and a view through
    that handle. In most APIs those two are one thing.
    """

    handle: str  # What the specification calls one: "EGLImage".
    orphans: bool = False  # The guest keeps the contents when the original gets new storage.
    shares_twice: bool = False  # One original may have two handles.
    has_views: bool = False  # They come and go while the handle stays: see `drop_view`.
    views_outlive_handle: bool = False
    in_any_context: bool = False  # Any context that has the home's objects may be current.
    with_no_context: bool = False  # The peer works on a thread where the home has no context.


class SequencedRoute(BaseRoute):
    """A route whose steps can be taken one by one. A stateful home has a `RoamingSide`.

    With `outlives_home`, the guest keeps the contents of a deleted original, whichever side owns.
    """

    promises: ClassVar[Promises]

    def make(self, spec: Spec) -> View:
        """An original that is not shared yet."""
        return self.home_side.create(spec)

    @abstractmethod
    def adopt(self, source: Any) -> BaseShared:
        """Share an original. Closing the result leaves that alone, and with its owner."""

    def another(self) -> "SequencedRoute":
        """The route again, with a new context of the peer beside the same home."""
        return type(self)(self.home_side)

    def lent(self, resources: Sequence[Any], sync: str) -> AbstractContextManager[Sequence[View]]:
        """`acquired`, during which the home can go on with other objects."""
        return self.acquired(resources, sync)

    def drop_view(self, shared: Any) -> None:
        """Delete the guest's view, and keep its handle."""
        raise NotImplementedError

    def new_view(self, shared: Any) -> None:
        raise NotImplementedError

    def drop_handle(self, shared: Any) -> None:
        """Delete the guest's handle, and keep its view."""
        raise NotImplementedError
