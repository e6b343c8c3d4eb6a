"""The contract of a format probe: what one device claims, and how each claim can be tested.

An API's folder has its `Probe` as `PROBE` in `probe`. That loads a driver, so only child processes
import it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.catalogue import Claims, FormatList
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, Opening, View
from pytest_gpuinterop.formats import Format


@dataclass
class DeviceFacts:
    """What a probe says of its device, apart from formats."""

    driver: Driver
    emulated: bool = False  # A stand-in driver answered, or a layer stood before the driver.
    sharing_extensions: dict[str, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Trial(NamedTuple):
    """One object, and the methods that the driver claims for it. The plainest come first."""

    place: str
    create: Callable[[], View]
    writers: list[Method]
    readers: list[Method]
    owed: tuple[str, ...] = ()  # Methods for which `Unsupported` would break a claim.
    # Set where the view gives all four components as a shader sees them: the format that they are
    # judged by. Components that it does not store are then checked too.
    colour: Format | None = None

    @classmethod
    def of(
        cls,
        place: str,
        api: Api,
        spec: Spec,
        create: Callable[[Spec], View],
        without: Iterable[str] = (),
        owed: tuple[str, ...] = (),
        colour: Format | None = None,
    ) -> "Trial":
        """With every method that the API defines there, less those named as "read blit"."""
        left_out = set(without)
        writers, readers = (
            [
                method
                for method in methods
                if method.applies(spec.format, spec.target)
                and not method.extra
                and f"{verb} {method.name}" not in left_out
            ]
            for verb, methods in (("write", api.writers), ("read", api.readers))
        )
        return cls(place, lambda: create(spec), writers, readers, owed, colour)

    def pairs(self) -> Iterator[tuple[str, Method, Method]]:
        """Each method against the plainest one, so that two faults cannot cancel."""
        if self.writers and self.readers:
            for reader in self.readers:
                yield f"{self.writers[0].name} to {reader.name}", self.writers[0], reader
            for writer in self.writers[1:]:
                yield f"{writer.name} to {self.readers[0].name}", writer, self.readers[0]


class Probe(ABC):
    """The questions to one device. The constructor takes one of `openings`, and sets `identity`."""

    identity: DeviceFacts

    @abstractmethod
    def __init__(self, opening: Opening) -> None: ...

    @staticmethod
    @abstractmethod
    def openings() -> list[Opening]:
        """One for each device and set-up, alike in every process. Raises `Unavailable` for none."""

    @abstractmethod
    def claims(self) -> FormatList:
        """What the driver says that it has. It may add to `identity.notes`."""

    def minimum(self) -> FormatList:
        """What the specification requires of this device."""
        return {}

    @abstractmethod
    def trials(self, name: str, claims: Claims) -> Iterable[Trial]:
        """What would test the claims. Raises `Unsupported` if the format has no known layout."""


def numbered(count: int) -> list[Opening]:
    """The openings of an API that has one set-up and counts its devices."""
    return [Opening(device=str(index)) for index in range(count)]


def spelled(constant: str) -> str:
    """A capability's name in a listing, from its constant without the prefix."""
    return constant.lower().replace("_", "-")
