"""The contract of an API side: it writes and reads its own objects, and knows no other API."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, cast

from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.windows import is_wine
from pytest_gpuinterop.base import last_call, recording
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.base.libraries import Library
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array

# GL has no query for this, and a driver that is layered on a CPU device may call itself a GPU.
_SOFTWARE = re.compile(
    r"llvmpipe|softpipe|swrast|\bswr\b|lavapipe|swiftshader|software|basic render|gdi generic", re.I
)
_DRM_SHIM = "drm-shim stands in for the GPU, so no data moves"

_NOTHING = nullcontext()


def is_software_name(device: str) -> bool:
    return bool(_SOFTWARE.search(device))


def has_no_gpu_behind() -> bool:
    """Whether a GPU's real driver runs on Mesa's imitation of the kernel."""
    return "drm_shim" in os.environ.get("LD_PRELOAD", "")


def stand_ins() -> list[str]:
    """A clause for each thing in this process that is not what it claims to be."""
    found = [_DRM_SHIM] if has_no_gpu_behind() else []
    if os.environ.get("MESA_GL_VERSION_OVERRIDE"):
        found.append("MESA_GL_VERSION_OVERRIDE stands in for OpenGL's own version")
    if is_wine():
        found.append("Wine stands in for Windows")
    if declared := os.environ.get("GPUINTEROP_STAND_IN"):
        found.append(declared)
    return found


@dataclass(frozen=True)
class Opening:
    """A request to open a side. An empty field leaves the choice to the side."""

    setup: str = ""  # One of the API's `setups`.
    device: str = ""  # An index, a part of a name, or a render node such as /dev/dri/renderD128.
    version: tuple[int, int] | None = None  # The lowest of the API's that will do.
    profile: str = ""

    def chooses(self, index: int, name: str, render_node: str = "") -> bool:
        """Whether `device` means the device that has this place, this name and this node."""
        wanted = self.device.lower()
        if wanted.isdecimal():
            return int(wanted) == index
        return wanted in name.lower() or render_node.lower().endswith("/" + wanted.split("/")[-1])


@dataclass(frozen=True)
class Driver:
    """The driver and device behind an open side."""

    api: str  # `Api.name`.
    vendor: str
    device: str
    version: str
    software: bool
    uuid: str = ""  # The device's, in hex, where the API tells.
    libraries: tuple[Library, ...] = ()  # From `builds.with_libraries`.


class View(ABC):
    """One API's hold on a resource, shared or not.

    Data has the shape `(*box.shape, channels)`. Codes are in `format`'s channel order and dtype,
    whatever order or padding the API stores; values always have four channels. A multisample
    object gets a texel's value in every sample, and texel (x, y) is read from sample
    `(x + y) % samples`. A method that this driver cannot use here raises `Unsupported`.
    """

    spec: Spec
    format: Format  # `spec.format`, with the precision that the driver really stores.
    flaw: str = ""  # How the API misdescribes it, where the data can be reached all the same.
    hides_padding = False  # Its shaders must see an alpha of 1, whatever a padded format has there.
    encoding_is_a_hint = False  # It may turn YUV into RGB otherwise than `spec.encoding` asks.

    @property
    @abstractmethod
    def native(self) -> object:
        """The ecosystem's own object, which fixtures hand to users."""

    @abstractmethod
    def write(self, method: str, box: Box, data: Array) -> None:
        """Start the write. It may still be running on return, but `data` is no longer needed."""

    @abstractmethod
    def read(self, method: str, box: Box) -> Array:
        """Wait for this API's earlier work on the resource, and return the data."""

    def start_read(self, method: str, box: Box) -> Callable[[], Array]:
        """Queue a `queued` method's read. The result waits for it, once, even if this is closed."""
        raise Unsupported("it cannot be read without waiting")

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        """For reproducers: what the driver puts in host memory when `read` gives `data`."""
        return [data if typed else codecs.pack(self.format, data)]

    def plane(self, index: int) -> "View":
        """One plane of a planar object, with `spec.plane(index)`. It needs no closing."""
        raise NotImplementedError(f"{type(self).__name__} has no planes")

    @abstractmethod
    def close(self) -> None:
        """Release the object. A second call does nothing."""


class Side(ABC):
    """One API, opened on one device."""

    driver: Driver
    setup = ""  # That in which it opened, if it chose one by itself.
    locator = ""  # What chooses its device in another API: its render node, where that is known.
    emulated = False  # A wrapper of ours stands before its driver.
    copies_buffers = False  # It has `copy_buffer`.
    process = "self"  # The id of the one that holds the driver, as /proc has it.

    @abstractmethod
    def create(self, spec: Spec) -> View:
        """Make an ordinary, unshared object, or raise `Unsupported`."""

    def finish(self) -> None:  # noqa: B027
        """Wait for all work so far. A side that queues nothing has nothing to do."""

    def check_alive(self) -> None:  # noqa: B027
        """Raise `ContextLost`, in an API whose calls give no error once the context has ended."""

    def keep_busy(self) -> None:  # noqa: B027
        """Put a few milliseconds of work before the next write, so that a missing wait shows."""

    def is_busy(self) -> bool | None:
        """Whether the work of `keep_busy` is still running. None if the side cannot tell."""
        return None

    def copy_buffer(self, source: Any, destination: Any) -> None:
        """Queue a copy on the device, between two of its own buffers of one size."""
        raise NotImplementedError

    def make_current(self) -> None:  # noqa: B027
        """Let this thread's next calls go to this side, in an API where that must be said."""

    def set_aside(self) -> AbstractContextManager[None]:
        """Around a fixture's transfer: whatever a test has set here that could steer it."""
        return _NOTHING

    def leave_thread(self) -> None:  # noqa: B027
        """Leave this thread with no context. `make_current` undoes that, on any thread."""

    def switch_queue(self) -> None:
        """Go on in a new queue, or in the first again, after all work so far. See `Api.queues`."""
        raise NotImplementedError

    def memory_in_use(self) -> dict[str, int]:
        """Bytes on the device, by the name of each gauge. Only their changes are looked at."""
        return {}

    @abstractmethod
    def close(self) -> None:
        """Release the context."""


class ForwardingView(View):
    """A view that stands for one which must be reached in a certain way, or in another place."""

    @abstractmethod
    def _forward(self, method: str, *arguments: object) -> Any:
        """Call the real view's method."""

    def write(self, method: str, box: Box, data: Array) -> None:
        self._forward("write", method, box, data)

    def read(self, method: str, box: Box) -> Array:
        return cast(Array, self._forward("read", method, box))

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        return list(self._forward("as_read", method, typed, data))

    def close(self) -> None:
        self._forward("close")


class ForwardingSide(Side):
    """The same for a side. A subclass defines `create`, to wrap the view."""

    @abstractmethod
    def _forward(self, method: str, *arguments: object) -> Any:
        """Call the real side's method."""

    def finish(self) -> None:
        self._forward("finish")

    def keep_busy(self) -> None:
        self._forward("keep_busy")

    def is_busy(self) -> bool:
        return bool(self._forward("is_busy"))

    def close(self) -> None:
        self._forward("close")


class StatefulSide(Side):
    """The side of an API whose context has bindings and settings, which sharing must not use."""

    @abstractmethod
    def bound(self, view: View) -> AbstractContextManager[None]:
        """Keep one of its objects bound."""

    @abstractmethod
    def unusual_state(self) -> AbstractContextManager[Callable[[], Mapping[str, str]]]:
        """Move every setting from its default, and give a function that reads them all."""

    def immediate_mode(self, view: View) -> AbstractContextManager[View]:
        """A view whose writes draw one colour, and make no call after that draw."""
        raise NotImplementedError


class RoamingSide(Side):
    """A home that sequences can move between contexts and threads."""

    @abstractmethod
    def open_second_context(self) -> None:
        """Make one that has the same objects. The first stays current."""

    @abstractmethod
    def stranger(self) -> Side:
        """A new side on the same device that has none of these objects. It is made current."""

    @abstractmethod
    def switch_context(self) -> None:
        """Go on in the one that is not current."""

    @abstractmethod
    def close_second_context(self) -> None:
        """Destroy it. The first is current."""

    @abstractmethod
    def left_bound(self, view: View, slot: int) -> AbstractContextManager[None]:
        """Keep an object bound and attached, in places that writing and reading leave alone."""

    @abstractmethod
    def respecify(self, view: View, spec: Spec) -> None:
        """Give a mutable object new storage, of undefined contents."""


@contextmanager
def _noted_as_declinable() -> Iterator[None]:
    recording.note("declinable", True)
    try:
        yield
    finally:
        recording.note("declinable", False)


def declinable(is_optional: object = True) -> AbstractContextManager[None]:
    """Around calls that a sound driver may refuse, so that a reproducer calls that no fault."""
    return _noted_as_declinable() if is_optional and recording.listener else _NOTHING


def driver_call(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Make a call that a crash names, that the trace logs, and that a reproducer repeats."""
    return last_call.make(name, function, *arguments)


class PlanarView(View):
    """A view that is written and read only through its planes."""

    def __init__(self, spec: Spec, planes: Sequence[View]) -> None:
        self.spec, self.format, self.planes = spec, spec.format, planes
        self.flaw = max(plane.flaw for plane in planes)

    @property
    def native(self) -> tuple[object, ...]:
        return tuple(plane.native for plane in self.planes)

    def plane(self, index: int) -> View:
        return self.planes[index]

    def write(self, method: str, box: Box, data: Array) -> None:
        raise NotImplementedError("each plane is written by itself")

    def read(self, method: str, box: Box) -> Array:
        raise NotImplementedError("each plane is read by itself")

    def close(self) -> None:
        for plane in self.planes:
            plane.close()
