"""OpenCL as an importer of memory and binary semaphores, by opaque handles."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from pytest_gpuinterop.apis.external import (
    BINARY,
    DeviceIdentity,
    ExternalMemory,
    Importer,
    no_such_device,
)
from pytest_gpuinterop.apis.handles import importing
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.opencl.calls import call, checked, create, words
from pytest_gpuinterop.apis.opencl.device import devices, driver_of
from pytest_gpuinterop.apis.opencl.side import CLSide, image_description
from pytest_gpuinterop.apis.opencl.view import CLView
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.errors import DriverError, Unavailable, on_linux

MEMORY_HANDLE, SEMAPHORE_HANDLE = (0x2061, 0x2056) if IS_WINDOWS else (0x2060, 0x2055)
_BINARY_TYPE = (0x203D, 1)
_ASSUMED_LINEAR = 0x2052  # The types of handle whose images the device takes for linear.
_SUFFIX = "win32" if IS_WINDOWS else "opaque_fd"
_EXTENSION = f"cl_khr_external_memory_{_SUFFIX}"
_EMULATE = on_linux(", or add --gpu-emulate, which needs lavapipe and libvulkan-dev")
_NO_EVENTS = (0, None, None)


def _import(
    function: str, context: int, properties: Sequence[int], *rest: Any, platform: int = 0
) -> int:
    """The last of `properties` is the handle."""
    with importing(properties[-1]):
        return create(function, context, words([*properties, 0]), *rest, platform=platform)


class CLImporter(Importer[CLView, int]):
    """OpenCL's half of a route over external memory."""

    side: CLSide

    def __init__(self, side: CLSide) -> None:
        self.side, self._platform = side, side.device.platform.int_ptr
        # A layer stands between us and the driver, and nothing tells what it does there.
        self.emulated = bool(os.environ.get("OPENCL_LAYERS"))
        has_semaphores = f"cl_khr_external_semaphore_{_SUFFIX}" in side.extensions
        self.semaphores = [BINARY] if has_semaphores else []
        self._assumes_linear = MEMORY_HANDLE in self._linear_handle_types()

    def _linear_handle_types(self) -> list[int]:
        listed, size = (ctypes.c_uint * 32)(), ctypes.c_size_t()
        try:
            call(
                "clGetDeviceInfo",
                self.side.device.int_ptr,
                _ASSUMED_LINEAR,
                ctypes.sizeof(listed),
                listed,
                ctypes.byref(size),
            )
        except DriverError as error:
            if error.name != "CL_INVALID_VALUE":  # The query came with version 0.9.3.
                raise
        return list(listed[: size.value // 4])

    @staticmethod
    def open_beside(other: DeviceIdentity, apart: bool) -> CLSide:
        every = devices()
        able = {each: driver_of(each) for each in every if _EXTENSION in each.extensions.split()}
        if not able:
            names = ", ".join(device.name.strip() for device in every)
            remedy = f"Install an OpenCL driver that has it{_EMULATE}"
            raise Unavailable(f"no OpenCL device has {_EXTENSION} ({names})", remedy)
        for device, described in able.items():
            if described.uuid in other.uuids:
                return CLSide(device)
        problem = no_such_device(OPENCL.title, able.values(), other)
        if os.environ.get("OPENCL_LAYERS"):
            remedy = "The emulator shares only with lavapipe, and needs libvulkan-dev for that"
            raise Unavailable(problem.reason, remedy, problem.cause)
        raise problem

    def adapt(self, spec: Spec) -> Spec:
        """A device finds an image's tiling for itself, unless it says that it assumes linear."""
        if spec.target.is_buffer:
            return spec
        self.side.check_claims(spec)
        return replace(spec, linear=self._assumes_linear)

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> CLView:
        side = self.side
        start = (side.context.int_ptr, (MEMORY_HANDLE, memory.new_handle()), side.flags(spec))
        if spec.target.is_buffer:
            handle = _import("clCreateBufferWithProperties", *start, memory.size, None)
        else:
            described = image_description(spec, memory.pitches() if spec.linear else (0, 0))
            handle = _import("clCreateImageWithProperties", *start, *described, None)
        return cleanup.enter_context(closing(side.adopt(spec, spec.format, [side.wrap(handle)])))

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> int:
        given = (self.side.context.int_ptr, (*_BINARY_TYPE, SEMAPHORE_HANDLE, handle))
        semaphore = _import("clCreateSemaphoreWithPropertiesKHR", *given, platform=self._platform)
        cleanup.callback(call, "clReleaseSemaphoreKHR", semaphore, platform=self._platform)
        cleanup.callback(self.side.finish)
        return semaphore

    def _enqueue(self, function: str, handles: Sequence[int], *rest: object) -> None:
        listed = (self.side.queue.int_ptr, len(handles), words(handles))
        call(function, *listed, *rest, *_NO_EVENTS, platform=self._platform)

    def release(self, views: Sequence[CLView], signal: int | None, value: int = 0) -> None:
        self._enqueue("clEnqueueReleaseExternalMemObjectsKHR", [it.native.int_ptr for it in views])
        if signal:
            self._enqueue("clEnqueueSignalSemaphoresKHR", [signal], None)
            checked("clFlush", self.side.queue.flush)  # Only a submitted signal may be waited for.

    def acquire(self, views: Sequence[CLView], wait: int | None, value: int = 0) -> None:
        if wait:
            self._enqueue("clEnqueueWaitSemaphoresKHR", [wait], None)
        self._enqueue("clEnqueueAcquireExternalMemObjectsKHR", [it.native.int_ptr for it in views])


SHARER = CLImporter
