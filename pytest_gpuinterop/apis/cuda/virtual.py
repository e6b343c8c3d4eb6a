"""Memory from CUDA's virtual memory calls, which another API or process can import."""

from contextlib import ExitStack
from typing import Any

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.cuda.calls import call, driver, obtain
from pytest_gpuinterop.apis.cuda.context import CUDAContext
from pytest_gpuinterop.apis.cuda.storage import Storage, buffer_bytes
from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import Unsupported

_OFFSET = 1 << 16
_SPARE_BYTES = 256  # An importer may round its buffer up.
_DESCRIPTOR = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
_NEEDS = ("VIRTUAL_MEMORY_MANAGEMENT", "HANDLE_TYPE_POSIX_FILE_DESCRIPTOR")


def _on_device(described: Any, device: int) -> Any:
    described.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    described.location.id = int(device)
    return described


def _allocate(device: int, least_bytes: int) -> tuple[Any, int]:
    """The handle, and its size."""
    for need in _NEEDS:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{need}_SUPPORTED")
        if not call("cuDeviceGetAttribute", attribute, device):
            raise Unsupported(f"the CUDA device does not claim {attribute.name}")
    wanted = _on_device(driver.CUmemAllocationProp(), device)
    wanted.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    wanted.requestedHandleTypes = _DESCRIPTOR
    least = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    step = int(call("cuMemGetAllocationGranularity", wanted, least))
    size = -(-least_bytes // step) * step
    return obtain("cuMemCreate", size, wanted, 0), size


class VirtualStorage(Storage):
    """A mapping of a new allocation, or of the one that another process exported as `memory`."""

    def __init__(self, side: CUDAContext, spec: Spec, memory: ExternalMemory | None = None) -> None:
        self.binding, self._bytes = side.bindings, buffer_bytes(spec)
        self._context = side.context
        self.offset = memory.offset if memory else _OFFSET if spec.offset else 0
        with ExitStack() as release, ExitStack() as once_mapped:
            if memory:
                self.size, descriptor = memory.size, memory.new_handle()
                once_mapped.callback(linux.close, descriptor)  # This import does not take it over.
                self._handle = obtain("cuMemImportFromShareableHandle", descriptor, _DESCRIPTOR)
            else:
                needed = self.offset + self._bytes + _SPARE_BYTES
                self._handle, self.size = _allocate(side.device, needed)
            # A mapping keeps the memory, so only an exporter has further use for the handle.
            (once_mapped if memory else release).callback(call, "cuMemRelease", self._handle)
            self._address = int(obtain("cuMemAddressReserve", self.size, 0, 0, 0))
            release.callback(call, "cuMemAddressFree", self._address, self.size)
            call("cuMemMap", self._address, self.size, 0, self._handle, 0)
            release.callback(call, "cuMemUnmap", self._address, self.size)
            access = _on_device(driver.CUmemAccessDesc(), side.device)
            access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
            call("cuMemSetAccess", self._address, self.size, [access], 1)
            self._release = release.pop_all()

    def export(self) -> int:
        """A new descriptor, which the caller owns."""
        call("cuCtxPushCurrent", self._context)  # An importer in this process has its own current.
        try:
            return int(call("cuMemExportToShareableHandle", self._handle, _DESCRIPTOR, 0))
        finally:
            call("cuCtxPopCurrent")

    def array(self, index: int, level: int) -> Any:
        raise Unsupported("such memory holds only buffers")

    def memory(self) -> tuple[int, int]:
        return self._address + self.offset, self._bytes

    def close(self) -> None:
        self._release.close()
