"""Handing objects between the two halves of a route over external memory."""

from contextlib import ExitStack
from itertools import count
from typing import Any

from pytest_gpuinterop.apis.external import BINARY, TIMELINE, Exporter, Importer, Sharer
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.errors import DriverError

Half = Sharer[Any, Any]


class Semaphores:
    """Of each kind that both halves have, one each way. A signal's wait follows at once."""

    def __init__(self, exporter: Exporter[Any, Any], importer: Importer[Any, Any]) -> None:
        self.kinds = [
            kind
            for kind in (BINARY, TIMELINE)
            if kind in exporter.semaphores and kind in importer.semaphores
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
