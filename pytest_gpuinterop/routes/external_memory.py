"""Any route on which one API exports memory and the other imports it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from pytest_gpuinterop.apis.external import LAYOUTS, Exporter, ExternalMemory, Importer, Sharer
from pytest_gpuinterop.apis.resource import GENERAL, Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.routes.base import BasePair, BaseRoute, Variant

_Half = Sharer[Any, Any]
_LAYOUT_FORMATS = ("rgba8", "depth_component32f")


class ExternalMemoryRoute(BaseRoute):
    """A route that needs only `name`, `home`, `peers`, `targets`, and the exporter as `owner`.

    No specification requires a format of it. So whatever one API claims to export, in a way that
    the other claims to import, is required, and the rest is unsupported.
    """

    variants = (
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
    syncs = ("finish", "semaphore")
    outlives_home = True

    def __init__(self, home_side: Side) -> None:
        super().__init__(home_side)
        self._home: _Half = self.home.load("external").SHARER(home_side)
        peer_class = self.peers[0].load("external").SHARER
        self._semaphore_cleanup = ExitStack()
        # By the half that signals it: that half's semaphore, and the same as the other's.
        self._semaphores: dict[_Half, tuple[object, object]] = {}
        self._last_giver: _Half | None = None
        with ExitStack() as undo:
            side = undo.enter_context(closing(peer_class.open_beside(self._home.identity())))
            self._peer: _Half = peer_class(side)
            halves: Any = (self._home, self._peer)
            self.exporter: Exporter[Any, Any] = halves[self.owner == "peer"]
            self.importer: Importer[Any, Any] = halves[self.owner != "peer"]
            undo.callback(self._semaphore_cleanup.close)
            if self._home.has_semaphores and self._peer.has_semaphores:
                self._open_semaphores()
            undo.pop_all()

    def _open_semaphores(self) -> None:
        try:
            self._share_semaphores()
        except DriverError as error:
            reason = f"Both APIs advertise semaphores, but {error}"
            raise Unavailable(reason, "Report this to the driver's vendor", Cause.REFUSED) from None

    def _share_semaphores(self) -> None:
        """One for each direction. Every signal is followed at once by its wait."""
        cleanup = self._semaphore_cleanup
        for giver in (self._home, self._peer):
            exported, descriptor = self.exporter.export_semaphore(cleanup)
            ends = (exported, self.importer.adopt_semaphore(descriptor, cleanup))
            self._semaphores[giver] = ends if giver is self.exporter else (ends[1], ends[0])

    @property
    def usual_sync(self) -> str:
        return "semaphore" if self._semaphores else "finish"

    def side(self, peer: str = "") -> Side:
        return self._peer.side

    def _export(self, spec: Spec, cleanup: ExitStack) -> tuple[View, ExternalMemory]:
        if spec.mutable:
            raise Unsupported("imported memory can back only immutable textures and buffers")
        if spec.layout != GENERAL and not self._semaphores:
            raise Unsupported("only a semaphore tells an image's layout, and there are none")
        source, memory = self.exporter.export(spec, cleanup)
        if reason := memory.unfit_for.get(LAYOUTS[spec.layout]):
            raise Unsupported(reason)
        self.importer.check_layout(spec, lambda *other: self.exporter.export(*other)[1])
        return source, memory

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BasePair:
        with ExitStack() as cleanup:
            source, memory = self._export(spec, cleanup)
            if before:
                before(source)
                self.exporter.side.finish()
            imported = self.importer.adopt(spec, memory, cleanup)
            if self.exporter is self._home:
                return BasePair(self, source, imported, cleanup.pop_all())
            self._hand_over(self._peer, [source], self._home, [imported], wait=True)
            return BasePair(self, imported, source, cleanup.pop_all())

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[list[View]]:
        if sync == "semaphore" and not self._semaphores:
            apis = f"{self.home.title} and {self.peers[0].title}"
            raise Unsupported(f"{apis} do not both have semaphores as file descriptors")
        wait = sync == "finish" or not self._semaphores
        homes, peers = [pair.home for pair in resources], [pair.peer for pair in resources]
        self._hand_over(self._home, homes, self._peer, peers, wait)
        try:
            yield peers
        finally:
            self._hand_over(self._peer, peers, self._home, homes, wait)

    def _hand_over(
        self, giver: _Half, given: list[View], taker: _Half, taken: list[View], wait: bool
    ) -> None:
        """Where there are semaphores, "finish" uses them too, and adds a wait on the host.

        An API may learn an image's layout, and resolve its compression, only at a semaphore.
        """
        signalled, awaited = self._semaphores.get(giver, (None, None))
        again, self._last_giver = self._last_giver is giver, giver
        try:
            if again and signalled:  # A semaphore must not be signalled before its last wait ends.
                taker.side.finish()
            giver.release(given, signalled)
            if wait:
                giver.side.finish()
            taker.acquire(taken, awaited)
        except DriverError as error:
            if self._semaphores and not error.sticky:
                # A signal whose wait failed would let one API run ahead in every later case.
                self._semaphore_cleanup.close()
                self._share_semaphores()
            raise

    def close(self) -> None:
        with closing(self._peer.side):
            self._semaphore_cleanup.close()
