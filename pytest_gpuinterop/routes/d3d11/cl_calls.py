"""The calls of cl_khr_d3d11_sharing. NVIDIA's older extension has the same under other names."""

import ctypes
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.d3d11.com import Interface
from pytest_gpuinterop.apis.d3d11.side import D3D11Side
from pytest_gpuinterop.apis.opencl.calls import call, checked, create, words
from pytest_gpuinterop.apis.opencl.device import devices
from pytest_gpuinterop.apis.opencl.side import CLSide
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable

EXTENSIONS = {"KHR": "cl_khr_d3d11_sharing", "NV": "cl_nv_d3d11_sharing"}  # By their suffix.

_PLATFORM, _OF_A_DEVICE, _CONTEXT_DEVICE = 0x1084, 0x4019, 0x401D
_PREFERRED_DEVICES, _ALL_DEVICES = 0x401B, 0x401C
_SUBRESOURCE = 0x401F
_MOST_DEVICES = 16


def _suffix(device: cl.Device) -> str:
    return next((it for it, name in EXTENSIONS.items() if name in device.extensions.split()), "")


def _is_named(device: cl.Device, home: D3D11Side, which: int) -> bool:
    """Whether its platform lists it for the Direct3D device, which a driver does by the LUID."""
    platform, found = device.platform.int_ptr, words([0] * _MOST_DEVICES)
    asked = (platform, _OF_A_DEVICE, home.device, which, len(found), found, None)
    try:
        call(f"clGetDeviceIDsFromD3D11{_suffix(device)}", *asked, platform=platform)
    except DriverError as error:
        if error.name != "CL_DEVICE_NOT_FOUND":
            raise
    return device.int_ptr in found


def _device_beside(home: D3D11Side) -> cl.Device:
    every = devices()
    if not (able := [device for device in every if _suffix(device)]):
        names = ", ".join(device.name.strip() for device in every)
        reason = f"no OpenCL device has {' or '.join(EXTENSIONS.values())} ({names})"
        raise Unavailable(reason, "Install the GPU's OpenCL driver")
    errors = []
    for which in (_PREFERRED_DEVICES, _ALL_DEVICES):
        for device in able:
            try:
                if _is_named(device, home, which):
                    return device
            except DriverError as error:  # Another vendor's driver must not hide the right one.
                errors.append(error)
    if errors:
        raise errors[0]
    raise Unavailable(
        f"Direct3D 11 runs on {home.driver.device} (LUID {home.luid}), and no OpenCL device that "
        f"shares ({', '.join(device.name.strip() for device in able)}) is on that adapter",
        "Install that GPU's OpenCL driver, or choose another GPU with --gpu-device",
        Cause.OTHER_DEVICE,
    )


class SharingSide(CLSide):
    """OpenCL on a context that shares with a Direct3D device. Raises `Unavailable`."""

    def __init__(self, home: D3D11Side) -> None:
        device = _device_beside(home)
        self.suffix, self._platform = _suffix(device), device.platform.int_ptr
        properties = words((_PLATFORM, self._platform, _CONTEXT_DEVICE, home.device.value or 0, 0))
        handle = create("clCreateContext", properties, 1, words([device.int_ptr]), None, None)
        context = checked("clGetContextInfo", cl.Context.from_int_ptr, handle, retain=False)
        super().__init__(device, context)

    def share(self, flags: int, resource: Interface, *subresource: int) -> Any:
        """A buffer has no subresource, and a texture needs one."""
        name = f"clCreateFromD3D11{resource.kind.removeprefix('ID3D11')}{self.suffix}"
        given = (self.context.int_ptr, flags, resource, *subresource)
        return self.wrap(create(name, *given, platform=self._platform))

    def enqueue(self, verb: str, memories: Sequence[Any]) -> None:
        """`verb` is "Acquire" or "Release"."""
        objects = (self.queue.int_ptr, len(memories), words([it.int_ptr for it in memories]))
        name = f"clEnqueue{verb}D3D11Objects{self.suffix}"
        call(name, *objects, 0, None, None, platform=self._platform)


def subresource_of(image: Any) -> int:
    answer = ctypes.c_uint()
    call("clGetImageInfo", image.int_ptr, _SUBRESOURCE, 4, ctypes.byref(answer), None)
    return answer.value
