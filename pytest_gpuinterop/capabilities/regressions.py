"""What a listing has lost, against an earlier one or against a reference."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from pytest_gpuinterop.apis.registry import api_title
from pytest_gpuinterop.capabilities.listing import (
    DECLINED,
    NO,
    PARTLY,
    UNVERIFIED,
    YES,
    Device,
    Entry,
    Listing,
    claims_text,
    lacking,
)

_RANKS = {YES: 2, PARTLY: 1, NO: 0, DECLINED: 0, UNVERIFIED: 0}


@dataclass
class Loss:
    """One thing that a device had, or must have, and now lacks."""

    device: str
    format: str  # Empty where a whole device or route is meant.
    what: str


@dataclass
class LossReport:
    """What a listing lacks of another list, and how much was compared."""

    against: str
    losses: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Who was compared with whom, and gains.
    compared: int = 0  # Formats.

    @property
    def passed(self) -> bool:
        return self.compared > 0 and not self.losses


def against_reference(now: Listing, name: str, reference: Device) -> LossReport:
    """Every device of the reference's API is held to it."""
    comparison = LossReport(name)
    devices = [device for device in now.devices if device.api == reference.api]
    for device in devices:
        _compare(comparison, reference, device)
    if not devices:
        comparison.losses.append(Loss(api_title(reference.api), "", "there is no such device"))
    return comparison


def against_own_minimum(now: Listing, name: str) -> LossReport:
    comparison = LossReport(name)
    for device in now.devices:
        required = [Entry(entry.name, entry.minimum) for entry in device.formats if entry.minimum]
        if required:
            _compare(comparison, replace(device, formats=required), device)
        else:
            comparison.notes.append(f"{device.title}: no minimum is known for it.")
    return comparison


def against_listing(now: Listing, name: str, before: Listing) -> LossReport:
    comparison = LossReport(name)
    for old, new in _pairs(before.devices, now.devices):
        if new is None:
            comparison.losses.append(Loss(old.title, "", "the device is gone"))
            continue
        if fallen := [m for m in ("software", "emulated") if getattr(new, m) > getattr(old, m)]:
            what = f"{new.device}, which is {' and '.join(fallen)}, answered in its place"
            comparison.losses.append(Loss(old.title, "", what))
        if (old.device, old.version) != (new.device, new.version):
            was = f"{old.device} ({old.vendor}), {old.version}"
            comparison.notes.append(f"{new.title} is compared with {was}.")
        _compare(comparison, old, new)
        if any(map(_routes, now.devices)):  # So there are results, and they lack these.
            comparison.losses += [
                Loss(new.title, "", f"the results have nothing from {route}")
                for route in sorted(_routes(old) - _routes(new))
            ]
    return comparison


def _routes(device: Device) -> set[str]:
    return {each.route for entry in device.formats for each in entry.shared}


def _model(device: Device) -> str:
    """Its name, less the versions that some drivers add in brackets."""
    return re.sub(r"\s*\(.*\)$", "", device.device).lower()


# Surest first. The last lets another vendor's device stand in, but only one that is new.
_LIKENESSES: tuple[Callable[[Device], object], ...] = (
    lambda device: (device.uuid, _model(device), device.vendor.lower()),
    lambda device: (_model(device), device.vendor.lower()),
    lambda device: device.uuid or id(device),
    _model,
    lambda device: (device.vendor.lower(), device.software),
    lambda device: device.software,
    lambda device: None,
)


def _pairs(before: list[Device], now: list[Device]) -> Iterator[tuple[Device, Device | None]]:
    partners: dict[int, Device] = {}
    free = list(now)
    for likeness in _LIKENESSES:
        for index, old in enumerate(before):
            alike = [new for new in free if new.api == old.api and likeness(new) == likeness(old)]
            if alike and index not in partners:
                partners[index] = alike[0]
                free = [new for new in free if new is not alike[0]]
    return ((old, partners.get(index)) for index, old in enumerate(before))


def _compare(comparison: LossReport, old: Device, new: Device) -> None:
    present = {entry.name.upper(): entry for entry in new.formats}
    unchecked = 0
    for was in old.formats:
        now = present.get(was.name.upper(), Entry(was.name))
        comparison.compared += bool(was.claims or was.shared)
        comparison.losses += [Loss(new.title, now.name, what) for what in _lost(was, now)]
        unchecked += bool(now.claims) and (
            (was.alone == YES and now.alone not in _RANKS) or bool(was.shared and not now.shared)
        )
    if unchecked:
        comparison.notes.append(
            f"{new.title}: only the claims of {unchecked} format(s) were compared. Give --verify "
            "and --results, as for the earlier listing, to compare what works too."
        )
    known = {entry.name.upper() for entry in old.formats if entry.claims}
    if more := sum(bool(entry.claims) and name not in known for name, entry in present.items()):
        comparison.notes.append(f"{new.title} has {more} that the list lacks.")


def _is_worse(was: str, now: str) -> bool:
    return was in _RANKS and now in _RANKS and _RANKS[now] < _RANKS[was]


def _lost(was: Entry, now: Entry) -> Iterator[str]:
    if was.claims and not now.claims:
        yield "not listed"
    elif missing := lacking(was.claims, now.claims):
        yield f"not listed for {claims_text(missing)}"
    if _is_worse(was.alone, now.alone):
        yield f"no longer {'verified' if now.alone == UNVERIFIED else 'works'} alone ({now.detail})"
    earlier = {(each.route, each.format): each.works for each in was.shared}
    for each in now.shared:
        if _is_worse(earlier.get((each.route, each.format), ""), each.works):
            yield f"{each.format} no longer works on {each.route} ({each.works}; {each.detail})"
