"""What `formats` and `doctor` know of an API without a driver, beyond its `Api`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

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
