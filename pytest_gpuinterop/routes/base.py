"""The contract of a route: how two sides come to hold one resource, and how ownership passes."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import FEW_USES, OTHER_CALL, Spec
from pytest_gpuinterop.apis.side import Driver, Opening, Side, View, declinable
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.formats import ALL_FORMATS, Format, Target
from pytest_gpuinterop.oracle.yuv import ENCODINGS
from pytest_gpuinterop.routes.refusals import Control

PLANAR = tuple(name for name, fmt in ALL_FORMATS.items() if fmt.planes)


@dataclass(frozen=True, eq=False)
class Variant:
    """Something that can fail by itself, and so gets case ids of its own."""

    name: str  # It also reaches the route as `Spec.variant`.
    targets: tuple[str, ...]
    changes: Mapping[str, object] = field(default_factory=dict)  # To the case's `Spec`.
    writer: str = ""  # Only where "home", "peer" or the route's "owner" writes.
    peer_method: str = ""  # Only with this method of the peer.
    reads_by: str = ""  # Only with this reader, of either side.
    every_format: bool = False  # At the default level too.
    formats: tuple[str, ...] = ()  # For the default level, in place of the usual few.
    writes_by: Callable[[Method], bool] | None = None  # Only with such writers, extra ones too.
    fits: Callable[[Format], bool] = lambda fmt: True  # The formats that can have it at all.


class BaseShared(ABC):
    """One resource that both sides hold. The home owns it, except inside `acquired`."""

    route: "BaseRoute"
    home: View

    @contextmanager
    def acquired(self, sync: str = "") -> Iterator[View]:
        """Hand the resource to the peer, and take it back afterwards."""
        with self.route.acquired([self], sync) as views:
            yield views[0]

    @abstractmethod
    def close(self) -> None:
        """Release both sides' objects. `home` may have been closed already."""


class BasePair(BaseShared):
    """The usual `BaseShared`: each side's view, and the steps that release them."""

    def __init__(self, route: "BaseRoute", home: View, peer: View, cleanup: ExitStack) -> None:
        self.route, self.home, self.peer, self._cleanup = route, home, peer, cleanup

    def close(self) -> None:
        self._cleanup.close()


class BaseRoute(ABC):
    """A way to share between two APIs: the home, which holds a resource at rest, and a peer.

    The class describes the route, and importing it must load no driver or binding. An instance is
    the route opened beside an open home side; its constructor raises `Unavailable` if it cannot
    be. A route must not read an object to share it, and must leave each side's state as it was:
    scenarios check the drivers for that.
    """

    name: ClassVar[str]
    home: ClassVar[Api]
    peers: ClassVar[tuple[Api, ...]]  # Most routes have one.
    targets: ClassVar[tuple[str, ...]]
    specification: ClassVar[str] = "the route's specification"  # For bug reports, as is the next.
    clause: ClassVar[str] = "what one API writes to a shared object, the other reads"
    remedy: ClassVar[str] = "Use a driver that shares such objects"  # If it declines them all.
    owner: ClassVar[str] = "home"  # Which side allocates: "home" or "peer".
    variants: ClassVar[tuple[Variant, ...]] = ()  # Beside those that every route gets.
    without_variants: ClassVar[tuple[str, ...]] = ()  # The names of those that it cannot have.
    lean: ClassVar[bool] = False  # Its default level has few formats on targets other than 2D.
    shares_mutable: ClassVar[bool] = True  # Whether its owner's mutable storage can be shared.
    access_flags: ClassVar[bool] = False  # Whether `Spec.access` means anything to it.
    syncs: ClassVar[tuple[str, ...]] = ("finish",)  # Each kind of hand-over gets scenarios.
    outlives_home: ClassVar[bool] = False  # Storage must survive closing the home's object.
    tolerates_deletion: ClassVar[bool] = False  # Less than that: using it then must not crash.
    draws_immediately: ClassVar[bool] = False  # Its home is opened with `immediate_mode`.
    # Its own, such as misuse: names for `run_scenario`, or each name with its function.
    scenarios: ClassVar[tuple[str, ...] | Mapping[str, Callable[[Any], None]]] = ()
    # For a sync that only some resources have, the changes to the `Spec` of its scenarios.
    sync_needs: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    platform: ClassVar[str] = ""  # If set, on another `sys.platform` it runs only by its full name.
    setups: ClassVar[tuple[str, ...]] = ("",)  # The ways to open the home, in the order to try.

    emulated: bool = False  # Whether the sharing comes from a layer or a stand-in.

    @classmethod
    def open_home(cls, opening: Opening) -> Side:
        """Open the home's side, or raise `Unavailable`. The default is for a built-in API."""
        return cls.home.open(opening)

    def __init__(self, home_side: Side) -> None:
        self.home_side = home_side
        self.emulated = self.emulated or home_side.emulated

    @property
    def usual_sync(self) -> str:
        """The one of `syncs` that `acquired` uses when it is given none."""
        return self.syncs[0]

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """Whether the matrix has cases for this pair, given that both APIs hold it."""
        return not fmt.legacy

    @abstractmethod
    def side(self, peer: str = "") -> Side:
        """The side of the peer with this prefix, by default the first, for unshared objects."""

    def drivers(self) -> list[Driver]:
        return [self.home_side.driver, self.side().driver]

    @abstractmethod
    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BaseShared:
        """Make a resource and share it. `before` gets the owner's view while it is not yet shared.

        Raises `Unsupported` or `Refused` as the route's specification says, and `Mismatch` if the
        importing API describes something other than what it was given.
        """

    def controls(self, spec: Spec) -> Iterable[Control]:
        """One for each thing about such a resource that no specification or claim requires."""
        return ()

    @contextmanager
    def judging_refusals(self, *specs: Spec) -> Iterator[None]:
        """Around sharing: an error is `Unsupported` if the driver declines a control too."""
        is_optional = recording.listener and any(any(self.controls(spec)) for spec in specs)
        try:
            with declinable(is_optional):
                yield
        except DriverError as error:
            for spec in () if error.sticky else specs:
                for optional, control in self.controls(spec):
                    if self._declines(replace(control, peer=spec.peer)):
                        raise Unsupported(f"nothing requires {optional}, and {error}") from None
            raise

    @cached_property
    def _declined(self) -> dict[Spec, bool]:
        return {}

    @recording.step("control")
    def _declines(self, control: Spec) -> bool:
        if control not in self._declined:
            self._declined[control] = False  # So that its own refusal needs no control.
            mutable = has_mutable_storage(type(self)) and control.target.is_image
            if control.format.order:  # GL names its mutable form as another format.
                mutable = control.mutable
            self._declined[control] = bool(self.obstacle_to(replace(control, mutable=mutable)))
        return self._declined[control]

    def obstacle_to(self, spec: Spec) -> Refused | Unsupported | None:
        """What keeps such a resource from being shared and handed over, if anything does."""
        try:
            with closing(self.share(spec)) as shared, shared.acquired():
                pass
        except (Mismatch, Refused, Unsupported) as error:
            if is_sticky(error):
                raise
            return None if isinstance(error, Mismatch) else error
        return None

    def lacks(self) -> dict[str, str]:
        """By the name of a variant, why none of its cases can run here, with the remedy."""
        return {}

    def layout_of(self, spec: Spec) -> str | None:
        """The layout that the driver was found to use, where the specification leaves it open."""
        return None

    def modifiers(self, spec: Spec) -> Mapping[str, int]:
        """By name, the layouts that both sides list for it, of which the first is the usual one.

        It is empty on a route that shares no dma-buf. Raises `Unsupported` for none in common.
        """
        return {}

    @abstractmethod
    def acquired(
        self, resources: Sequence[Any], sync: str = ""
    ) -> AbstractContextManager[Sequence[View]]:
        """Hand several things from `share` over at once, and give the peer's views.

        `sync` is one of `syncs`, and raises `Unsupported` where the drivers do not advertise it.
        Empty means the route's usual way.
        """

    def run_scenario(self, name: str) -> None:
        """Run one of `scenarios`. It passes by returning."""
        if not isinstance(self.scenarios, Mapping):
            raise NotImplementedError(name)
        self.scenarios[name](self)

    def close(self) -> None:
        """Release the peer. The home's side belongs to the caller."""
        self.side().close()


def shares(route: type[BaseRoute], peer: Api, fmt: Format, target: Target) -> bool:
    """Whether the route is meant to share such objects with this peer."""
    held = route.home.holds(fmt, target) and peer.holds(fmt, target)
    return target.name in route.targets and held and route.covers(fmt, target)


def is_native(route: type[BaseRoute]) -> bool:
    return route.platform in ("", sys.platform)


def has_mutable_storage(route: type[BaseRoute]) -> bool:
    owners = route.peers if route.owner == "peer" else (route.home,)
    return route.shares_mutable and all(api.mutable_storage for api in owners)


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
    moves_views: bool = False  # A view can be given another handle, or storage of its own.
    threads: bool = False  # Several threads may `adopt` at once.
    cleans_up: bool = False  # Destroying the guest's context releases its handles: see `abandon`.
    outlives_owner: bool = False  # See `from_lost_owner`.
    other_homes: bool = False  # The peer shares with unrelated contexts of the home in turn,
    homes_at_once: bool = False  # or with one on each of several threads.
    packs: bool = False  # See `share_beside`.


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

    def move_view(self, old: Any, new: Any) -> None:
        """Put the old view on the new handle, and let `new` have it. `old` is closed next."""
        raise NotImplementedError

    def orphan_view(self, shared: Any) -> View:
        """Give the guest's view storage of its own, under the same name."""
        raise NotImplementedError

    def abandon(self, shared: Any) -> None:
        """`close`, while the guest still has its handle."""
        self.close()

    def from_lost_owner(self, spec: Spec, fill: Callable[[View], None], cleanup: ExitStack) -> View:
        """The guest's view, ready for use, of an object whose owner's context has ended."""
        raise NotImplementedError

    def share_beside(self, first: Any) -> BaseShared:
        """A twin of a resource with an `offset`, at the start of its allocation and its import."""
        raise NotImplementedError


def has_planes(fmt: Format) -> bool:
    return bool(fmt.planes)


def sampled_as(name: str, **changes: object) -> Variant:
    return Variant(name, ("2d",), changes, "home", "yuv", formats=PLANAR, fits=has_planes)


def by_other_call(*targets: str) -> Variant:
    return Variant(OTHER_CALL, targets, formats=("rgba8",))


def with_few_uses(*targets: str) -> Variant:
    return Variant(FEW_USES, targets, formats=("rgba8", "rgba16f"))


ENCODING_VARIANTS = tuple(sampled_as(each, encoding=each) for each in ENCODINGS)
