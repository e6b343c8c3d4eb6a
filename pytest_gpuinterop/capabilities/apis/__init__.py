"""One module an API, each with a `Probe` named `PROBE`. They load drivers, so only children import
them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from pytest_gpuinterop.capabilities.listing import Claims, Device
from pytest_gpuinterop.capabilities.minimums import Minimum
from pytest_gpuinterop.capabilities.verify import Trial


class Probe(ABC):
    """The questions to one device. The constructor takes one of `keys`, and sets `device`."""

    device: Device

    @abstractmethod
    def __init__(self, key: str) -> None: ...

    @staticmethod
    @abstractmethod
    def keys() -> list[str]:
        """One for each device, the same in every process. Raises `Unavailable` for none."""

    @abstractmethod
    def claims(self) -> dict[str, Claims]:
        """By format name. It may add to `device.notes`."""

    def minimum(self) -> Minimum:
        return {}

    @abstractmethod
    def trials(self, name: str, claims: Claims) -> Iterable[Trial]:
        """What would test the claims. Raises `Unsupported` if the format has no known layout."""


def spelled(constant: str) -> str:
    """A capability's name in a listing, from its constant without the prefix."""
    return constant.lower().replace("_", "-")
