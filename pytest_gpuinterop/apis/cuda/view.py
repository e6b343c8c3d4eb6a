"""What arrays and buffers have in common, and buffers, which add little to that."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.cuda.calls import call, obtain
from pytest_gpuinterop.apis.cuda.context import CUDAContext
from pytest_gpuinterop.apis.cuda.storage import Storage, buffer_bytes
from pytest_gpuinterop.apis.cuda.tensors import DeviceArray
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.formats.codecs import Array

_THREADS_PER_BLOCK = 256
_MOST_AXES = 8  # As in strided.cu.


class CUDAView(View):
    """An array or a buffer that owns its storage. It is usable between `attach` and `detach`."""

    def __init__(self, side: CUDAContext, spec: Spec, fmt: Format, storage: Storage) -> None:
        self.side = side
        self.spec = spec
        self.format = fmt
        self.storage = storage
        self.binding = storage.binding
        self.attached = self._is_fetched = False
        self._closed = False
        # What a running kernel may still use. Freeing it at once would wait for the kernel, and
        # so hide a driver that does not.
        self._temporaries: list[tuple[str, Any]] = []
        self._scratch = (0, 0)

    def attach(self) -> None:
        """Fetch the handles, which may differ after each map, and check what they describe."""
        if not (self.storage.is_steady and self._is_fetched):
            self._fetch()
        self.attached = self._is_fetched = True

    def detach(self) -> None:
        self.attached = False

    def write(self, method: str, box: Box, data: Array) -> None:
        self._check(method, CUDA.writers)
        self._write(method, box, data)

    def read(self, method: str, box: Box) -> Array:
        self._check(method, CUDA.readers)
        return self._read(method, box)

    def start_read(self, method: str, box: Box) -> Callable[[], Array]:
        self._check(method, CUDA.readers)
        host, side = self._room_for(box), self.side
        staging = int(obtain("cuMemAlloc", host.nbytes))
        self._on_device(method, box, host, staging, write=False)

        def collect() -> Array:
            side.finish()
            side.bindings.copy_bytes(staging, host, write=False)
            call("cuMemFree", staging)
            return self._codes_in(host)

        return collect

    def move_tensor(self, tensor: DeviceArray, *, write: bool) -> None:
        """Copy the shared level from a tensor of its size, or into one, on the device."""
        self._require_attached()
        box, fmt = self.spec.box(), self.format
        laid_out = self._room_for(box)
        if fmt.packing or fmt.order or laid_out.nbytes != tensor.nbytes:
            raise TypeError(f"CUDA does not lay {fmt} out as its arrays are: use a numpy array")
        self.side.finish()  # The test may have work on any stream.
        packed = self._staging(tensor.nbytes) if tensor.strides else tensor.address
        if tensor.strides and write:
            self._move_strided(tensor, packed, pack=True)
        self._on_device("device-copy", box, laid_out, packed, write=write)
        if tensor.strides and not write:
            self._move_strided(tensor, packed, pack=False)
        self.side.finish()

    def _move_strided(self, tensor: DeviceArray, packed: int, *, pack: bool) -> None:
        count, spare = tensor.nbytes // tensor.dtype.itemsize, _MOST_AXES - len(tensor.shape)
        if spare < 0:
            raise ValueError(f"a tensor of more than {_MOST_AXES} axes must be contiguous")
        numbers = [*tensor.shape, *[1] * spare, *tensor.strides, *[0] * spare, count]
        layout = np.void(np.array([*numbers, tensor.dtype.itemsize], np.int64).tobytes())
        threads = (-(-count // _THREADS_PER_BLOCK), _THREADS_PER_BLOCK)
        ends = map(np.uint64, (tensor.address, packed))
        program = self.side.compile(Path(__file__).with_name("strided.cu"))
        program.launch("move_strided", *threads, *ends, layout, int(pack))

    def release_temporaries(self) -> None:
        if not self._temporaries:
            return
        with ExitStack() as release:
            for name, handle in self._temporaries:
                release.callback(call, name, handle)
            self._temporaries, self._scratch = [], (0, 0)
            self.side.finish()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self.detach()
        self.side.make_current()
        try:
            self.side.finish()  # A kernel's error is reported late. Let this case have it.
            self.release_temporaries()
        finally:
            self.storage.close()

    def _require_attached(self) -> None:
        if not self.attached:
            raise RuntimeError("CUDA can use a shared object only while it is acquired")

    def _check(self, name: str, methods: tuple[Method, ...]) -> None:
        self._require_attached()
        spec = self.spec
        if not any(m.name == name and m.applies(spec.format, spec.target) for m in methods):
            raise Unsupported(f"CUDA has no {name} for {spec.format} {spec.target}")

    def _staging(self, size: int) -> int:
        """The address of device memory that carries data to or from a kernel."""
        if size > self._scratch[1]:
            self._scratch = int(obtain("cuMemAlloc", size)), size
            self._temporaries.append(("cuMemFree", self._scratch[0]))
        return self._scratch[0]

    def _launch(self, kernel: str, threads: int, *arguments: Any) -> None:
        blocks = -(-threads // _THREADS_PER_BLOCK)
        kernels = self.side.kernels
        kernels.load(kernel)  # Loading one may wait for all that is running.
        kernels.launch(
            kernel, blocks, _THREADS_PER_BLOCK, *arguments, stream=self.side.next_stream()
        )

    def _read(self, method: str, box: Box) -> Array:
        host = self._room_for(box)
        self._transfer(method, box, host, write=False)
        return self._codes_in(host)

    def _transfer(self, method: str, box: Box, host: Array, *, write: bool) -> None:
        if method == "copy":
            self._copy(box, host, write=write)
            return
        staging = self._staging(host.nbytes)
        if write:
            self.binding.copy_bytes(staging, host, write=True)
        self._on_device(method, box, host, staging, write=write)
        if not write:
            self.binding.copy_bytes(staging, host, write=False)

    @abstractmethod
    def _fetch(self) -> None: ...

    @abstractmethod
    def _room_for(self, box: Box) -> Array: ...

    @abstractmethod
    def _codes_in(self, host: Array) -> Array: ...

    @abstractmethod
    def _on_device(self, method: str, box: Box, host: Array, staging: int, *, write: bool) -> None:
        """Queue a move between the box and device memory that is laid out as `host`."""

    @abstractmethod
    def _write(self, method: str, box: Box, data: Array) -> None: ...

    @abstractmethod
    def _copy(self, box: Box, host: Array, *, write: bool) -> None: ...


class CUDABuffer(CUDAView):
    """A buffer, as an address and a size."""

    @property
    def native(self) -> Any:
        """Device memory with `__cuda_array_interface__`, of the shape (texels, channels)."""
        self._require_attached()
        shape = (self.spec.size[0], len(self.format.channels))
        return self.binding.as_array(self._address, shape, codecs.code_dtype(self.format))

    def _fetch(self) -> None:
        self._address, size = self.storage.memory()
        if size < (expected := buffer_bytes(self.spec)):  # A driver may round it up.
            message = f"CUDA maps {size} bytes of a buffer of {expected}"
            raise Mismatch(Cause.WRONG_DESCRIPTOR, message)

    def _room_for(self, box: Box) -> Array:
        return codecs.empty_memory(self.format, box.shape)

    def _codes_in(self, host: Array) -> Array:
        return codecs.unpack(self.format, host)

    def _write(self, method: str, box: Box, data: Array) -> None:
        self._transfer(method, box, codecs.pack(self.format, data), write=True)

    def _copy(self, box: Box, host: Array, *, write: bool) -> None:
        self.binding.copy_bytes(self._address_of(box), host, write=write)

    def _address_of(self, box: Box) -> int:
        return self._address + box.x * codecs.texel_bytes(self.format)

    def _on_device(self, method: str, box: Box, host: Array, staging: int, *, write: bool) -> None:
        ends = (self._address_of(box), staging) if write else (staging, self._address_of(box))
        if method == "device-copy":
            call("cuMemcpyDtoDAsync", *ends, host.nbytes, self.side.next_stream())
        else:
            self._launch("move_bytes", host.nbytes, *map(np.uint64, (*ends, host.nbytes)))
