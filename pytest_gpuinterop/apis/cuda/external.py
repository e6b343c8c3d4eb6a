"""CUDA as an importer of memory and semaphores, and an exporter of memory."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

from pytest_gpuinterop.apis.cuda import CUDA, devices, layout
from pytest_gpuinterop.apis.cuda.binding import CUDABinding, array_descriptor
from pytest_gpuinterop.apis.cuda.calls import call, driver, obtain
from pytest_gpuinterop.apis.cuda.side import CUDASide
from pytest_gpuinterop.apis.cuda.storage import Storage, buffer_bytes, needs_surface
from pytest_gpuinterop.apis.cuda.view import CUDAView
from pytest_gpuinterop.apis.cuda.virtual import VirtualStorage
from pytest_gpuinterop.apis.external import (
    BINARY,
    RENDER,
    TIMELINE,
    DeviceIdentity,
    Exporter,
    ExternalMemory,
    Importer,
    no_such_device,
)
from pytest_gpuinterop.apis.handles import OPAQUE, SUFFIX, importing
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Unavailable, Unsupported

_VIRTUAL = "CUDA's virtual memory"
_EMULATE = "The stand-in shares only with lavapipe under --gpu-emulate, which needs libvulkan-dev"


def _import(function: str, description: Any, handle: int) -> Any:
    if IS_WINDOWS:
        description.handle.win32.handle = handle
    else:
        description.handle.fd = handle
    with importing(handle):
        return obtain(function, description)


def _array_of(spec: Spec, memory: ExternalMemory) -> layout.Descriptor:
    if (texel := layout.array_format(spec.format)) is None:
        raise Unsupported(f"CUDA has no array format for {spec.format}")
    target, (width, height, depth) = spec.target, spec.size
    flags = layout.LAYERED * target.arrayed | layout.CUBEMAP * target.is_cube
    flags |= layout.SURFACE_LDST * needs_surface(spec)
    flags |= 0 if RENDER in memory.unfit_for else layout.COLOR_ATTACHMENT
    is_deep = target.arrayed or target.is_cube or target.is_volume
    return layout.Descriptor(*texel, width, height, depth * is_deep, flags)


class _ImportedStorage(Storage):
    """Imported memory, and the mipmapped array or the buffer that is mapped onto it."""

    def __init__(self, binding: CUDABinding, spec: Spec, memory: ExternalMemory) -> None:
        self.binding, self._size, self.offset = binding, buffer_bytes(spec), memory.offset
        wanted = driver.CUDA_EXTERNAL_MEMORY_HANDLE_DESC()
        types = driver.CUexternalMemoryHandleType
        wanted.type = getattr(types, f"CU_EXTERNAL_MEMORY_HANDLE_TYPE_{OPAQUE}")
        wanted.size = memory.size
        wanted.flags = driver.CUDA_EXTERNAL_MEMORY_DEDICATED * memory.dedicated
        with ExitStack() as release:
            if memory.beside:
                imported = memory.beside.storage.imported
            else:
                imported = _import("cuImportExternalMemory", wanted, memory.new_handle())
                release.callback(call, "cuDestroyExternalMemory", imported)
            self.imported = imported
            if spec.target.is_image:
                chain = driver.CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC()
                chain.offset, chain.numLevels = memory.offset, spec.levels
                chain.arrayDesc = array_descriptor(_array_of(spec, memory))
                self._chain = obtain("cuExternalMemoryGetMappedMipmappedArray", imported, chain)
                release.callback(call, "cuMipmappedArrayDestroy", self._chain)
            else:
                span = driver.CUDA_EXTERNAL_MEMORY_BUFFER_DESC()
                # All the rest, since the size must be aligned as the exporter aligns it.
                span.offset, span.size = memory.offset, memory.size - memory.offset
                if memory.beside:
                    span.size = memory.beside.storage.offset
                self._address = int(obtain("cuExternalMemoryGetMappedBuffer", imported, span))
                release.callback(call, "cuMemFree", self._address)
            self._release = release.pop_all()

    def array(self, index: int, level: int) -> Any:
        """One array has all the layers of a level."""
        return obtain("cuMipmappedArrayGetLevel", self._chain, level)

    def memory(self) -> tuple[int, int]:
        return self._address, self._size

    def close(self) -> None:
        self._release.close()


class CUDASharer(Exporter[CUDAView, Any], Importer[CUDAView, Any]):
    """CUDA's half of a route over external memory. It has no owners, so only semaphores pass."""

    side: CUDASide

    def __init__(self, side: CUDASide) -> None:
        self.side, self.emulated = side, devices.is_stand_in()
        timeline = (
            driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED
        )
        has_timelines = call("cuDeviceGetAttribute", timeline, side.device)
        self.semaphores = [BINARY, TIMELINE] if has_timelines else [BINARY]

    def identity(self) -> DeviceIdentity:
        return DeviceIdentity(CUDA.title, self.side.driver.device, [self.side.driver.uuid], "")

    @staticmethod
    def open_beside(other: DeviceIdentity, apart: bool) -> CUDASide:
        found = {device: devices.describe(device) for device in devices.all_devices()}
        for device, described in found.items():
            if described.uuid in other.uuids:
                recording.note("cu.choosing_device")
                return CUDASide(device, private=apart)
        problem = no_such_device(CUDA.title, found.values(), other)
        raise (
            Unavailable(problem.reason, _EMULATE, problem.cause)
            if devices.is_stand_in() and not IS_WINDOWS
            else problem
        )

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> CUDAView:
        self.side.make_current()
        storage: Storage
        if memory.format_name == _VIRTUAL:
            storage = VirtualStorage(self.side, spec, memory)
        else:
            storage = _ImportedStorage(self.side.bindings, spec, memory)
        return cleanup.enter_context(closing(self.side.view(spec, spec.format, storage)))

    def export(self, spec: Spec, cleanup: ExitStack) -> tuple[CUDAView, ExternalMemory]:
        if not spec.target.is_buffer:
            raise Unsupported("CUDA exports only buffers")
        self.side.make_current()
        held = VirtualStorage(self.side, spec)
        view = cleanup.enter_context(closing(self.side.view(spec, spec.format, held)))
        view.attach()
        place = (held.size, held.offset, False)
        return view, ExternalMemory(held.export, *place, _VIRTUAL, {}, lambda: (0, 0))

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> Any:
        wanted = driver.CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC()
        name = f"TIMELINE_SEMAPHORE_{SUFFIX.upper()}" if kind == TIMELINE else OPAQUE
        types = driver.CUexternalSemaphoreHandleType
        wanted.type = getattr(types, f"CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_{name}")
        self.side.make_current()
        semaphore = _import("cuImportExternalSemaphore", wanted, handle)
        cleanup.callback(call, "cuDestroyExternalSemaphore", semaphore)
        cleanup.callback(self.side.finish)
        cleanup.callback(self.side.make_current)
        return semaphore

    def _enqueue(self, verb: str, semaphore: Any, value: int) -> None:
        settings = getattr(driver, f"CUDA_EXTERNAL_SEMAPHORE_{verb.upper()}_PARAMS")()
        settings.params.fence.value = value
        call(
            f"cu{verb}ExternalSemaphoresAsync",
            [semaphore],
            [settings],
            1,
            self.side.bindings.stream,
        )

    def release(self, views: Sequence[CUDAView], signal: Any, value: int = 0) -> None:
        self.side.make_current()
        for view in views:
            view.detach()
        if signal:
            self._enqueue("Signal", signal, value)

    def acquire(self, views: Sequence[CUDAView], wait: Any, value: int = 0) -> None:
        self.side.make_current()
        if wait:
            self._enqueue("Wait", wait, value)
        for view in views:
            view.attach()


SHARER = CUDASharer
