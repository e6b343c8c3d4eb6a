"""The contract of an API side: it writes and reads its own objects, and knows no other API."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.tolerance import EXACT, Tolerance


@dataclass(frozen=True, eq=False)
class Method:
    """One way to write or to read.

    A raw method moves codes, and a typed one moves values (see `formats.codecs`).
    `applies` says where the API defines the method at all; it decides which cases exist, so it
    must not ask a driver.
    """

    name: str
    typed: bool = False
    applies: Callable[[Format, Target], bool] = lambda fmt, target: True
    tolerance: Callable[[Format], Tolerance] = lambda fmt: EXACT
    constant: bool = False  # It writes one texel value everywhere, as a clear does.
    partial: bool = True  # It can write less than a whole level.


@dataclass(frozen=True, eq=False)
class Api:
    """What is known of an API without loading it. List the plainest methods first."""

    prefix: str  # In case ids: "cl".
    name: str  # In `blame`: "opencl".
    title: str  # In sentences: "OpenCL".
    writers: tuple[Method, ...]
    readers: tuple[Method, ...]


@dataclass(frozen=True)
class Driver:
    """Who answered."""

    api: str  # `Api.name`.
    vendor: str
    device: str
    version: str
    software: bool
    uuid: str = ""  # The device's, in hex, where the API tells.


class NativeHandles(NamedTuple):
    """What another API needs to find a GL context."""

    binding: str  # "egl", "glx", "wgl" or "cgl".
    display: int  # The EGLDisplay, Display* or HDC; for CGL, the share group.
    context: int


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

    @property
    @abstractmethod
    def native(self) -> Any:
        """The ecosystem's own object, which fixtures hand to users."""

    @abstractmethod
    def write(self, method: str, box: Box, data: Array) -> None:
        """Start the write. It may still be running on return, but `data` is no longer needed."""

    @abstractmethod
    def read(self, method: str, box: Box) -> Array:
        """Wait for this API's earlier work on the resource, and return the data."""

    @abstractmethod
    def close(self) -> None:
        """Release the object. A second call does nothing."""


class Side(ABC):
    """One API, opened on one device."""

    driver: Driver

    @abstractmethod
    def create(self, spec: Spec) -> View:
        """Make an ordinary, unshared object, or raise `Unsupported`."""

    @abstractmethod
    def close(self) -> None:
        """Release the context."""
