"""Handing dma-bufs from one API to another, with each kind of fence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.dma_buf import DmaBufHalf
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.errors import Unsupported

_SPELLS_OF_WORK = (1, 4, 16)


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
