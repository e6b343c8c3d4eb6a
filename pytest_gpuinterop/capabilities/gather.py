"""Making a listing from this machine's drivers. A crash costs one device, or one format."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pytest_gpuinterop.base.from_json import record_from
from pytest_gpuinterop.capabilities import child_main
from pytest_gpuinterop.capabilities.children import Asker, side_by_side
from pytest_gpuinterop.capabilities.choice import Choice
from pytest_gpuinterop.capabilities.listing import NO, UNVERIFIED, Absence, Device, Listing
from pytest_gpuinterop.runner.process import ChildDied, ChildRaised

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


class _Missing(Exception):
    """A question that got no answer, and the reason as a listing has it."""

    def __init__(self, absence: Absence) -> None:
        self.absence = absence


def gather(survey: Survey, apis: Sequence[str]) -> Listing:
    parts = side_by_side([partial(gather_api, survey, api) for api in apis])
    return Listing(
        [device for part in parts for device in part.devices],
        [absence for part in parts for absence in part.absent],
    )


def gather_api(survey: Survey, api: str) -> Listing:
    listing = Listing()
    opened: set[str] = set()  # The set-ups that gave a device.
    with closing(Asker(survey.timeout, survey.environment)) as asker:
        try:
            openings = _ask(asker, child_main.openings, api)
        except _Missing as missing:
            return Listing(absent=[missing.absence])
        for setup, index in openings:
            if not _is_wanted(setup, survey.setup, opened):
                continue
            try:
                if identity := _ask(asker, child_main.identify, api, setup, index):
                    opened.add(setup)
                    device = record_from(Device, identity)
                    if survey.choice.has_device(device):
                        listing.devices.append(_examine(survey, asker, device, index))
            except _Missing as missing:
                listing.absent.append(replace(missing.absence, window=setup))
            asker.close()
    if opened and survey.setup == FIRST_SETUP:
        listing.absent = [each for each in listing.absent if each.broken or not each.window]
    return listing


def _is_wanted(setup: str, asked_for: str, opened: set[str]) -> bool:
    if asked_for == FIRST_SETUP:
        return not opened or setup in opened
    return not setup or asked_for in (EVERY_SETUP, setup)


def _ask(asker: Asker, function: Callable[..., object], api: str, *arguments: str) -> Any:
    try:
        answer = asker.ask(function, api, *arguments)
    except ChildDied as death:
        absence = Absence(api, f"the probe {death}", broken=True, output=death.output)
    except ChildRaised as error:
        absence = Absence(api, f"the probe raised {error}", broken=True, output=error.traceback)
    else:
        if "result" in answer:
            return answer["result"]
        absence = Absence(**answer["absence"])
    raise _Missing(absence)


def _examine(survey: Survey, asker: Asker, device: Device, index: str) -> Device:
    if not survey.formats:
        return device
    try:
        fields = _ask(asker, child_main.describe, device.api, device.window, index)
    except _Missing as missing:
        missing.absence.reason = f"on {device.device}, {missing.absence.reason}"
        raise
    device = survey.choice.narrowed(record_from(Device, fields))
    if survey.verify:
        _verify(asker, device, index)
    return device


def _verify(asker: Asker, device: Device, index: str) -> None:
    hangs = 0
    for entry in device.formats:
        if not entry.claims:
            continue
        if hangs >= _MOST_HANGS_IN_A_ROW:
            entry.alone, entry.detail = UNVERIFIED, f"not tried after {hangs} hangs in a row"
            continue
        question = (child_main.verify, device.api, device.window, index, entry.name, entry.claims)
        try:
            entry.alone, entry.detail, entry.remark = asker.ask(*question)
            hangs = 0
        except ChildDied as death:
            entry.alone, entry.detail = NO, f"the driver {death}"
            hangs = hangs + 1 if death.hung else 0
        except ChildRaised as error:
            entry.alone, entry.detail = UNVERIFIED, f"{OWN_FAULT}: {error}"
            asker.close()
        if entry.alone == NO:
            asker.close()  # A driver that got this wrong may have damaged its own memory.
