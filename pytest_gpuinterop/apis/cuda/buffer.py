"""Linear device memory."""

from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda.calls import call
from pytest_gpuinterop.apis.cuda.storage import buffer_bytes
from pytest_gpuinterop.apis.cuda.view import CUDAView
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array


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

    def _write(self, method: str, box: Box, data: Array) -> None:
        host, address = codecs.pack(self.format, data), self._address_of(box)
        if method == "copy":
            self.binding.copy_bytes(address, host, write=True)
        else:
            staging = self._staging(host.nbytes)
            self.binding.copy_bytes(staging, host, write=True)
            self._move(method, address, staging, host.nbytes)

    def _read(self, method: str, box: Box) -> Array:
        host, address = codecs.empty_memory(self.format, box.shape), self._address_of(box)
        if method != "copy":
            staging = self._staging(host.nbytes)
            self._move(method, staging, address, host.nbytes)
            address = staging
        self.binding.copy_bytes(address, host, write=False)
        return codecs.unpack(self.format, host)

    def _address_of(self, box: Box) -> int:
        return self._address + box.x * codecs.texel_bytes(self.format)

    def _move(self, method: str, to: int, source: int, size: int) -> None:
        if method == "device-copy":
            call("cuMemcpyDtoDAsync", to, source, size, self.side.next_stream())
            return
        self._launch("move_bytes", size, np.uint64(to), np.uint64(source), np.uint64(size))
