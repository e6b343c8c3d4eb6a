"""The contract of external memory: one API exports it, and another imports it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_gpuinterop.apis.handles import OPAQUE
from pytest_gpuinterop.apis.resource import GENERAL, Spec
from pytest_gpuinterop.apis.side import Driver, Side, View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unavailable

RENDER, SAMPLE, STORE = "render", "sample", "store"  # The uses that an image's memory may lack.
# The layouts in which an image is handed over, with the use that each needs, if any.
LAYOUTS = {
    GENERAL: "",
    "attachment": RENDER,
    "shader-read": SAMPLE,
    "transfer-src": "",
    "transfer-dst": "",
}

BINARY, TIMELINE = "semaphore", "timeline"  # The kinds of semaphore, named as their syncs are.
# A keyed mutex passes with one key to the exporter, and with another to the importer.
EXPORTER_KEY, IMPORTER_KEY, MUTEX_MILLISECONDS = 0, 1, 20_000
_View = TypeVar("_View", bound=View)
_Semaphore = TypeVar("_Semaphore")


def layout_name(spec: Spec) -> str:
    """What the names of its layout have in common in OpenGL and Vulkan."""
    attachment = "DEPTH_STENCIL_ATTACHMENT" if spec.format.is_depth else "COLOR_ATTACHMENT"
    names = {"attachment": attachment, "shader-read": "SHADER_READ_ONLY"}
    return names.get(spec.layout, spec.layout.upper().replace("-", "_"))


class DeviceIdentity(NamedTuple):
    """What two APIs must agree on to share opaque memory. UUIDs are in hex."""

    api_title: str
    name: str
    uuids: Sequence[str]  # A context may span several devices.
    driver_uuid: str
    luid: str = ""  # Direct3D has only this, and so it is what counts where it is given.


def no_such_device(title: str, found: Iterable[Driver], other: DeviceIdentity) -> Unavailable:
    """For an API, with this title, that has none of the other's UUIDs."""
    listed = ", ".join(f"{each.device} (UUID {each.uuid or 'unknown'})" for each in found)
    return Unavailable(
        f"{other.api_title} runs on {other.name} (UUID {', '.join(other.uuids)}), "
        f"but {title} has only {listed}",
        f"Install the {title} driver of the same GPU and release, or choose another GPU for "
        f"{other.api_title} with --gpu-device",
        Cause.OTHER_DEVICE,
    )


def no_such_adapter(
    title: str, found: Iterable[tuple[str, str]], other: DeviceIdentity
) -> Unavailable:
    """For an API whose devices, each a name and a LUID, do not include the other's adapter."""
    listed = ", ".join(f"{name} (LUID {luid or 'unknown'})" for name, luid in found)
    return Unavailable(
        f"{other.api_title} runs on {other.name} (LUID {other.luid}), "
        f"but {title} has only {listed}",
        f"Install that GPU's {title} driver, or choose another GPU with --gpu-device",
        Cause.OTHER_DEVICE,
    )


class ExternalMemory(NamedTuple):
    """The memory of an exported object, and what an importer must be told of it."""

    new_handle: Callable[[], int]  # The caller owns it: see `handles.importing`.
    size: int  # 0 where the exporter does not tell.
    offset: int
    dedicated: bool
    format_name: str  # The exporter's.
    unfit_for: Mapping[str, str]  # Why not, for each use that it was not made for.
    # Of a linear colour image's rows and layers. Asking ties a reproducer to this driver's answer.
    pitches: Callable[[], tuple[int, int]]
    handle_type: str = OPAQUE
    keyed_mutex: bool = False  # An importer's `acquire` and `release` must take it and give it up.
    memory_type: int | None = None  # Vulkan's, where another device has chosen it.
    beside: Any = None  # The importer's view of another object in this memory, whose import to use.


class Sharer(ABC, Generic[_View, _Semaphore]):
    """One API's half of a route over external memory. Its folder's `external.SHARER` is one.

    The constructor takes an open side, and raises `Unavailable` if that cannot share memory.
    """

    side: Side
    semaphores: Collection[str]  # The kinds that it shares.
    makes_semaphores = False  # It has `export_semaphore`.
    emulated = False
    has_keyed_mutexes = False

    def identity(self) -> DeviceIdentity:
        """An API without this cannot be a route's home."""
        raise NotImplementedError("this API does not tell another its device")

    @staticmethod
    def open_beside(other: DeviceIdentity, apart: bool) -> Side:
        """Open this API on another's device. An API without this can only be a route's home.

        `apart` asks for a context that no other side has.
        """
        raise NotImplementedError("this API cannot be opened on another's device")

    def open_again(self) -> Side:
        """A new context on the same device."""
        return self.open_beside(self.identity(), True)

    @abstractmethod
    def release(self, views: Sequence[_View], signal: _Semaphore | None, value: int = 0) -> None:
        """Give these objects up after all work so far, and then signal. It does not wait.

        Only a timeline has a `value`.
        """

    @abstractmethod
    def acquire(self, views: Sequence[_View], wait: _Semaphore | None, value: int = 0) -> None:
        """Take these objects, and make later work wait for the semaphore."""


class Exporter(Sharer[_View, _Semaphore]):
    """The half that allocates. `cleanup` gets the steps that release what a method makes."""

    @abstractmethod
    def export(self, spec: Spec, cleanup: ExitStack) -> tuple[_View, ExternalMemory]:
        """Make an object that can be imported, or raise `Unsupported`."""

    def export_semaphore(self, kind: str, cleanup: ExitStack) -> tuple[_Semaphore, int]:
        """A new one of a kind in `semaphores`, and a handle of it that the caller owns."""
        raise NotImplementedError(kind)


class Importer(Sharer[_View, _Semaphore]):
    """The half that puts an object on another's memory."""

    def adapt(self, spec: Spec) -> Spec:
        """What must be exported for it to import such an object. Raises `Unsupported`."""
        return spec

    def check_layout(self, spec: Spec, export: Callable[[Spec, ExitStack], ExternalMemory]) -> None:
        """Raise `Unsupported` if it would lay the object out otherwise than the exporter does."""

    @abstractmethod
    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> _View:
        """Make an object on the memory, or raise `Unsupported` if it does not claim such a one."""

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> _Semaphore:
        """Import one of a kind in `semaphores`. It takes the handle over, even if that fails."""
        raise NotImplementedError(kind)
