"""Building and launching the kernels in `kernels.cl`."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
import pyopencl as cl

from pytest_gpuinterop.apis.opencl.calls import checked
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.apis.workload import queue_work
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats.codecs import Array

# Some drivers compile a kernel again for each size of work group, so there is only one.
_GROUP_SIZE = 64
_NO_DEPTH = "the OpenCL device's language has no depth images"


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

    def write(self, name: str, memory: Any, box: Box, data: Array) -> None:
        self._kernel(name)  # Building it would outlast the work.
        staging = self.staged(data)
        self.start_work(staging)
        self._launch(name, memory, box, staging)

    def read(self, name: str, memory: Any, box: Box, data: Array) -> None:
        with self.collected(data) as staging:
            self._launch(name, memory, box, staging)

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

    def _launch(self, name: str, memory: Any, box: Box, staging: Any) -> None:
        kernel = self._kernel(name)
        origin = struct.pack("4i", box.x, box.y, box.z, 0)
        size = struct.pack("4i", box.width, box.height, box.depth, 0)
        for index, argument in enumerate((memory, staging, origin, size)):
            checked("clSetKernelArg", kernel.set_arg, index, argument)
        groups = -(-box.width * box.height * box.depth // self._group)
        sizes = (groups * self._group,), (self._group,)
        checked("clEnqueueNDRangeKernel", cl.enqueue_nd_range_kernel, self.queue, kernel, *sizes)

    def _kernel(self, name: str) -> Any:
        if name not in self._kernels:
            options = "-DMULTISAMPLE" if "msaa" in name else "-DDEPTH" if "depth" in name else ""
            options += self._language_with_depth() if "depth" in name else ""
            self._kernels[name] = checked("clCreateKernel", cl.Kernel, self._program(options), name)
        return self._kernels[name]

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
