"""The contracts of formats: what is known of an API with no driver, and what one device claims.

An API's folder has its `Probe` as `PROBE` in `probe`. That loads a driver, so only child processes
import it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, Opening, View
from pytest_gpuinterop.formats import Format

# Capabilities by place, which is an image type, a target or a tiling: {"3d": ["read-only"]}.
Claims = dict[str, list[str]]
FormatList = dict[str, Claims]  # By the API's own name of each format.


def without_blanks(places: Iterable[tuple[str, list[str]]]) -> Claims:
    return {place: names for place, names in places if names}


@dataclass(frozen=True)
class Reference:
    """A list of formats that ships with the package. It is shown as if it were a device."""

    vendor: str
    device: str
    version: str
    formats: FormatList

    @classmethod
    def specified(cls, specification: str, formats: FormatList) -> "Reference":
        return cls("Khronos", f"the minimum of {specification}", "specification", formats)


@dataclass(frozen=True)
class Catalogue:
    """One API's format lists and spellings: `CATALOGUE` in its folder's `catalogue` module."""

    format_prefix: str  # What its format names start with.
    references: Mapping[str, Reference] = field(default_factory=dict)  # By name, for --against.
    # Whether a driver that has the API's own sharing extension must share the format.
    must_share: Callable[[Format], bool] = lambda fmt: False
    aliases: tuple[str, ...] = ()  # For --api, beside `Api.name` and `Api.prefix`.
    platform: str = ""  # If set, `formats` asks it on another `sys.platform` only by request.
    software_remedy: str = ""  # If set, `doctor` warns where a set-up's first device is no GPU.
    # By package: a function that tells `doctor` how that binding was built. It is run in a child.
    build_checks: Mapping[str, Callable[[], str]] = field(default_factory=dict)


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
