"""Building and launching the kernels in `kernels.cl`."""

import struct
import warnings
from importlib.resources import files
from typing import Any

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
        self._queue = queue
        self._context = queue.context
        self._group = min(_GROUP_SIZE, queue.device.max_work_group_size)
        self._programs: dict[str, Any] = {}
        self._kernels: dict[str, Any] = {}

    def write(self, name: str, memory: Any, box: Box, data: Array) -> None:
        self._launch(name, memory, box, data)

    def read(self, name: str, memory: Any, box: Box, data: Array) -> None:
        staging = self._launch(name, memory, box, data)
        checked("clEnqueueReadBuffer", cl.enqueue_copy, self._queue, data, staging)

    def _launch(self, name: str, memory: Any, box: Box, data: Array) -> Any:
        kernel = self._kernel(name)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        staging = checked("clCreateBuffer", cl.Buffer, self._context, flags, hostbuf=data)
        origin = struct.pack("4i", box.x, box.y, box.z, 0)
        size = struct.pack("4i", box.width, box.height, box.depth, 0)
        for index, argument in enumerate((memory, staging, origin, size)):
            checked("clSetKernelArg", kernel.set_arg, index, argument)
        groups = -(-box.width * box.height * box.depth // self._group)
        sizes = (groups * self._group,), (self._group,)
        checked("clEnqueueNDRangeKernel", cl.enqueue_nd_range_kernel, self._queue, kernel, *sizes)
        return staging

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
