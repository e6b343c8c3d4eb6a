"""The records of a listing. Their fields are the keys of the saved JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pytest_gpuinterop.apis.probe import Claims, without_blanks
from pytest_gpuinterop.apis.registry import api_title

VERSION = 1

YES, NO, PARTLY, DECLINED, UNVERIFIED = "yes", "no", "partly", "declined", "unverified"
ANSWERS = (NO, PARTLY, UNVERIFIED, YES, DECLINED)  # The one that matters most comes first.


@dataclass
class Sharing:
    """What a results file says of one row of the format table on one route."""

    route: str
    format: str
    works: str
    detail: str = ""
    cost: str = ""  # "zero-copy" or "copies", if that was measured.


@dataclass
class Entry:
    """One format on one device. It has no claims if it is only promised, or only shared."""

    name: str  # The API's own.
    claims: Claims = field(default_factory=dict)
    minimum: Claims = field(default_factory=dict)  # What the device's specification requires.
    alone: str = ""  # One of `ANSWERS`, or empty without --verify.
    detail: str = ""
    remark: str = ""  # A deviation that loses nothing that was written.
    shared: list[Sharing] = field(default_factory=list)


@dataclass
class Device:
    """One device as one API sees it, with its formats."""

    api: str
    vendor: str
    device: str
    version: str
    software: bool = False
    uuid: str = ""
    emulated: bool = False  # A stand-in driver answered, or a layer stood before the driver.
    sharing_emulated: bool = False  # Of the results in `Entry.shared`.
    window: str = ""  # The set-up that it was opened in, if its API has several.
    sharing_extensions: dict[str, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    formats: list[Entry] = field(default_factory=list)

    @property
    def marks(self) -> list[str]:
        """The words that must stand beside anything that is not from a GPU's own driver."""
        flags = {
            "software": self.software,
            "emulated": self.emulated,
            "emulated sharing": self.sharing_emulated and not self.emulated,
        }
        return [word for word, applies in flags.items() if applies]

    @property
    def marked_name(self) -> str:
        return f"{self.device} [{', '.join(self.marks)}]" if self.marks else self.device

    @property
    def title(self) -> str:
        return f"{api_title(self.api)} on {self.marked_name}"


@dataclass
class Absence:
    """An API or a device that could not be listed."""

    api: str
    reason: str
    remedy: str = ""
    broken: bool = False  # It crashed, hung or failed, rather than not being there.
    window: str = ""  # As in `Device`.
    output: list[str] = field(default_factory=list)  # What the driver printed last.

    def __str__(self) -> str:
        where = f" ({self.window})" if self.window else ""
        remedy = f" {self.remedy}." if self.remedy else ""
        return f"{api_title(self.api)}{where}: {self.reason}.{remedy}"


@dataclass
class Listing:
    """The devices that answered, and the APIs and devices that did not."""

    devices: list[Device] = field(default_factory=list)
    absent: list[Absence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def worst(shared: Iterable[Sharing]) -> str:
    return min((each.works for each in shared), key=ANSWERS.index, default="")


def places_by_capabilities(claims: Claims) -> dict[tuple[str, ...], list[str]]:
    """Each list of capabilities once, with the places that agree on it."""
    grouped: dict[tuple[str, ...], list[str]] = {}
    for place, capabilities in claims.items():
        grouped.setdefault(tuple(capabilities), []).append(place)
    return grouped


def claims_text(claims: Claims) -> str:
    """As in "2d 2d-array: read-only write-only | 3d: read-only"."""
    groups = places_by_capabilities(claims).items()
    return " | ".join(f"{' '.join(places)}: {' '.join(names)}" for names, places in groups)


def lacking(wanted: Claims, present: Claims) -> Claims:
    """The part of `wanted` that `present` does not have."""
    return without_blanks(
        (place, [name for name in names if name not in present.get(place, ())])
        for place, names in wanted.items()
    )
