"""Making a listing from this machine's drivers. A crash costs one device, or one format."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.child import (
    ChildDied,
    ChildFailed,
    ChildRaised,
    RestartingChild,
    side_by_side,
)
from pytest_gpuinterop.base.errors import InteropError, Unavailable
from pytest_gpuinterop.capabilities import probing
from pytest_gpuinterop.capabilities.choice import Choice
from pytest_gpuinterop.capabilities.listing import NO, UNVERIFIED, Absence, Device, Listing

OWN_FAULT = "a fault in pytest-gpuinterop"
FIRST_SETUP = "auto"  # Of an API's set-ups, the first that gives a device.
EVERY_SETUP = "every"

_MOST_HANGS_IN_A_ROW = 3


@dataclass(frozen=True)
class Survey:
    """What to ask the drivers, and how long to wait for each answer."""

    timeout: float
    choice: Choice = field(default_factory=Choice)
    setup: str = FIRST_SETUP  # Or `EVERY_SETUP`, or one by name.
    formats: bool = True
    verify: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)


def gather(survey: Survey, apis: Sequence[str]) -> Listing:
    parts = side_by_side([partial(gather_api, survey, api) for api in apis])
    return Listing(
        [device for part in parts for device in part.devices],
        [absence for part in parts for absence in part.absent],
    )


def gather_api(survey: Survey, api: str) -> Listing:
    listing = Listing()
    opened: set[str] = set()  # The set-ups that gave a device.
    with closing(RestartingChild(survey.environment, survey.timeout)) as child:
        try:
            openings = child.call(probing.openings, api)
        except ChildFailed as error:
            return Listing(absent=_absences(api, error))
        for opening in openings:
            if not _is_wanted(opening.setup, survey.setup, opened):
                continue
            where = ""
            try:
                device = child.call(probing.identify, api, opening)
                opened.add(opening.setup)
                where = f"on {device.device}, "
                if survey.choice.has_device(device):
                    examined = _examine(survey, child, api, opening) if survey.formats else device
                    listing.devices.append(examined)
            except ChildFailed as error:
                listing.absent += _absences(api, error, opening.setup, where)
            child.close()
    if opened and survey.setup == FIRST_SETUP:
        listing.absent = [each for each in listing.absent if each.broken or not each.window]
    return listing


def _is_wanted(setup: str, asked_for: str, opened: set[str]) -> bool:
    if asked_for == FIRST_SETUP:
        return not opened or setup in opened
    return not setup or asked_for in (EVERY_SETUP, setup)


def _absences(api: str, failure: ChildFailed, setup: str = "", where: str = "") -> list[Absence]:
    match failure:
        case ChildRaised(error=Unavailable(cause=Cause.OTHER_DEVICE)):
            return []  # It is counted, and the API cannot use it.
        case ChildRaised(error=Unavailable(reason=reason, remedy=remedy)):
            return [Absence(api, where + reason, remedy, window=setup)]
        case ChildRaised(error=InteropError() as error):
            return [Absence(api, f"{where}{error}", broken=True, window=setup)]
    what = f"raised {failure}" if isinstance(failure, ChildRaised) else failure
    reason = f"{where}the probe {what}"
    return [Absence(api, reason, broken=True, window=setup, output=failure.output)]


def _examine(survey: Survey, child: RestartingChild, api: str, opening: Opening) -> Device:
    device = survey.choice.narrowed(child.call(probing.describe, api, opening))
    if survey.verify:
        _verify(child, device, opening)
    return device


def _verify(child: RestartingChild, device: Device, opening: Opening) -> None:
    hangs = 0
    for entry in device.formats:
        if not entry.claims:
            continue
        if hangs >= _MOST_HANGS_IN_A_ROW:
            entry.alone, entry.detail = UNVERIFIED, f"not tried after {hangs} hangs in a row"
            continue
        question = (probing.verify, device.api, opening, entry.name, entry.claims)
        try:
            entry.alone, entry.detail, entry.remark = child.call(*question)
            hangs = 0
        except ChildDied as death:
            entry.alone, entry.detail = NO, f"the driver {death}"
            hangs = hangs + 1 if death.hung else 0
        except ChildRaised as error:
            entry.alone, entry.detail = UNVERIFIED, f"{OWN_FAULT}: {error}"
            child.close()
        if entry.alone == NO:
            child.close()  # A driver that got this wrong may have damaged its own memory.
