"""A conftest.py for the tests' own runs: a real route that misbehaves as `faults.json` says.

That file maps a step to an action. A step is "open", "close", "alone" (a control), "probe" (the
first object, or a refusal's control), or a glob of "format/target". An action that ends in "-once"
happens only the first time. Every step but a probe is logged. "poison" does no harm, but
"crash-if-poisoned" then crashes in that process.

"reset" writes a GPU's reset to `kernel.log`. The driver refuses everything until that has ended,
and for ever in a process that was open then.
"""

import ctypes
import fcntl
import json
import os
import subprocess
import time
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from unittest import mock

from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.routes.gl.egl_image import EGLImageRoute

FOLDER = Path(__file__).parent
EXCEPTIONS = {
    "mismatch": Mismatch(Cause.ZEROS, "all is zero \x1b[2J<b>"),
    "refuse": Refused("it says no"),
    "decline": Unsupported("it would rather not"),
    "sticky": DriverError("fakeLaunch", 700, "ILLEGAL_ADDRESS", sticky=True),
    "unavailable": Unavailable("the fake driver is missing", "Install the fake driver"),
    "bug": ZeroDivisionError("our own slip"),
}


def faults():
    return json.loads((FOLDER / "faults.json").read_text())


def kernel_log():
    return (FOLDER / "kernel.log").read_text() if (FOLDER / "kernel.log").exists() else ""


RESETS_AT_OPENING = [0]


def reset_the_gpu():
    """It takes longer than a log that is merely quiet would be waited for."""
    start = "amdgpu 0000:03:00.0: amdgpu:"
    with (FOLDER / "kernel.log").open("a") as log:
        print(f"{start} ring gfx_0.0.0 timeout, signaled seq=7, emitted seq=9", file=log)
        print(f"{start} GPU reset begin!", file=log)
    script = f"sleep 3; echo '{start} GPU reset(1) succeeded!' >> kernel.log"
    subprocess.Popen(["sh", "-c", script], cwd=FOLDER, start_new_session=True)


def take_step(step):
    with (FOLDER / "steps.log").open("a") as log:
        log.write("" if step == "probe" else f"{os.getpid()} {step}\n")
    action = next((action for glob, action in faults().items() if fnmatch(step, glob)), "")
    if action.endswith("-once"):
        done = FOLDER / f"{step.replace('/', '-')}.done"
        action = "" if done.exists() else action.removesuffix("-once")
        done.touch()
    last_call.note("fakeCall")
    resets, recoveries = (kernel_log().count(word) for word in ("begin!", "succeeded!"))
    if step == "open":
        RESETS_AT_OPENING[0] = resets
    if resets > min(recoveries, RESETS_AT_OPENING[0]) and step != "close":
        action = "refuse"
    elif action == "reset":
        reset_the_gpu()
        return
    if action == "poison":
        os.environ["POISONED"] = "yes"
    if action == "crash" or (action == "crash-if-poisoned" and "POISONED" in os.environ):
        os.write(2, b"fake driver: giving up\n")
        ctypes.string_at(0)
    if action == "hang":
        helper = subprocess.Popen(["sleep", "600"])
        (FOLDER / "pids").write_text(f"{os.getpid()} {helper.pid}")
        (FOLDER / "pids").replace(FOLDER / "hanging")
        ctypes.PyDLL(None).sleep(600)  # With the interpreter's lock held, as a driver may.
    if action == "dawdle":
        time.sleep(3)
    elif action == "lock":  # Only one process at a time gets past this.
        try:
            fcntl.flock(os.open(__file__, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EXCEPTIONS["unavailable"] from None
    elif action and "poison" not in action:
        raise EXCEPTIONS[action]


class FaultyRoute(EGLImageRoute):
    name = "fake"
    peers = EGLImageRoute.peers[:1]
    targets = ("2d", "3d", "cube", "renderbuffer")

    def __init__(self, gl, apart=False):
        take_step("open")
        super().__init__(gl, apart)
        self._sharing = self._probing = False
        create = gl.create

        def create_alone_or_shared(*arguments):
            if not self._sharing:
                take_step("alone")
            return create(*arguments)

        gl.create = create_alone_or_shared

    @classmethod
    def covers(cls, fmt, target):
        return fmt.name in ("r8", "rgba8", "rgba16f", "rgba32ui", "rg8")

    def drivers(self):
        vendor = os.environ.get("FAKE_VENDOR", "Acme")
        return [
            replace(self.home_side.driver, vendor=vendor, software="FAKE_GPU" not in os.environ)
        ]

    def share(self, spec, before=None):
        take_step("probe" if self._probing else f"{spec.format.name}/{spec.target.name}")
        with mock.patch.object(self, "_sharing", True):
            return super().share(spec, before)

    def obstacle_to(self, spec):
        with mock.patch.object(self, "_probing", True):
            return super().obstacle_to(spec)

    def close(self):
        take_step("close")
        super().close()


class TwoWindowRoute(FaultyRoute):
    name = "twice"
    setups = ("egl", "egl")  # There may be no display for GLFW.


def pytest_gpuinterop_routes():
    return [FaultyRoute, TwoWindowRoute]
