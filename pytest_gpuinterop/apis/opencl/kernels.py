"""Building and launching the kernels in `kernels.cl`."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import numpy as np
import pyopencl as cl

from pytest_gpuinterop.apis.opencl.calls import checked
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.errors import DriverError, Refused
from pytest_gpuinterop.formats.codecs import Array

# Some drivers compile a kernel again for each size of work group, so there is only one.
_GROUP_SIZE = 64


class Kernels:
    """The kernels of one queue, each built when it is first needed."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue = queue
        self._context = queue.context
        self._group = min(_GROUP_SIZE, queue.device.max_work_group_size)
        self._programs: dict[str, Any] = {}
        self._kernels: dict[str, Any] = {}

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
        self._launch(name, memory, box, self.staged(data))

    def read(self, name: str, memory: Any, box: Box, data: Array) -> None:
        with self.collected(data) as staging:
            self._launch(name, memory, box, staging)

    def keep_busy(self, steps: int) -> Any:
        """Queue a kernel that takes `steps` turns of a loop, and give its event."""
        kernel, sizes = self._kernel("keep_busy"), ((self._group,), (self._group,))
        states = self.staged(np.arange(self._group, dtype=np.uint32))
        for index, argument in enumerate((states, struct.pack("i", steps))):
            checked("clSetKernelArg", kernel.set_arg, index, argument)
        launch = (self.queue, kernel, *sizes)
        return checked("clEnqueueNDRangeKernel", cl.enqueue_nd_range_kernel, *launch)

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
            self._kernels[name] = checked("clCreateKernel", cl.Kernel, self._program(options), name)
        return self._kernels[name]

    def _program(self, options: str) -> Any:
        if options not in self._programs:
            source = (files(__package__) / "kernels.cl").read_text()
            program = cl.Program(self._context, source)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", cl.CompilerWarning)
                    # pyopencl's own cache would run what an earlier build of the driver made.
                    checked("clBuildProgram", program.build, options, cache_dir=False)
            except DriverError as error:
                raise Refused(f"the kernels did not build: {error.__cause__}") from None
            self._programs[options] = program
        return self._programs[options]
