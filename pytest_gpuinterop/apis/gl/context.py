"""What a GL context offers, whichever window system made it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.errors import Unsupported

ES = "es"
MINIMUM_VERSION = {"core": (3, 3), "compatibility": (3, 3), ES: (3, 0)}


@dataclass(frozen=True)
class FramebufferOpening(Opening):
    """A request for a context with a default framebuffer: RGBA8, 24-bit depth and stencil."""

    size: tuple[int, int] = (1, 1)


class NativeHandles(NamedTuple):
    """What another API needs to find a GL context."""

    binding: str  # "egl", "glx", "wgl" or "cgl".
    display: int  # The EGLDisplay, Display* or HDC; for CGL, the share group.
    context: int


class Context(ABC):
    """A GL context of some window system. It is current on the calling thread once made."""

    window: str
    profile: str

    @property
    def render_node(self) -> str:
        """The path of its device's DRM render node, if the window system tells."""
        return ""

    @abstractmethod
    def handles(self) -> NativeHandles: ...

    @abstractmethod
    def make_current(self) -> None: ...

    def sibling(self, version: tuple[int, int]) -> "Context":
        """A new context in this one's share group, made current."""
        raise Unsupported("this context is not ours to share with")

    def leave_thread(self) -> None:
        """Leave this thread with no current context."""
        raise Unsupported("this context is not ours to move")

    @abstractmethod
    def close(self) -> None: ...
