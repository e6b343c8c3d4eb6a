"""`gpuinterop doctor` in each output form."""

import json
from dataclasses import asdict

from pytest_gpuinterop.apis.registry import api_title
from pytest_gpuinterop.capabilities.doctor import Checkup, Readiness
from pytest_gpuinterop.capabilities.listing import VERSION, Device
from pytest_gpuinterop.reports.outline import OUTLINES, Outline

FORMS = ("terminal", "markdown", "json")


def checkup_text(checkup: Checkup, form: str) -> str:
    if form == "json":
        data = {"type": "doctor", "version": VERSION, **asdict(checkup)}
        for device in data["devices"]:
            del device["formats"], device["sharing_emulated"]
        return json.dumps(data, indent=1) + "\n"
    out = OUTLINES[form]()
    _system(out, checkup)
    _devices(out, checkup)
    _routes(out, checkup.routes)
    if checkup.advice:
        out.heading("Take note")
        out.items("", checkup.advice)
    return str(out)


def _system(out: Outline, checkup: Checkup) -> None:
    out.heading("System")
    out.items("", [f"{name}: {value}" for name, value in checkup.system.items()])
    out.table(
        ["Package", "Version", "Note"],
        [[each.name, each.version or "not installed", each.note] for each in checkup.bindings],
    )
    if variables := [f"{name}={value}" for name, value in checkup.environment.items()]:
        out.items("Variables that steer drivers:", variables)


def _device_lines(device: Device) -> list[str]:
    lines = [f"{device.version} ({device.vendor})"]
    lines += [f"UUID {device.uuid}"] if device.uuid else []
    for word, present in (("has", True), ("lacks", False)):
        if names := [name for name, has in device.sharing_extensions.items() if has == present]:
            lines.append(f"{word} {', '.join(names)}")
    return [*lines, *device.notes]


def _why(reason: str, remedy: str, output: list[str]) -> list[str]:
    return [f"Why: {reason}.", *([f"Remedy: {remedy}."] if remedy else []), *output]


def _devices(out: Outline, checkup: Checkup) -> None:
    out.heading("Devices")
    for number, device in enumerate(checkup.devices, 1):
        window = f", through {device.window}" if device.window else ""
        out.items(f"Device {number}: {device.title}{window}", _device_lines(device))
    for absence in checkup.absent:
        where = f", through {absence.window}" if absence.window else ""
        out.items(
            f"{api_title(absence.api)}{where}: {'FAILED' if absence.broken else 'not available'}",
            _why(absence.reason, absence.remedy, absence.output),
        )
    groups = [
        f"devices {', '.join(map(str, group.devices))} ({group.evidence})"
        for group in checkup.same_gpu
    ]
    if len(checkup.devices) > 1:
        out.items("The same GPU:", groups or ["no two devices are known to be"])


def _state(readiness: Readiness) -> str:
    if not readiness.outcome.available:
        return "not ready"
    marks = readiness.outcome.marks
    return f"ready ({', '.join(marks)})" if marks else "ready"


def _explanation(readiness: Readiness) -> tuple[str, ...]:
    outcome = readiness.outcome
    if outcome.available:
        drivers = (f"{api_title(d['api'])} on {d['device']}" for d in outcome.drivers)
        return (_state(readiness), " with ".join(drivers))
    return ("not ready", *_why(outcome.reason, outcome.remedy, readiness.output))


def _routes(out: Outline, routes: list[Readiness]) -> None:
    out.heading("Routes")
    setups = list(dict.fromkeys(each.window for each in routes))
    states = {(each.route, each.window): _state(each) for each in routes}
    out.table(
        ["Route", *(setup or "no set-up" for setup in setups)],
        [
            [name, *(states.get((name, setup), "-") for setup in setups)]
            for name in dict.fromkeys(each.route for each in routes)
        ],
    )
    alike: dict[tuple[str, ...], list[str]] = {}
    for each in routes:
        label = f"{each.route} on {each.window}" if each.window else each.route
        alike.setdefault(_explanation(each), []).append(label)
    for (state, *lines), names in alike.items():
        out.items(f"{', '.join(names)}: {state}", lines)
