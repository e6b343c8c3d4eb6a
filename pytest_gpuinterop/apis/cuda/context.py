"""An open CUDA device, with what all of its objects work with."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_gpuinterop.apis.cuda import compiler, devices
from pytest_gpuinterop.apis.cuda.binding import Binding
from pytest_gpuinterop.apis.cuda.calls import call, obtain
from pytest_gpuinterop.apis.cuda.program import Program
from pytest_gpuinterop.apis.cuda.pycuda_binding import PyCUDABinding
from pytest_gpuinterop.errors import DriverError, Unavailable


class CUDAContext:
    """The primary context of a device from `devices`, which other CUDA libraries share."""

    def __init__(self, device: int) -> None:
        self.device = device
        try:
            self.driver = devices.describe(device)
            architecture = devices.architecture(device)
            self._target = compiler.choose_target(architecture, devices.cuda_version())
            displaced = call("cuCtxGetCurrent")  # An application's, as from pycuda.autoinit.
            self.context = obtain("cuDevicePrimaryCtxRetain", device)
        except DriverError as error:
            raise Unavailable(
                f"CUDA cannot use device {device}: {error}",
                "Check the GPU's compute mode and free memory with nvidia-smi",
            ) from None
        self.bindings = Binding()
        self._release = ExitStack()
        self._release.callback(call, "cuCtxSetCurrent", displaced)
        self._release.callback(call, "cuDevicePrimaryCtxRelease", device)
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
        call("cuCtxSynchronize")

    def compile(self, source: str | Path) -> Program:
        """Compile and load CUDA C++, given as text or as a file. It stays loaded until `close`."""
        if source not in self._programs:
            path = source
            if isinstance(path, str):  # Debuggers find source only in files.
                path = Path(self._release.enter_context(TemporaryDirectory()), "source.cu")
                path.write_text(str(source), encoding="utf-8")
            self.make_current()
            self._programs[source] = Program(compiler.compile_file(path, self._target))
            self._release.callback(self._programs[source].close)
        return self._programs[source]

    def close(self) -> None:
        try:
            with self._release:
                self.make_current()
        except DriverError as error:
            if not error.sticky:  # A sticky error was reported when it happened.
                raise
