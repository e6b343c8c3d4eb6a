"""The OpenCL devices of this machine, and one of them opened."""

import ctypes

import pyopencl as cl

from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.opencl.calls import call, checked
from pytest_gpuinterop.apis.opencl.kernels import Kernels
from pytest_gpuinterop.apis.opencl.layouts import ClFormat, format_names
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.apis.stand_ins import is_software_name
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported, debian_packages

_DEVICE_UUID = 0x106A


def devices() -> list[cl.Device]:
    """Every device of every platform. Raises `Unavailable` if there is none."""
    found: list[cl.Device] = []
    try:
        platforms = checked("clGetPlatformIDs", cl.get_platforms)
    except DriverError:
        platforms = []
    for platform in platforms:
        try:
            found += checked("clGetDeviceIDs", platform.get_devices)
        except DriverError:
            continue  # A platform whose hardware is absent.
    if not found:
        raise Unavailable(
            "there is no OpenCL device",
            "Install the GPU's OpenCL driver, or one for the CPU"
            + debian_packages("pocl-opencl-icd"),
        )
    # A loader lists a driver once for each file that names it.
    return list({device.int_ptr: device for device in found}.values())


def driver_of(device: cl.Device) -> Driver:
    return Driver(
        api=OPENCL.name,
        vendor=device.platform.vendor.strip(),
        device=device.name.strip(),
        version=f"{device.version.strip()}, driver {device.driver_version.strip()}",
        software=bool(device.type & cl.device_type.CPU) or is_software_name(device.name),
        uuid=_uuid(device),
    )


def _uuid(device: cl.Device) -> str:
    if "cl_khr_device_uuid" not in device.extensions.split():
        return ""
    uuid = (ctypes.c_ubyte * 16)()
    try:  # pyopencl refuses this query without asking the driver.
        call("clGetDeviceInfo", device.int_ptr, _DEVICE_UUID, len(uuid), uuid, None)
    except DriverError:
        return ""
    return bytes(uuid).hex()


class CLDevice:
    """A device with a context, a queue and kernels. `CLSide` adds making objects."""

    def __init__(self, device: cl.Device, context: cl.Context | None = None) -> None:
        self.device = device
        self.driver = driver_of(device)
        self.extensions = set(device.extensions.split())
        self.context = context or checked("clCreateContext", cl.Context, [device])
        self.queue = checked("clCreateCommandQueue", cl.CommandQueue, self.context, device)
        self.kernels = Kernels(self.queue, self.driver)
        self._first_queue = self.queue
        self._lists: dict[tuple[int, int], set[ClFormat]] = {}

    def require(self, extension: str) -> None:
        if extension not in self.extensions:
            raise Unsupported(f"the OpenCL device lacks {extension}")
        recording.note("cl.need_extension", extension)

    def lists(self, described: ClFormat | None, flags: int, kind: int) -> bool:
        """Whether the device claims the format for ordinary images of this access and type."""
        if (flags, kind) not in self._lists:
            ask = (cl.get_supported_image_formats, self.context, flags, kind)
            claimed = (
                checked("clGetSupportedImageFormats", *ask) if self.device.image_support else []
            )
            names = {format_names(each.channel_order, each.channel_data_type) for each in claimed}
            self._lists[flags, kind] = names
        return described in self._lists[flags, kind]

    def finish(self) -> None:
        checked("clFinish", self.queue.finish)

    def keep_busy(self) -> None:
        """The work starts with the next write: see `Kernels.start_work`."""
        self.kernels.busy_spells += 1

    def is_busy(self) -> bool:
        status = cl.event_info.COMMAND_EXECUTION_STATUS  # 0 is complete.
        return bool(checked("clGetEventInfo", self.kernels.busy_event.get_info, status))

    def switch_queue(self) -> None:
        other = self._first_queue
        if self.queue is other:
            other = checked("clCreateCommandQueue", cl.CommandQueue, self.context, self.device)
        so_far = checked("clEnqueueMarkerWithWaitList", cl.enqueue_marker, self.queue)
        checked("clFlush", self.queue.flush)
        checked("clEnqueueBarrierWithWaitList", cl.enqueue_barrier, other, [so_far])
        self.queue = self.kernels.queue = other

    def close(self) -> None:
        """pyopencl releases an object with its last reference, which must go before the home."""
        self.finish()
        del self.kernels, self.queue, self._first_queue, self.context
