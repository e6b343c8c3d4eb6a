"""The contract of dma-buf: an image in Linux's own kind of shared memory, with its layout told."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Generic, NamedTuple, TypeVar

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.formats import Format

PEER_DEVICE_VARIABLE = "GPUINTEROP_PEER_DEVICE"  # That on which to import, if not the exporter's.
LINEAR = 0
IMPLICIT = 2**56 - 1  # DRM_FORMAT_MOD_INVALID: a layout that only the same driver knows.
NO_FENCE = -1  # In place of a sync file, where the work is done already.
# By a modifier's top byte.
_VENDORS = "none intel amd nvidia samsung qcom vivante broadcom arm allwinner amlogic mtk apple"
_View = TypeVar("_View", bound=View)


def modifier_name(modifier: int) -> str:
    """Such as "intel:0x2". Baselines hold these, so they must never change."""
    if modifier in (LINEAR, IMPLICIT):
        return "linear" if modifier == LINEAR else "implicit"
    vendor, code = divmod(modifier, 2**56)
    return f"{dict(enumerate(_VENDORS.split())).get(vendor, hex(vendor))}:{code:#x}"


def fourcc(fmt: Format) -> int:
    return int.from_bytes(str(fmt.drm).encode(), "little")


class MemoryPlane(NamedTuple):
    """Where one plane lies. A modifier may add planes to the format's, such as for compression."""

    descriptor: int
    offset: int
    pitch: int


class DmaBuf(NamedTuple):
    """An exported image. Its descriptors stay the exporter's."""

    format: Format  # As it lies in memory, which OpenGL decides for itself.
    modifier: int
    planes: Sequence[MemoryPlane]


class DmaBufHalf(ABC, Generic[_View]):
    """One API's part in handing a dma-buf over."""

    side: Side
    has_fences: bool  # Whether it gives and takes sync files.
    is_implicit: bool  # Whether it is meant to use the dma-buf's own fences without being told.
    emulated = False

    def working(self) -> AbstractContextManager[None]:
        """Around a time in which this thread's calls are all for this side."""
        return nullcontext()

    @abstractmethod
    def release(self, views: Sequence[_View]) -> None:
        """Give these objects up after all work so far. It does not wait."""

    @abstractmethod
    def acquire(self, views: Sequence[_View]) -> None: ...

    @abstractmethod
    def new_fence(self) -> int:
        """A sync file that follows all work so far, and that the caller owns."""

    @abstractmethod
    def wait_for(self, fence: int) -> None:
        """Make later work wait for a sync file, which it takes over."""


class DmaBufExporter(DmaBufHalf[_View]):
    """The half that allocates: `EXPORTER` in an API's `dma_buf`. It is made from an open side."""

    takes_modifier = True  # Or else it chooses by itself, and `exports` only tells its choice.

    @abstractmethod
    def exports(self, spec: Spec) -> Sequence[int]:
        """The modifiers with which it claims to export such an image."""

    @abstractmethod
    def make(self, spec: Spec) -> _View:
        """An image with `spec.modifier`, or raise `Unsupported`."""

    @abstractmethod
    def export(self, view: _View, cleanup: ExitStack) -> DmaBuf: ...


class DmaBufImporter(DmaBufHalf[_View]):
    """The half that imports: `IMPORTER` in an API's `dma_buf`. Closing its side closes it."""

    @abstractmethod
    def __init__(self, device: str, home: Side) -> None:
        """Open a side on that device, or raise `Unavailable`. `home` must stay current."""

    @abstractmethod
    def imports(self, spec: Spec) -> Sequence[int]:
        """The modifiers with which it claims to import such an image."""

    @abstractmethod
    def adopt(self, spec: Spec, source: DmaBuf, cleanup: ExitStack) -> _View:
        """Make an image on it."""
