"""The OpenCL devices of this machine, and one of them opened, with the kernels of `kernels.cl`."""

import ctypes
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
import pyopencl as cl

from pytest_gpuinterop.apis.builds import with_libraries
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.opencl.calls import call, checked
from pytest_gpuinterop.apis.opencl.layouts import ClFormat, format_names
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import Driver, is_software_name
from pytest_gpuinterop.apis.workload import queue_work
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported, debian_packages
from pytest_gpuinterop.formats.codecs import Array

# Some drivers compile a kernel again for each size of work group, so there is only one.
_GROUP_SIZE = 64
_NO_DEPTH = "the OpenCL device's language has no depth images"

_DEVICE_UUID = 0x106A

Kept = dict[tuple[str, int], Any] | None  # Kernels that have their memory object already.


class Kernels:
    """The kernels of one queue, each built when it is first needed."""

    def __init__(self, queue: cl.CommandQueue, driver: Driver) -> None:
        self.queue, self._driver = queue, driver
        self._context = queue.context
        self._group = min(_GROUP_SIZE, queue.device.max_work_group_size)
        self._programs: dict[str, Any] = {}
        self._kernels: dict[str, Any] = {}
        self.busy_spells = 0  # That are to come before the next write.
        self.busy_event: Any = None
        self._in_use: list[Any] = []  # By the last slow write.

    def staged(self, data: Array) -> Any:
        """A new buffer with this data. Making it does not wait for the queue."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return checked("clCreateBuffer", cl.Buffer, self._context, flags, hostbuf=data)

    @contextmanager
    def collected(self, data: Array) -> Iterator[Any]:
        """A new buffer, which is read into `data` afterwards."""
        staging = self.staged(data)
        yield staging
        checked("clEnqueueReadBuffer", cl.enqueue_copy, self.queue, data, staging)

    def write(self, name: str, memory: Any, box: Box, data: Array, kept: Kept = None) -> None:
        self._kernel(name)  # Building it would outlast the work.
        staging = self.staged(data)
        self.start_work(staging)
        self._launch(name, memory, box, staging, kept)

    def start_read(
        self, name: str, memory: Any, box: Box, data: Array, kept: Kept = None
    ) -> Callable[[], object]:
        """The result waits for the kernel, and fills `data`."""
        self._kernel(name)
        staging, queue = self.staged(data), self.queue
        self.start_work(staging)
        self._launch(name, memory, box, staging, kept)
        return partial(checked, "clEnqueueReadBuffer", cl.enqueue_copy, queue, data, staging)

    def start_work(self, *buffers: Any) -> None:
        """Queue the work that `busy_spells` asks for, before a write that uses these buffers.

        A driver may wait for its queue to move a buffer to the device, or to free one. So they are
        all there before the work begins, and are kept until the next.
        """
        spells, self.busy_spells = self.busy_spells, 0
        if not spells:
            return
        kernel, sizes = self._kernel("keep_busy"), ((self._group,), (self._group,))
        states = self.staged(np.arange(self._group, dtype=np.uint32))
        self._in_use = [states, *buffers]
        for buffer in self._in_use:
            checked("clEnqueueReadBuffer", cl.enqueue_copy, self.queue, np.zeros(1, "u1"), buffer)

        def launch(steps: int) -> None:
            for index, argument in enumerate((states, struct.pack("i", steps))):
                checked("clSetKernelArg", kernel.set_arg, index, argument)
            given = (self.queue, kernel, *sizes)
            self.busy_event = checked("clEnqueueNDRangeKernel", cl.enqueue_nd_range_kernel, *given)

        for _ in range(spells):
            queue_work(self._driver, launch, partial(checked, "clFinish", self.queue.finish))
        checked("clFlush", self.queue.flush)

    def _launch(self, name: str, memory: Any, box: Box, staging: Any, kept: Kept) -> None:
        kernel, key = self._kernel(name), (name, memory.int_ptr)
        is_set = kept is not None and key in kept
        if kept is not None:
            kernel = kept[key] = kept[key] if is_set else self._new_kernel(name)
        origin = struct.pack("4i", box.x, box.y, box.z, 0)
        size = struct.pack("4i", box.width, box.height, box.depth, 0)
        for index, argument in [*enumerate((memory, staging, origin, size))][is_set:]:
            checked("clSetKernelArg", kernel.set_arg, index, argument)
        groups = -(-box.width * box.height * box.depth // self._group)
        sizes = (groups * self._group,), (self._group,)
        checked("clEnqueueNDRangeKernel", cl.enqueue_nd_range_kernel, self.queue, kernel, *sizes)

    def _kernel(self, name: str) -> Any:
        if name not in self._kernels:
            self._kernels[name] = self._new_kernel(name)
        return self._kernels[name]

    def _new_kernel(self, name: str) -> Any:
        options = "-DMULTISAMPLE" if "msaa" in name else "-DDEPTH" if "depth" in name else ""
        options += self._language_with_depth() if "depth" in name else ""
        return checked("clCreateKernel", cl.Kernel, self._program(options), name)

    def _language_with_depth(self) -> str:
        """The default language, 1.2, has depth images only by an extension."""
        device = self.queue.device
        if "cl_khr_depth_images" in device.extensions.split():
            return ""
        major = device.version.split()[1].partition(".")[0]
        if major == "1":
            raise Unsupported(_NO_DEPTH)
        return f" -cl-std=CL{major}.0"

    def _program(self, options: str) -> Any:
        if options not in self._programs:
            source = (files(__package__) / "kernels.cl").read_text()
            program: Any = cl.Program(self._context, source)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", cl.CompilerWarning)
                    # pyopencl's own cache would run what an earlier build of the driver made.
                    checked("clBuildProgram", program.build, options, cache_dir=False)
            except DriverError as error:
                if error.name != "CL_BUILD_PROGRAM_FAILURE":
                    raise
                if "-cl-std" not in options:
                    log = " ".join(str(error.__cause__).split())
                    raise RuntimeError(f"our kernels did not build: {log}") from None
                program = None  # OpenCL C 3.0 need not have depth images either.
            self._programs[options] = program
        if self._programs[options] is None:
            raise Unsupported(_NO_DEPTH)
        return self._programs[options]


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
        dispatch_table = ctypes.c_size_t.from_address(device.int_ptr).value  # See cl_khr_icd.
        self.driver = with_libraries(driver_of(device), dispatch_table)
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
