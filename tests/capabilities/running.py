"""The `gpuinterop` command as a user runs it, and listings made up for it to read."""

import json
import os
import subprocess
import sys

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.capabilities.listing import Device, Entry, Listing
from pytest_gpuinterop.capabilities.saved import listing_data
from pytest_gpuinterop.emulator.fault import EmulatedFault
from tests.cli.running import Ran

RGBA8, R8 = "CL_RGBA/CL_UNORM_INT8", "CL_R/CL_UNORM_INT8"
BOTH = ["read-only", "write-only"]


def command(*arguments, env=None):
    """In a process of its own. `env` adds to the environment; None removes a name."""
    variables = {**os.environ, "COLUMNS": "200", **(env or {})}
    done = subprocess.run(
        [sys.executable, "-m", "pytest_gpuinterop", *map(str, arguments)],
        env={name: str(value) for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


def formats_of(*arguments, env=None):
    """The exit code, and the first device's formats by name."""
    ran = command("formats", "--output=json", *arguments, env=env)
    listing = json.loads(ran.out)
    assert listing["devices"], listing["absent"]
    return ran.code, {entry["name"]: entry for entry in listing["devices"][0]["formats"]}


def answering(formats, answer):
    return {name for name, entry in formats.items() if entry["alone"] == answer}


def fault(api, conditions, effect):
    """The variable that gives the emulator ("cl") or the stand-in ("cuda") a fault."""
    row = EmulatedFault("", "", f"{api}-gl", conditions, effect, Cause.CRASH)
    return {"GPUINTEROP_FAULT": row.description}


def flowing(text):
    return " ".join(text.split())


def device(name="Radeon 780M", formats=(RGBA8, R8), *, api="opencl", vendor="AMD", **fields):
    entries = [Entry(f, {"2d": BOTH, "3d": BOTH}) if isinstance(f, str) else f for f in formats]
    return Device(api, vendor, name, fields.pop("version", "3.0"), formats=entries, **fields)


def saved(path, *devices):
    path.write_text(json.dumps(listing_data(Listing(list(devices)))))
    return path
