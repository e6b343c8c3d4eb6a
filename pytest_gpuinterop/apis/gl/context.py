"""What a GL context offers, whichever window system made it."""

from abc import ABC, abstractmethod

from pytest_gpuinterop.apis.side import NativeHandles

ES = "es"
MINIMUM_VERSION = {"core": (3, 3), "compatibility": (3, 3), ES: (3, 1)}


class Context(ABC):
    """It is current on the calling thread once made."""

    window: str
    profile: str

    @abstractmethod
    def handles(self) -> NativeHandles: ...

    @abstractmethod
    def make_current(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
