"""The CPU's half of a dma-buf route. Its work is always done on return."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.cpu.side import CPUSide, MappedView
from pytest_gpuinterop.apis.dma_buf import (
    LINEAR,
    NO_FENCE,
    DmaBuf,
    DmaBufExporter,
    DmaBufHalf,
    DmaBufImporter,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side
from pytest_gpuinterop.base.errors import DriverError, Unsupported


class _CPUHalf(DmaBufHalf[MappedView]):
    """What both halves have. Each access is between two DMA_BUF_IOCTL_SYNC, so owning is free."""

    side: CPUSide
    has_fences = is_implicit = True

    def release(self, views: Sequence[MappedView]) -> None:
        pass

    acquire = release

    def new_fence(self) -> int:
        return NO_FENCE

    def wait_for(self, fence: int) -> None:
        linux.wait_for(fence)
        linux.close(fence)


class CPUExporter(_CPUHalf, DmaBufExporter[MappedView]):
    """The CPU as an exporter. It stands for a camera or a decoder."""

    def __init__(self, side: CPUSide) -> None:
        self.side = side

    def exports(self, spec: Spec) -> Sequence[int]:
        return [LINEAR]

    def make(self, spec: Spec) -> MappedView:
        return self.side.create(spec)

    def export(self, view: MappedView, cleanup: ExitStack) -> DmaBuf:
        descriptors = dict.fromkeys(plane.descriptor for plane in view.source.planes)
        copies = {each: linux.duplicate(each) for each in descriptors}
        for copy in copies.values():
            cleanup.callback(linux.close, copy)
        planes = [it._replace(descriptor=copies[it.descriptor]) for it in view.source.planes]
        return view.source._replace(planes=planes)


class CPUImporter(_CPUHalf, DmaBufImporter[MappedView]):
    """The CPU as an importer. It sees the bytes, so no two APIs agree on a wrong layout unseen."""

    def __init__(self, device: str, home: Side) -> None:
        self.side = CPUSide()

    def imports(self, spec: Spec) -> Sequence[int]:
        return [LINEAR]

    def adopt(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> MappedView:
        try:
            return cleanup.enter_context(closing(MappedView.of(spec, source)))
        except DriverError as error:
            raise Unsupported(f"an exporter need not allow a mapping, and {error}") from None


EXPORTER, IMPORTER = CPUExporter, CPUImporter
