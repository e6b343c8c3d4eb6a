"""An open CUDA device, with what all of its objects work with."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda import devices, program
from pytest_gpuinterop.apis.cuda.binding import CUDABinding
from pytest_gpuinterop.apis.cuda.calls import STREAM, call, driver, obtain
from pytest_gpuinterop.apis.cuda.program import Program
from pytest_gpuinterop.apis.cuda.pycuda_binding import PyCUDABinding
from pytest_gpuinterop.apis.workload import queue_work
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unavailable

_BUSY_THREADS = 32


class CUDAContext:
    """A device's primary context, which other CUDA libraries share, or else a `private` one."""

    def __init__(self, device: int, private: bool = False) -> None:
        self.device = device
        try:
            self.driver = devices.describe(device)
            architecture = devices.architecture(device)
            self._target = program.choose_target(architecture, devices.cuda_version())
            displaced = call("cuCtxGetCurrent")  # An application's, as from pycuda.autoinit.
            if private:
                self.context = obtain("cuCtxCreate", None, 0, device)
                call("cuCtxPopCurrent")
            else:
                self.context = obtain("cuDevicePrimaryCtxRetain", device)
        except DriverError as error:
            raise Unavailable(
                f"CUDA cannot use device {device}: {error}",
                "Check the GPU's compute mode and free memory with nvidia-smi",
            ) from None
        self.bindings = CUDABinding()
        self._release = ExitStack()
        self._release.callback(call, "cuCtxSetCurrent", displaced)
        ending = (
            ("cuCtxDestroy", self.context) if private else ("cuDevicePrimaryCtxRelease", device)
        )
        self._release.callback(call, *ending)
        self._busy_spells = 0
        self._programs: dict[str | Path, Program] = {}
        self.make_current()

    @cached_property
    def kernels(self) -> Program:
        return self.compile(Path(__file__).with_name("kernels.cu"))

    @cached_property
    def pycuda(self) -> PyCUDABinding:
        """Make the context pycuda's current one too, or raise `Unsupported` with the remedy."""
        binding = PyCUDABinding(self.device)
        self._release.callback(binding.close)
        return binding

    def make_current(self) -> None:
        call("cuCtxSetCurrent", self.context)

    def finish(self) -> None:
        self.make_current()
        call("cuCtxSynchronize")

    def memory_in_use(self) -> dict[str, int]:
        self.make_current()
        free, total = call("cuMemGetInfo")
        return {"video memory by cuMemGetInfo": total - free}

    def keep_busy(self) -> None:
        """The work starts in `next_stream`: copying a write's data to the device would wait."""
        self._busy_spells += 1

    def next_stream(self) -> Any:
        """The stream for one more command, after any work that `keep_busy` asked for."""
        stream = self.bindings.stream

        def launch(steps: int) -> None:
            self.kernels.launch("keep_busy", 1, _BUSY_THREADS, np.uint64(0), steps, stream=stream)

        while self._busy_spells:
            self._busy_spells -= 1
            queue_work(self.driver, launch, self.finish)
            call("cuEventRecord", self._busy_event, stream)
        return stream

    @cached_property
    def _busy_event(self) -> Any:
        event = obtain("cuEventCreate", int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
        self._release.callback(call, "cuEventDestroy", event)
        return event

    def is_busy(self) -> bool:
        self.make_current()
        try:
            call("cuEventQuery", self._busy_event)
        except DriverError as error:
            if error.name != "CUDA_ERROR_NOT_READY":
                raise
            return True
        return False

    def switch_queue(self) -> None:
        old = self.bindings.stream
        new = self.bindings.stream = STREAM if int(old) else obtain("cuStreamCreate", 0)
        self.order(new, after=old)
        if int(old):
            call("cuStreamDestroy", old)

    def order(self, stream: Any, after: Any) -> None:
        """Make one stream wait for another's work so far. The host does not wait."""
        if int(stream) != int(after):
            so_far = obtain("cuEventCreate", int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
            call("cuEventRecord", so_far, after)
            call("cuStreamWaitEvent", stream, so_far, 0)
            call("cuEventDestroy", so_far)

    def compile(self, source: str | Path) -> Program:
        """Compile and load CUDA C++, given as text or as a file. It stays loaded until `close`."""
        if source not in self._programs:
            path = source
            if isinstance(path, str):  # Debuggers find source only in files.
                path = Path(self._release.enter_context(TemporaryDirectory()), "source.cu")
                path.write_text(str(source), encoding="utf-8")
            self.make_current()
            recording.note("cu.compiling", path)
            self._programs[source] = Program(program.compile_file(path, self._target))
            self._release.callback(self._programs[source].close)
        return self._programs[source]

    def close(self) -> None:
        try:
            with self._release:
                self.make_current()
        except DriverError as error:
            if not error.sticky:  # A sticky error was reported when it happened.
                raise
