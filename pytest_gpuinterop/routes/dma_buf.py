"""Any route on which the home exports a dma-buf and each peer imports it, with any fence."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.cpu import CPU
from pytest_gpuinterop.apis.cpu.side import planes_of, row_bytes
from pytest_gpuinterop.apis.dma_buf import (
    LINEAR,
    PEER_DEVICE_VARIABLE,
    DmaBuf,
    DmaBufExporter,
    DmaBufHalf,
    DmaBufImporter,
    modifier_name,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, Side, View, declinable
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unavailable, Unsupported, may_decline
from pytest_gpuinterop.routes.base import (
    ENCODING_VARIANTS,
    BasePair,
    Promises,
    SequencedRoute,
    Variant,
    by_other_call,
    sampled_as,
)
from pytest_gpuinterop.routes.refusals import PLAINEST, Control

_SPELLS_OF_WORK = (1, 4, 16)

_Importer = DmaBufImporter[Any]


class Holder(NamedTuple):
    """One API's half, and its views of what is handed over."""

    half: DmaBufHalf[Any]
    views: Sequence[View]


def hand_over(giver: Holder, taker: Holder, sync: str, descriptors: Sequence[int]) -> None:
    """With "implicit", an API that is not has its sync files moved into the dma-bufs, or out."""
    for half in (giver.half, taker.half):
        needs_fences = sync == "sync-file" or (sync == "implicit" and not half.is_implicit)
        if needs_fences and not half.has_fences:
            raise Unsupported(
                f"{half.side.driver.device} has no sync files in {half.side.driver.api}"
            )
    giver.half.release(giver.views)
    if sync == "sync-file":
        taker.half.wait_for(giver.half.new_fence())
    elif sync == "implicit":
        if not giver.half.is_implicit:
            fence = giver.half.new_fence()
            try:
                for descriptor in descriptors:
                    linux.add_fence(descriptor, fence)
            finally:
                linux.close(fence)
        for descriptor in () if taker.half.is_implicit else descriptors:
            taker.half.wait_for(linux.fence_of(descriptor))
    else:
        giver.half.side.finish()
    taker.half.acquire(taker.views)


def _write_slowly(half: DmaBufHalf[Any], view: View, method: str, spells: int) -> None:
    box = view.spec.box()
    for _ in range(spells):
        half.side.keep_busy()
    view.write(method, box, np.zeros((*box.shape, 4), np.float32))


def adds_fence(half: DmaBufHalf[Any], view: View, method: str, descriptor: int) -> bool:
    """Whether the dma-buf is seen to have a fence while a typed write waits behind slow work."""
    for spells in _SPELLS_OF_WORK:
        _write_slowly(half, view, method, spells)
        half.release([view])
        has_fence = linux.is_being_written(descriptor)
        half.side.finish()
        if has_fence:
            return True
    return False


def overtakes_fence(
    giver: Holder, writer: str, taker: Holder, reader: str, descriptor: int
) -> bool:
    """Whether the taker is seen to end a read while the dma-buf still has the giver's fence."""
    (written,), (read,) = giver.views, taker.views
    _write_slowly(giver.half, written, writer, _SPELLS_OF_WORK[-1])
    hand_over(giver, taker, "implicit", [descriptor])
    read.read(reader, read.spec.box())
    overtook = linux.is_being_written(descriptor)
    hand_over(taker, giver, "finish", [descriptor])
    giver.half.side.finish()
    return overtook


class _DmaBufPair(BasePair):
    """An exported image, and one peer's image on it."""

    importer: _Importer
    dma_buf: DmaBuf


class DmaBufRoute(SequencedRoute):
    """A route that needs only `name`, `home` and `peers`. It opens if any of its peers does.

    No format is required. What one side claims to export and the other to import is, although
    an importer may decline an offset or a pitch that its own device did not choose.
    """

    specification = "the dma-buf extensions of EGL and Vulkan, and Linux's drm_fourcc.h"
    clause = "a format, a modifier and each plane's offset and pitch tell where every texel lies"
    targets = ("2d",)
    platform = "linux"
    variants: ClassVar[tuple[Variant, ...]] = (
        # Some drivers compress only an image of this size or more.
        Variant(
            "modifiers", ("2d",), {"each_modifier": True, "size": (259, 131, 1)}, every_format=True
        ),
        sampled_as("yuv-modifiers", encoding="bt601-narrow", each_modifier=True),
        *ENCODING_VARIANTS,
        by_other_call("2d"),
    )
    without_variants = ("mip2",)
    syncs = ("finish", "implicit", "sync-file")
    outlives_home = lean = True
    shares_mutable = False
    promises = Promises("import", shares_twice=True)

    def __init__(self, home_side: Side) -> None:
        super().__init__(home_side)
        self.exporter: DmaBufExporter[Any] = self.home.load("dma_buf").EXPORTER(home_side)
        self._importers: dict[str, _Importer | Unavailable] = {}
        self._ignored_fences: dict[Api, str] = {}
        self._opened = ExitStack()
        self._first = self._first_importer()

    def _first_importer(self) -> _Importer:
        for importer in self._open_importers():
            return importer
        problems = [each for each in self._importers.values() if isinstance(each, Unavailable)]
        reasons = "; ".join(dict.fromkeys(problem.reason for problem in problems))
        raise Unavailable(
            f"no API imports dma-bufs: {reasons}", problems[0].remedy, problems[0].cause
        )

    def _open_importers(self) -> Iterator[_Importer]:
        for peer in (each for each in self.peers if recording.is_wanted(each.prefix)):
            with suppress(Unsupported):
                yield self.importer(peer.prefix)

    def importer(self, prefix: str) -> _Importer:
        """Raises `Unsupported` if that peer cannot be opened here."""
        if not prefix:
            return self._first
        if prefix not in self._importers:
            api = next(peer for peer in self.peers if peer.prefix == prefix)
            chosen = os.environ.get(PEER_DEVICE_VARIABLE)
            try:
                opened = api.load("dma_buf").IMPORTER(
                    chosen or self.home_side.locator, self.home_side
                )
            except Unavailable as problem:
                if problem.cause is Cause.REFUSED:
                    raise
                self._importers[prefix] = problem
            else:
                self._importers[prefix] = opened
                self._opened.callback(opened.side.close)
                self.emulated = self.emulated or opened.emulated or self.exporter.emulated
        found = self._importers[prefix]
        if isinstance(found, Unavailable):
            raise Unsupported(f"{found.reason}. {found.remedy}")
        return found

    def side(self, peer: str = "") -> Side:
        return self.importer(peer).side

    def drivers(self) -> list[Driver]:
        every = [half.side.driver for half in (self.exporter, *self._open_importers())]
        return list(dict.fromkeys(driver for driver in every if driver.api != CPU.name))

    def modifiers(self, spec: Spec) -> Mapping[str, int]:
        offered = self.exporter.exports(spec)
        if self.exporter.takes_modifier:
            importers = [self.importer(spec.peer)] if spec.peer else self._open_importers()
            taken = [importer.imports(spec) for importer in importers]
            common = [each for each in offered if all(each in listed for listed in taken)]
            if not common:
                lists = (
                    ", ".join(map(modifier_name, each)) or "none" for each in (offered, taken[0])
                )
                said = "the exporter lists {}, and the importer {}".format(*lists)
                raise Unsupported(f"{spec.format} has no modifier in common: {said}")
            offered = sorted(common, key=LINEAR.__eq__)  # An application takes linear last.
        return {modifier_name(each): each for each in offered}

    def make(self, spec: Spec) -> View:
        if spec.mutable:
            raise Unsupported("a dma-buf's storage cannot be specified anew")
        if spec.levels > 1:
            raise Unsupported("a dma-buf has one level")
        if spec.modifier is None and self.exporter.takes_modifier:
            spec = replace(spec, modifier=next(iter(self.modifiers(spec).values())))
        with declinable():
            view: View = self.exporter.make(spec)
        return view

    def adopt(self, source: View) -> _DmaBufPair:
        with ExitStack() as cleanup:
            return self._import(source, cleanup)

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> _DmaBufPair:
        self.importer(spec.peer)
        with ExitStack() as cleanup:
            source = cleanup.enter_context(closing(self.make(spec)))
            if before:
                before(source)
            return self._import(source, cleanup)

    def controls(self, spec: Spec) -> Iterator[Control]:
        """Each plane's layout in `rgba8`, unless the importer is given its own device's export."""
        ours, theirs = self.home_side.driver, self.side(spec.peer).driver
        if ours.device == theirs.device or (ours.uuid.strip("0") and ours.uuid == theirs.uuid):
            return
        for plane in planes_of(spec):
            width, rest = divmod(row_bytes(plane), 4)
            control = replace(PLAINEST, size=(width + bool(rest), *plane.size[1:]))
            control = replace(control, pitch=spec.pitch, offset=spec.offset, modifier=spec.modifier)
            # No `rgba8` has such a pitch, and no other format has planes to keep apart.
            is_plainest = spec.disjoint or (rest and spec.pitch == "tight")
            yield Control("this layout", spec if is_plainest else control)

    def _export(self, source: View, cleanup: ExitStack) -> DmaBuf:
        """An exporter that takes no modifier lists nothing, and so has claimed nothing."""
        with nullcontext() if self.exporter.takes_modifier else may_decline("an export"):
            return self.exporter.export(source, cleanup)

    def _import(self, source: View, cleanup: ExitStack) -> _DmaBufPair:
        importer, dma_buf = self.importer(source.spec.peer), self._export(source, cleanup)
        spec = replace(source.spec, format=dma_buf.format, modifier=dma_buf.modifier)
        if dma_buf.modifier not in importer.imports(spec):
            what = f"{dma_buf.format} with the modifier {modifier_name(dma_buf.modifier)}"
            raise Unsupported(f"it is exported as {what}, which the importer does not list")
        with declinable(), self.judging_refusals(source.spec):
            pair = _DmaBufPair(
                self, source, importer.adopt(spec, dma_buf, cleanup), cleanup.pop_all()
            )
        pair.importer, pair.dma_buf = importer, dma_buf
        return pair

    def acquired(
        self, resources: Sequence[_DmaBufPair], sync: str = ""
    ) -> AbstractContextManager[Sequence[View]]:
        return self._handed_over(resources, sync, resources[0].importer.working())

    def lent(
        self, resources: Sequence[_DmaBufPair], sync: str
    ) -> AbstractContextManager[Sequence[View]]:
        return self._handed_over(resources, sync, nullcontext())

    @contextmanager
    def _handed_over(
        self, resources: Sequence[_DmaBufPair], sync: str, meanwhile: AbstractContextManager[None]
    ) -> Iterator[Sequence[View]]:
        importer = resources[0].importer
        if any(pair.importer is not importer for pair in resources):
            raise ValueError("objects that are handed over at once must have one peer")
        if sync == "implicit":
            self._require_implicit_fences(resources[0].home.spec.peer)
        home = Holder(self.exporter, [pair.home for pair in resources])
        peer = Holder(importer, [pair.peer for pair in resources])
        descriptors = {plane.descriptor for pair in resources for plane in pair.dma_buf.planes}
        hand_over(home, peer, sync, sorted(descriptors))
        try:
            with meanwhile:
                yield peer.views
        finally:
            hand_over(peer, home, sync, sorted(descriptors))

    def _require_implicit_fences(self, prefix: str) -> None:
        """Linux obliges no driver to add fences, or to wait for them. So each is first seen to."""
        peer = next(each for each in self.peers if prefix in ("", each.prefix))
        if peer not in self._ignored_fences:
            self._ignored_fences[peer] = self._what_ignores_fences(peer)
        if reason := self._ignored_fences[peer]:
            raise Unsupported(reason)

    @recording.step("on_a_twin")
    def _what_ignores_fences(self, peer: Api) -> str:
        with closing(self.share(replace(PLAINEST, peer=peer.prefix))) as pair:
            descriptor, drawn = pair.dma_buf.planes[0].descriptor, {}
            home = Holder(self.exporter, [pair.home])
            other = Holder(pair.importer, [pair.peer])
            for api, (half, (view,)) in ((self.home, home), (peer, other)):
                drawn[half] = writer = next((it.name for it in api.writers if it.draws), "")
                if half.is_implicit and writer and not adds_fence(half, view, writer, descriptor):
                    return f"{api.title} adds no fence to a dma-buf that it draws to"
            for giver, taker, api in ((home, other, peer), (other, home, self.home)):
                reader = next((it.name for it in api.readers if it.name == "sample"), "")
                race = (giver, drawn[giver.half], taker, reader, descriptor)
                can_race = drawn[giver.half] and reader and taker.half.is_implicit
                if can_race and overtakes_fence(*race):
                    return f"{api.title} does not wait for a dma-buf's own fences"
        return ""

    def close(self) -> None:
        self._opened.close()
