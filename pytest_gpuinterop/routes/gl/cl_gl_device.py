"""Finding the OpenCL device behind a GL context, or saying why there is none."""

import ctypes
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import pyopencl as cl

from pytest_gpuinterop.apis.gl.context import NativeHandles
from pytest_gpuinterop.apis.opencl.device import devices, driver_of
from pytest_gpuinterop.apis.opencl.registering import device_behind, open_side
from pytest_gpuinterop.apis.opencl.side import CLSide
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import (
    DriverError,
    Unavailable,
    Unsupported,
    debian_packages,
    on_linux,
)

_EXTENSION = "cl_khr_gl_sharing"
_OTHER_GPU = "CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR"
_OTHER_WINDOW_SYSTEM = "CL_INVALID_OPERATION"
_BUSY = "CL_DEVICE_NOT_AVAILABLE"
# Intel's runtime gives this for another vendor's GL, and then makes a context all the same.
_OTHER_VENDOR = "CL_INVALID_CONTEXT"

_MAKERS = {
    "amd": r"\b(amd|ati|advanced micro devices|radeon)\b",
    "intel": r"\bintel\b",
    "nvidia": r"\bnvidia\b",
}
# ROCm opens GL by these names, and answers as if GL were on another GPU if it cannot.
_ROCM_OPENS = {"egl": ("libGL.so.1", "libEGL.so"), "glx": ("libGL.so.1",)}
_DEBIAN_PACKAGES = {"libGL.so.1": "libgl1", "libEGL.so": "libegl-dev"}


class Claim(NamedTuple):
    """What is known of one device's relation to a GL context."""

    driver: Driver
    named: bool | None  # Whether its platform names it as GL's. None if it would not say.
    platform_shares: bool = False  # Whether its platform names any device.


def _maker(driver: Driver) -> str:
    if driver.software:
        return "software"
    text = f"{driver.vendor} {driver.device}"
    return next((name for name, words in _MAKERS.items() if re.search(words, text, re.I)), "")


def ranked(claims: Sequence[Claim], gl: Driver) -> list[int]:
    """The positions of the devices that may be behind GL, with the likeliest first.

    Unequal UUIDs prove nothing, since two drivers of one GPU may each derive their own.
    """

    def evidence(claim: Claim) -> tuple[bool, bool, bool]:
        same_uuid = bool(gl.uuid.strip("0")) and claim.driver.uuid == gl.uuid
        return same_uuid, bool(claim.named), _maker(claim.driver) == _maker(gl) != ""

    def is_possible(claim: Claim) -> bool:
        if claim.named is None:
            makers = {_maker(claim.driver), _maker(gl)} - {""}
            return len(makers) < 2 and not any(other.named for other in claims)
        # On Linux, Intel's runtime names its first device whichever of its GPUs GL is on.
        return claim.named or (claim.platform_shares and evidence(claim)[0])

    possible = [position for position, claim in enumerate(claims) if is_possible(claim)]
    return sorted(possible, key=lambda position: evidence(claims[position]), reverse=True)


def _claim(device: cl.Device, handles: NativeHandles) -> Claim:
    driver = driver_of(device)
    try:
        current = device_behind(device.platform, handles)
    except DriverError as error:
        return Claim(driver, False if error.name in (_OTHER_GPU, _OTHER_VENDOR) else None)
    except Unsupported:
        return Claim(driver, None)
    return Claim(driver, current == device.int_ptr, bool(current))


def _publish_mesas_symbols(binding: str) -> None:
    """Older ROCm looks for them among the process's global ones, where libglvnd puts none."""
    if sys.platform == "linux":
        with suppress(OSError):
            ctypes.CDLL(f"lib{binding.upper()}_mesa.so.0", os.RTLD_NOLOAD | os.RTLD_GLOBAL)


def open_beside_gl(handles: NativeHandles, gl: Driver) -> CLSide:
    """OpenCL on the device behind a GL context. Raises `Unavailable`."""
    every_device = devices()
    # A driver without the extension may accept these calls, or crash in them.
    able = [each for each in every_device if _EXTENSION in each.extensions.split()]
    if not able:
        names = ", ".join(device.name.strip() for device in every_device)
        is_installed = any(_maker(driver_of(each)) == _maker(gl) for each in every_device)
        remedy = (
            "This GPU's OpenCL driver does not share with OpenGL: use another route"
            if is_installed and _maker(gl) not in ("", "software")
            else "Install the GPU's OpenCL driver"
        )
        raise Unavailable(
            f"no OpenCL device has {_EXTENSION} ({names})",
            remedy + on_linux(", or add --gpu-emulate to emulate the sharing"),
        )
    _publish_mesas_symbols(handles.binding)
    claims = [_claim(device, handles) for device in able]
    errors = []
    for position in ranked(claims, gl):
        try:
            return open_side(able[position], handles)
        except DriverError as error:
            errors.append(error)
    raise why_not([claim.driver for claim in claims], gl, handles.binding, errors)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def why_not(
    drivers: Sequence[Driver], gl: Driver, binding: str, errors: Sequence[DriverError]
) -> Unavailable:
    """`errors` are what clCreateContext gave for the devices that were tried."""
    context = f"this {binding.upper()} context"
    for error in errors:
        if error.name not in (_OTHER_GPU, _OTHER_WINDOW_SYSTEM, _BUSY):
            return Unavailable(
                f"OpenCL advertises {_EXTENSION}, but for {context} {error}",
                "Report this to the driver's vendor: that error does not mean unsupported",
                Cause.REFUSED,
            )
    if declined := [error for error in errors if error.name != _OTHER_GPU]:
        return Unavailable(
            f"OpenCL does not share with {context}: {declined[0]}",
            "Try the other --gpu-window"
            + on_linux("; GLFW needs a display, such as xvfb-run gives"),
        )
    alike = [driver for driver in drivers if _maker(driver) == _maker(gl) not in ("", "software")]
    if not alike:
        return Unavailable(
            f"OpenGL is on {gl.device} through {binding.upper()}, and no OpenCL device that shares "
            f"({', '.join(driver.device for driver in drivers)}) is behind that context",
            "Put OpenGL on the same GPU with --gpu-device, or try the other --gpu-window",
            Cause.OTHER_DEVICE,
        )
    reason = f"OpenCL on {alike[0].device} does not recognise {context} on {gl.device}"
    needed = _ROCM_OPENS.get(binding, ()) if _maker(gl) == "amd" else ()
    if missing := [library for library in needed if not _loads(library)]:
        packages = " ".join(_DEBIAN_PACKAGES[library] for library in missing)
        remedy = f"ROCm may need {' and '.join(missing)}{debian_packages(packages)}"
    else:
        remedy = "Try the other --gpu-window. If these are two GPUs, choose GL's with --gpu-device"
    return Unavailable(reason, remedy)
