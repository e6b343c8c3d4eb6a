"""Any route on which one API exports memory and the other imports it, with its semaphores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar, cast
from weakref import WeakKeyDictionary

from pytest_gpuinterop.apis import handles
from pytest_gpuinterop.apis.external import (
    BINARY,
    LAYOUTS,
    TIMELINE,
    Exporter,
    ExternalMemory,
    Importer,
    Sharer,
)
from pytest_gpuinterop.apis.other_process import ImporterElsewhere
from pytest_gpuinterop.apis.resource import GENERAL, Spec
from pytest_gpuinterop.apis.side import Side, View, declinable
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.routes.base import BasePair, Promises, SequencedRoute, Variant

Half = Sharer[Any, Any]

_LAYOUT_FORMATS = ("rgba8", "depth_component32f")


class Semaphores:
    """Of each kind that both halves have, one each way. A signal's wait follows at once."""

    def __init__(self, exporter: Exporter[Any, Any], importer: Any) -> None:
        if not exporter.makes_semaphores:  # CUDA exports memory, and can only import these.
            exporter, importer = importer, exporter
        self.kinds = [
            kind
            for kind in (BINARY, TIMELINE)
            if exporter.makes_semaphores
            and kind in exporter.semaphores
            and kind in importer.semaphores
        ]
        self._exporter, self._importer = exporter, importer
        self._cleanup = ExitStack()
        # By its kind and the half that signals it: that half's handle, and the other's.
        self._ends: dict[tuple[str, Half], tuple[object, object]] = {}
        self._last_giver: Half | None = None
        self._values = count(1)

    def share(self) -> None:
        for kind in self.kinds:
            for giver in (self._importer, self._exporter):
                exported, handle = self._exporter.export_semaphore(kind, self._cleanup)
                ends = (exported, self._importer.adopt_semaphore(kind, handle, self._cleanup))
                self._ends[kind, giver] = ends if giver is self._exporter else (ends[1], ends[0])

    def hand_over(
        self, giver: Half, given: list[View], taker: Half, taken: list[View], sync: str
    ) -> None:
        """Where there are semaphores, "finish" uses them too, and adds a wait on the host.

        An API may learn an image's layout, and resolve its compression, only at a semaphore.
        """
        kind = sync if sync in self.kinds else BINARY
        signalled, awaited = self._ends.get((kind, giver), (None, None))
        value = next(self._values) if kind == TIMELINE else 0
        try:
            if signalled and kind == BINARY:
                again, self._last_giver = self._last_giver is giver, giver
                if again:  # It must not be signalled before its last wait ends.
                    taker.side.finish()
            giver.release(given, signalled, value)
            if sync not in self.kinds:
                giver.side.finish()
            taker.acquire(taken, awaited, value)
        except DriverError as error:
            if self.kinds and not error.sticky:
                # A signal whose wait failed would let one API run ahead in every later case.
                self.close()
                self.share()
            raise

    def close(self) -> None:
        self._cleanup.close()


class ExternalMemoryRoute(SequencedRoute):
    """A route that needs only `name`, `home`, `peers`, `targets`, and the exporter as `owner`.

    No specification requires a format of it. So whatever one API claims to export, in a way that
    the other claims to import, is required, and the rest is unsupported.
    """

    variants: ClassVar[tuple[Variant, ...]] = (
        Variant("offset", ("2d", "buffer"), {"offset": True}),
        Variant("dedicated", ("2d", "buffer"), {"dedicated": True}),
        Variant("linear", ("2d",), {"linear": True}),
        Variant("unpadded", ("buffer", "texture-buffer"), {"padded": False}),
        *(
            Variant(f"in-{layout}", ("2d",), {"layout": layout}, formats=_LAYOUT_FORMATS)
            for layout in LAYOUTS
            if layout != GENERAL
        ),
    )
    syncs: ClassVar[tuple[str, ...]] = ("finish", BINARY)
    outlives_home = True  # An import holds the memory.
    lean = True
    shares_mutable = False
    promises = Promises("import", shares_twice=True, outlives_owner=True)
    peer_is_elsewhere: ClassVar[bool] = False  # It imports in a process of its own.
    # For every route, since another on the same home may import what this one made.
    _memories: ClassVar[WeakKeyDictionary[View, ExternalMemory]] = WeakKeyDictionary()

    def __init__(self, home_side: Side, apart: bool = False) -> None:
        super().__init__(home_side)
        self._home: Half = self.home.load("external").SHARER(home_side)
        # The home's views of each of the peer's objects.
        self._imports: dict[View, list[View]] = {}
        self._exporters_turn = threading.Lock()
        self.open(apart)

    def open(self, apart: bool = False) -> None:
        """Open the peer: at first, and again after `close`."""
        with ExitStack() as undo:
            self._peer = self._open_peer(apart, undo)
            halves: Any = (self._home, self._peer)
            self.exporter: Exporter[Any, Any] = halves[self.owner == "peer"]
            self.importer: Importer[Any, Any] = halves[self.owner != "peer"]
            self.emulated = self.emulated or self._home.emulated or self._peer.emulated
            self._semaphores = undo.enter_context(closing(Semaphores(self.exporter, self.importer)))
            try:
                self._semaphores.share()
            except DriverError as error:
                reason = f"Both APIs advertise semaphores, but {error}"
                raise Unavailable(
                    reason, "Report this to the driver's vendor", Cause.REFUSED
                ) from None
            self._opened = undo.pop_all()

    def _open_peer(self, apart: bool, undo: ExitStack) -> Half:
        peer, identity = self.peers[0], self._home.identity()
        if self.peer_is_elsewhere and not recording.listener:  # A reproducer is one process.
            elsewhere = ImporterElsewhere(peer.package, identity)
            undo.callback(elsewhere.side.close)
            return elsewhere
        sharer_class = peer.load("external").SHARER
        half: Half = sharer_class(
            undo.enter_context(closing(sharer_class.open_beside(identity, apart)))
        )
        return half

    def another(self) -> "ExternalMemoryRoute":
        return type(self)(self.home_side, apart=True)

    @property
    def usual_sync(self) -> str:
        return BINARY if BINARY in self._semaphores.kinds else "finish"

    def side(self, peer: str = "") -> Side:
        return self._peer.side

    def make(self, spec: Spec) -> View:
        if spec.mutable:
            raise Unsupported("imported memory can back only immutable textures and buffers")
        if spec.layout != GENERAL and not self._semaphores.kinds:
            raise Unsupported("only a semaphore tells an image's layout, and there are none")
        with declinable(), ExitStack() as on_failure:
            source, memory = self.exporter.export(self.importer.adapt(spec), on_failure)
            if reason := memory.unfit_for.get(LAYOUTS[spec.layout]):
                raise Unsupported(reason)
            self.importer.check_layout(spec, lambda *other: self.exporter.export(*other)[1])
            on_failure.pop_all()
        self._memories[source] = memory
        return cast(View, source)

    def adopt(self, source: View) -> BasePair:
        with self._exporters_turn:  # No two threads may use one queue at once.
            self.exporter.side.finish()
        with ExitStack() as cleanup:
            return self._import(source, cleanup)

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BasePair:
        with ExitStack() as cleanup:
            source = cleanup.enter_context(closing(self.make(spec)))
            if before:
                before(source)
                self.exporter.side.finish()
            return self._import(source, cleanup)

    def adopt_export(self, source: View, memory: ExternalMemory, cleanup: ExitStack) -> BasePair:
        """Share an object of the exporter's that `make` did not give."""
        self._memories[source] = memory
        return self._import(source, cleanup)

    def _import(self, source: View, cleanup: ExitStack) -> BasePair:
        with declinable(), self.judging_refusals(source.spec):
            imported = self.importer.adopt(source.spec, self._memories[source], cleanup)
        if self.exporter is self._home:
            return BasePair(self, source, imported, cleanup.pop_all())
        self._bring_home(source, imported, cleanup)
        return BasePair(self, imported, source, cleanup.pop_all())

    def _bring_home(self, source: View, view: View, cleanup: ExitStack) -> None:
        """Give the home a new view of the peer's object. It owns that for as long as it has any."""

        def change_to(views: list[View]) -> None:
            if before := self._imports.pop(source, None):
                self._semaphores.hand_over(self._home, before, self._peer, [source], "finish")
            if views:
                self._semaphores.hand_over(self._peer, [source], self._home, views, "finish")
                self._imports[source] = views

        change_to([*self._imports.get(source, ()), view])
        cleanup.callback(
            lambda: change_to([it for it in self._imports.get(source, ()) if it is not view])
        )

    def share_beside(self, first: BasePair) -> BasePair:
        at_home = self.exporter is self._home
        source, imported = (first.home, first.peer) if at_home else (first.peer, first.home)
        export: Any = self.exporter.export
        with ExitStack() as cleanup:
            with declinable():
                twin, memory = export(replace(source.spec, offset=False), cleanup, source)
            memory = memory._replace(new_handle=self._memories[source].new_handle, beside=imported)
            return self.adopt_export(twin, memory, cleanup)

    def from_lost_owner(self, spec: Spec, fill: Callable[[View], None], cleanup: ExitStack) -> View:
        """A buffer is imported only afterwards. An image needs its exporter for the hand-over."""
        importer = self.importer
        with ExitStack() as owner, declinable(), self.judging_refusals(spec):
            exporter = type(self.exporter)(owner.enter_context(closing(self.exporter.open_again())))  # type: ignore[call-arg]
            source, memory = exporter.export(importer.adapt(spec), owner)
            fill(source)
            if spec.target.is_buffer:
                exporter.release([source], None)
                exporter.side.finish()
                handle = memory.new_handle()
                owner.close()
                late = memory._replace(new_handle=lambda: handle)
                importer.acquire([view := importer.adopt(source.spec, late, cleanup)], None)
            else:
                view = importer.adopt(source.spec, memory, cleanup)
                semaphores = owner.enter_context(closing(Semaphores(exporter, importer)))
                semaphores.share()
                semaphores.hand_over(exporter, [source], importer, [view], "finish")
        return cast(View, view)

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[list[View]]:
        sync = sync or self.usual_sync
        if sync not in ("finish", *self._semaphores.kinds):
            apis = " and ".join(dict.fromkeys((self.home.title, self.peers[0].title)))
            kind = "semaphores" if sync == BINARY else f"{sync} semaphores"
            raise Unsupported(f"the two sides, {apis}, do not both have {kind} as {handles.PLURAL}")
        peers = [pair.peer for pair in resources]
        homes = [it for pair in resources for it in self._imports.get(pair.peer, [pair.home])]
        self._semaphores.hand_over(self._home, homes, self._peer, peers, sync)
        try:
            yield peers
        finally:
            self._semaphores.hand_over(self._peer, peers, self._home, homes, sync)

    def close(self) -> None:
        self._opened.close()


def memory_variants(*names: str) -> tuple[Variant, ...]:
    return tuple(each for each in ExternalMemoryRoute.variants if each.name in names)
