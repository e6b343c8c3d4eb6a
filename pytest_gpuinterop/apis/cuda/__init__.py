"""CUDA, through the driver API."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.api import Api, Handles, Lent, Method, on_buffers, on_images
from pytest_gpuinterop.apis.windows import IS_WINDOWS, system_library
from pytest_gpuinterop.formats import Format
from pytest_gpuinterop.oracle.rule import EXACT, Tolerance

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.cuda.program import Program

_TOOLKIT = "${CUDA_HOME:-/usr/local/cuda}"
PYCUDA = "pycuda"  # The variant whose calls go through that binding.


def array_format_name(element: str, channels: int) -> str:
    return f"CU_AD_FORMAT_{element}/{channels}"


def _fetch_tolerance(fmt: Format) -> Tolerance:
    """CUDA states no precision for a fetch, so a value need only stand for the right code."""
    return Tolerance(codes=0.5) if fmt.is_normalised else EXACT


_RAW = (
    Method("copy"),
    Method("surface", applies=on_images, draws=True),  # Surfaces move bits and convert nothing.
    Method("kernel", applies=on_buffers, draws=True),
    Method("device-copy", extra=True, queued=True),
)
_TEXTURE = Method(
    "texture",
    typed=True,
    # No document says in which order a fetch gives the channels of BGRA.
    applies=lambda fmt, target: target.is_image and not fmt.order,
    tolerance=_fetch_tolerance,
)


class CUDAHandles(Handles):
    """CUDA's primary context, which is current. Objects are handed over on the default stream."""

    @property
    def context(self) -> Any:
        return self.side.context

    @property
    def device(self) -> Any:
        return int(self.side.device)

    def compile(self, source: str | Path) -> "Program":
        """Compile CUDA C++ text or a file with NVRTC, for `.launch(name, grid, block, *args)`."""
        program: Program = self.side.compile(source)
        return program

    @contextmanager
    def _lent(self, objects: Sequence[Lent], stream: Any) -> Iterator[list[Any]]:
        natives, exporters, side = [], [], self.side
        for view, shape, dtype in objects:
            if not view.spec.target.is_buffer:
                natives.append(view.native)
                continue
            memory = (view.storage.memory()[0], shape, dtype)
            natives.append(view.binding.as_array(*memory))
            exporters.append(CUDA.load("dlpack").DLPackExporter(*memory, side.device, side.finish))
            exporters[-1].add_to(natives[-1])
        with CUDA.load("lending").lent(side, exporters, stream):
            yield natives


def _libraries(uses: Callable[..., bool]) -> str:
    if not uses("CU"):
        return ""
    if not IS_WINDOWS:
        folders = f'-I"{_TOOLKIT}/include" -L"{_TOOLKIT}/lib64" -L"{_TOOLKIT}/lib64/stubs"'
        return f'{folders} -Wl,-rpath,"{_TOOLKIT}/lib64" -lcuda -lnvrtc -ldl'
    options = f'-I"$CUDA_PATH/include" {system_library("nvcuda")}'
    nvrtc = """"$(find "$CUDA_PATH/bin" -name 'nvrtc64_*_0.dll')\""""
    return f"{options} {nvrtc}" if uses("load_module") else options


CUDA = Api(
    "cuda",
    "cuda",
    "CUDA",
    writers=_RAW,
    readers=(*_RAW, _TEXTURE),
    format_name=lambda fmt: fmt.cuda and array_format_name(*fmt.cuda),
    package=__name__,
    handles=CUDAHandles,
    bindings=("cuda-bindings", "nvidia-cuda-nvrtc", "pycuda"),
    variables=("CUDA_",),
    dialects={"cu[A-Z.]": "pytest_gpuinterop.repro.dialects.cuda:CUDADialect", "nvrtc": ""},
    libraries=_libraries,
    queues=True,
)
