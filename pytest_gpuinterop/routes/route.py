"""The contract of a route: how two sides come to hold one resource, and how ownership passes."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Api, Driver, Side, View
from pytest_gpuinterop.formats import Format, Target

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide

_USUAL_WINDOWS = ("glfw",) if sys.platform in ("win32", "darwin") else ("egl", "glfw")


@dataclass(frozen=True, eq=False)
class Variant:
    """Something that can fail by itself, and so gets case ids of its own."""

    name: str  # It also reaches the route as `Spec.variant`.
    targets: tuple[str, ...]
    changes: Mapping[str, Any] = field(default_factory=dict)  # To the case's `Spec`.
    writer: str = ""  # Only where "gl", "peer" or the route's "owner" writes.
    peer_method: str = ""  # Only with this method of the other API.
    every_format: bool = False  # At the default level too.
    formats: tuple[str, ...] = ()  # For the default level, in place of the usual few.


class Shared(ABC):
    """One resource that both sides hold. GL owns it, except inside `acquired`."""

    route: "Route"
    gl: View

    @contextmanager
    def acquired(self, sync: str = "") -> Iterator[View]:
        """Hand the resource to the other API, and take it back afterwards."""
        with self.route.acquired([self], sync) as views:
            yield views[0]

    @abstractmethod
    def close(self) -> None:
        """Release both sides' objects. `gl` may have been closed already."""


class Pair(Shared):
    """The usual `Shared`: each side's view, and the steps that release them."""

    def __init__(self, route: "Route", gl: View, peer: View, cleanup: ExitStack) -> None:
        self.route, self.gl, self.peer, self._cleanup = route, gl, peer, cleanup

    def close(self) -> None:
        self._cleanup.close()


class Route(ABC):
    """A way to share between GL and another API.

    The class describes the route, and importing it must load no driver or binding. An instance is
    the route opened on the current GL context; its constructor raises `Unavailable` if it cannot
    be. Before `share` and `acquired`, a route must not bind the shared object or read from it,
    and afterwards GL's bindings must be as they were: scenarios check the driver for that.
    """

    name: ClassVar[str]
    peers: ClassVar[tuple[Api, ...]]  # The other side. Most routes have one.
    targets: ClassVar[tuple[str, ...]]
    owner: ClassVar[str] = "gl"  # Which side allocates: "gl" or "peer".
    variants: ClassVar[tuple[Variant, ...]] = ()  # Beside those that every route gets.
    access_flags: ClassVar[bool] = False  # Whether `Spec.access` means anything to it.
    syncs: ClassVar[tuple[str, ...]] = ("finish",)  # Each kind of hand-over gets scenarios.
    outlives_gl_name: ClassVar[bool] = False  # Storage must survive deleting the GL object.
    tolerates_deletion: ClassVar[bool] = False  # Less than that: using it then must not crash.
    scenarios: ClassVar[tuple[str, ...]] = ()  # Its own, such as misuse: see `run_scenario`.
    windows: ClassVar[tuple[str, ...]] = _USUAL_WINDOWS  # In the order to try them.
    gl_profile: ClassVar[str] = "core"  # Or "compatibility", where the driver has that.

    emulated: bool = False  # Whether the sharing comes from a layer or a stand-in.

    def __init__(self, gl: "GLSide") -> None:
        self.gl = gl

    @property
    def usual_sync(self) -> str:
        """The one of `syncs` that `acquired` uses when it is given none."""
        return self.syncs[0]

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """Whether the matrix has cases for this pair, given that GL defines it."""
        return not fmt.legacy

    @abstractmethod
    def side(self, peer: str = "") -> Side:
        """The other API, for work on unshared objects."""

    def drivers(self) -> list[Driver]:
        return [self.gl.driver, self.side().driver]

    @abstractmethod
    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> Shared:
        """Make a resource and share it. `before` gets the owner's view while it is not yet shared.

        Raises `Unsupported` or `Refused` as the route's specification says, and `Mismatch` if the
        importing API describes something other than what it was given.
        """

    @abstractmethod
    def acquired(
        self, resources: Sequence[Any], sync: str = ""
    ) -> AbstractContextManager[Sequence[View]]:
        """Hand over several of this route's `Shared` at once, and give the other API's views.

        `sync` is one of `syncs`, and raises `Unsupported` where the drivers do not advertise it.
        Empty means the route's usual way.
        """

    def run_scenario(self, name: str) -> None:
        """Run one of `scenarios`. It passes by returning."""
        raise NotImplementedError(name)

    def close(self) -> None:
        """Release the other API. The GL context belongs to the caller."""
        self.side().close()
