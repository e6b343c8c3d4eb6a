"""The part of a listing that the user asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from pytest_gpuinterop.apis.registry import NAMING_API
from pytest_gpuinterop.capabilities.crossmap import full_name, names_of, rows_behind, short_name
from pytest_gpuinterop.capabilities.listing import Device, Listing
from pytest_gpuinterop.formats import FORMATS, Format


def _matches(name: str, globs: Sequence[str]) -> bool:
    spellings = (name.lower(), short_name(name).lower())
    return any(fnmatchcase(spelling, glob.lower()) for spelling in spellings for glob in globs)


@dataclass(frozen=True)
class Choice:
    """The APIs, devices and formats that options select. An empty part selects everything."""

    apis: Sequence[str] = ()
    device: str = ""  # A part of its name or its vendor's.
    formats: Sequence[str] = ()  # Globs, for a name in any API, with or without its prefix.

    def has_api(self, api: str) -> bool:
        return not self.apis or api in self.apis

    def has_device(self, device: Device) -> bool:
        text = f"{device.vendor} {device.device}".lower()
        return self.has_api(device.api) and self.device.lower() in text

    def has_row(self, fmt: Format) -> bool:
        others = filter(None, names_of(fmt).values())
        return _matches(full_name(fmt), self.formats or ["*"]) or any(
            map(self._is_own_name, others)
        )

    @cached_property
    def _foreign_globs(self) -> list[str]:
        """Those that fit no name of `NAMING_API`: r16* is not meant to find R16G16_UNORM too."""
        names = list(filter(None, map(NAMING_API.format_name, FORMATS.values())))
        return [glob for glob in self.formats if not any(_matches(n, [glob]) for n in names)]

    def _is_own_name(self, name: str) -> bool:
        return not self.formats or _matches(name, self._foreign_globs)

    def narrowed(self, device: Device) -> Device:
        kept = [
            entry
            for entry in device.formats
            if self._is_own_name(entry.name)
            or any(map(self.has_row, rows_behind(device.api, entry.name)))
            or any(self.has_row(FORMATS[it.format]) for it in entry.shared if it.format in FORMATS)
        ]
        return replace(device, formats=kept)

    def of(self, listing: Listing) -> Listing:
        devices = [self.narrowed(each) for each in listing.devices if self.has_device(each)]
        absent = [absence for absence in listing.absent if self.has_api(absence.api)]
        return Listing(devices, absent, listing.notes)
