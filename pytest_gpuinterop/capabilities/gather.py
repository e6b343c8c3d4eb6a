"""Making a listing from this machine's drivers. A crash costs one device, or one format."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pytest_gpuinterop.capabilities import child_main
from pytest_gpuinterop.capabilities.children import Asker, side_by_side
from pytest_gpuinterop.capabilities.choice import Choice
from pytest_gpuinterop.capabilities.listing import NO, UNVERIFIED, Absence, Device, Entry, Listing
from pytest_gpuinterop.isolation.process import ChildDied, ChildRaised

OWN_FAULT = "a fault in pytest-gpuinterop"

_MOST_HANGS_IN_A_ROW = 3


@dataclass(frozen=True)
class Survey:
    """What to ask."""

    timeout: float
    choice: Choice = field(default_factory=Choice)
    window: str = "auto"  # "auto" takes GLFW only if EGL gives nothing; "both" is for doctor.
    formats: bool = True
    verify: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)


class _Missing(Exception):
    def __init__(self, absence: Absence) -> None:
        self.absence = absence


def gather(survey: Survey, apis: Sequence[str]) -> Listing:
    parts = side_by_side([partial(gather_api, survey, api) for api in apis])
    return Listing(
        [device for part in parts for device in part.devices],
        [absence for part in parts for absence in part.absent],
    )


def gather_api(survey: Survey, api: str) -> Listing:
    listing, opened = Listing(), False
    with closing(Asker(survey.timeout, survey.environment)) as asker:
        try:
            keys = _ask(asker, child_main.keys, api)
        except _Missing as missing:
            return Listing(absent=[missing.absence])
        for key in keys:
            window = key.partition(":")[0] if ":" in key else ""
            spare = window == "glfw" and survey.window == "auto" and opened
            if spare or (window and survey.window not in ("auto", "both", window)):
                continue
            try:
                identity = _ask(asker, child_main.identify, api, key)
                opened |= bool(identity)
                if identity and survey.choice.has_device(Device(**identity)):
                    listing.devices.append(_examine(survey, asker, Device(**identity), key))
            except _Missing as missing:
                listing.absent.append(replace(missing.absence, window=window))
            asker.close()
    if opened and survey.window == "auto":
        listing.absent = [each for each in listing.absent if each.broken or not each.window]
    return listing


def _ask(asker: Asker, function: Callable[..., Any], api: str, *arguments: Any) -> Any:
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


def _examine(survey: Survey, asker: Asker, device: Device, key: str) -> Device:
    if not survey.formats:
        return device
    try:
        fields = _ask(asker, child_main.describe, device.api, key)
    except _Missing as missing:
        missing.absence.reason = f"on {device.device}, {missing.absence.reason}"
        raise
    device = Device(**fields | {"formats": [Entry(**entry) for entry in fields["formats"]]})
    device = survey.choice.narrowed(device)
    if survey.verify:
        _verify(asker, device, key)
    return device


def _verify(asker: Asker, device: Device, key: str) -> None:
    hangs = 0
    for entry in device.formats:
        if not entry.claims:
            continue
        if hangs >= _MOST_HANGS_IN_A_ROW:
            entry.alone, entry.detail = UNVERIFIED, f"not tried after {hangs} hangs in a row"
            continue
        question = (child_main.verify, device.api, key, entry.name, entry.claims)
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
