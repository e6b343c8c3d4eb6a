"""Who answered on a route, as far as a baseline remembers it, and which changes matter."""

import re
from dataclasses import dataclass, field

from pytest_gpuinterop.base.records import RouteRecord

MARK = "# gpuinterop-route"
_STAND_IN = "stand-in: "
_NO_SETUP = "none"  # Of a route whose home opens in one way only.
_HEADER = re.compile(
    r"(?P<route>[\w.:+-]+) (?:unavailable|window=(?P<window>[\w.-]+) software=(?P<software>\S+)"
    r" emulated=(?P<emulated>yes|no) vendor=(?P<vendor>.*))",
    re.IGNORECASE,
)


@dataclass
class Identity:
    """A route's drivers, as far as a baseline's header records them."""

    available: bool
    window: str = ""
    vendors: list[str] = field(default_factory=list)  # One a driver, the home's first.
    software: list[str] = field(default_factory=list)  # The APIs whose driver is software.
    emulated: bool = False
    drivers: list[str] = field(default_factory=list)  # Devices and versions, for people to read.

    @classmethod
    def of(cls, route: RouteRecord) -> "Identity":
        vendors = [_plain(driver["vendor"]) for driver in route.drivers]
        software = [_plain(driver["api"]) for driver in route.drivers if driver.get("software")]
        drivers = [
            f"{_plain(each['api'])}: {_plain(each['version'])} on {_plain(each['device'])}".strip()
            for each in route.drivers
        ]
        drivers += [_STAND_IN + _plain(clause) for clause in route.stand_ins]
        return cls(
            route.available, _plain(route.window), vendors, software, route.emulated, drivers
        )

    @property
    def stand_ins(self) -> list[str]:
        return [x.removeprefix(_STAND_IN) for x in self.drivers if x.startswith(_STAND_IN)]

    @property
    def summary(self) -> str:
        if not self.available:
            return "unavailable"
        return (
            f"window={self.window or _NO_SETUP} software={'+'.join(self.software) or 'no'} "
            f"emulated={'yes' if self.emulated else 'no'} vendor={' + '.join(self.vendors)}"
        )

    def header(self, route: str) -> list[str]:
        drivers = (f"# gpuinterop-driver {route} {driver}" for driver in self.drivers)
        return [f"{MARK} {route} {self.summary}", *drivers]

    def fallbacks_of(self, now: "Identity") -> list[str]:
        changes = []
        if now.emulated and not self.emulated:
            changes.append("its sharing is now emulated")
        if fallen := [api for api in dict.fromkeys(now.software) if api not in self.software]:
            changes.append(f"it fell back to a software driver for {' and '.join(fallen)}")
        return changes

    def lost_by(self, now: "Identity") -> list[str]:
        """The ways in which `now` is not the driver that was meant."""
        changes = self.fallbacks_of(now)
        if not all(map(_same_vendor, self.vendors, now.vendors)):
            old, new = " + ".join(self.vendors), " + ".join(now.vendors)
            changes.append(f'its vendor changed from "{old}" to "{new}"')
        return changes


def _plain(text: str) -> str:
    """Without what a spreadsheet would quote, or what would end the line."""
    return " ".join(re.findall(r"[\w./()&-]+", text[:200]))


def parse_route_header(text: str) -> tuple[str, Identity]:
    """A route's name and identity, from what follows the mark. Raises ValueError."""
    match = _HEADER.fullmatch(text)
    if not match:
        raise ValueError(
            f'this route header is damaged. It should read "{MARK} ROUTE window=NAME software=no '
            'emulated=no vendor=NAME + NAME"'
        )
    if not match["window"]:
        return match["route"].lower(), Identity(available=False)
    return match["route"].lower(), Identity(
        available=True,
        window=match["window"].lower() if match["window"].lower() != _NO_SETUP else "",
        vendors=[vendor.strip() for vendor in match["vendor"].split("+")],
        software=[api for api in match["software"].lower().split("+") if api != "no"],
        emulated=match["emulated"].lower() == "yes",
    )


def _same_vendor(old: str, new: str) -> bool:
    """Vendors lengthen and shorten their names between releases, as in "Mesa/X.org" and "Mesa"."""
    short, long = sorted((re.findall(r"\w+", name.lower()) for name in (old, new)), key=len)
    return short == long or (bool(short) and long[: len(short)] == short)
