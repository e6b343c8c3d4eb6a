"""The same calls through pycuda, which has to be built with GL."""

import atexit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda.binding import ACCESS_FLAGS, SURFACE_LDST, CUDABinding
from pytest_gpuinterop.apis.cuda.calls import driver, error_of, not_null
from pytest_gpuinterop.apis.resource import Access, Box
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats.codecs import Array

_BUILD = "build it in its source folder with: python configure.py --cuda-enable-gl && pip install ."


@cache
def pycuda_problem() -> str:
    """Why pycuda cannot share with GL, and the remedy. Empty if it can."""
    try:
        has_gl = import_module("pycuda.driver").have_gl_ext()
    except ImportError as error:
        missing = error.name in ("pycuda", "pycuda.driver")
        problem = "is not installed" if missing else f"cannot be imported ({error})"
        return f"pycuda {problem}; {_BUILD}"
    return "" if has_gl else f"pycuda was built without GL; {_BUILD}"


def _code_of(message: str) -> int:
    """pycuda's exceptions hold the driver's text for an error, and not its code."""
    text = message.partition(" failed: ")[2].partition(" - ")[0].encode()
    codes = (code for code in driver.CUresult if driver.cuGetErrorString(code)[1] == text)
    return int(next(codes, driver.CUresult.CUDA_ERROR_UNKNOWN))


class PyCUDABinding(CUDABinding):
    """`CUDABinding` through pycuda. It uses the primary context, so the two can mix objects."""

    def __init__(self, device: int) -> None:
        if problem := pycuda_problem():
            raise Unsupported(problem)
        self._driver = import_module("pycuda.driver")
        self._gl = import_module("pycuda.gl")
        self._mappings: dict[Any, Any] = {}
        retain = self._driver.Device(device).retain_primary_context
        self._context = self._call("cuDevicePrimaryCtxRetain", retain)
        self._call("cuCtxPushCurrent", self._context.push)
        atexit.register(self.close)  # pycuda aborts a process that ends with a context pushed.

    def close(self) -> None:
        atexit.unregister(self.close)
        self._context.detach()  # Unlike `pop`, this also works after a sticky error.

    # When a registration is refused, pycuda goes on to unregister a handle that it never set,
    # which may crash a sound driver. So cuda-bindings asks first.

    def register_buffer(self, name: int, access: Access) -> Any:
        super().unregister(super().register_buffer(name, access))
        flags = self._gl.graphics_map_flags(ACCESS_FLAGS[access])
        return self._call("cuGraphicsGLRegisterBuffer", self._gl.RegisteredBuffer, name, flags)

    def register_image(self, name: int, target: int, access: Access, surface: bool) -> Any:
        # pycuda cannot set map flags, and a surface needs its flag more than the access hint.
        access = Access.READ_WRITE if surface else access
        super().unregister(super().register_image(name, target, access, surface))
        flags = self._gl.graphics_map_flags(SURFACE_LDST if surface else ACCESS_FLAGS[access])
        register = self._gl.RegisteredImage
        return self._call("cuGraphicsGLRegisterImage", register, name, target, flags)

    def unregister(self, resource: Any) -> None:
        self._call("cuGraphicsUnregisterResource", resource.unregister)

    def map(self, resources: Sequence[Any]) -> None:
        with ExitStack() as undo:
            for resource in resources:
                self._mappings[resource] = self._call("cuGraphicsMapResources", resource.map)
                undo.callback(self.unmap, [resource])
            undo.pop_all()

    def unmap(self, resources: Sequence[Any]) -> None:
        for resource in resources:
            self._call("cuGraphicsUnmapResources", self._mappings.pop(resource).unmap)

    def mapped_array(self, resource: Any, index: int, level: int) -> Any:
        name = "cuGraphicsSubResourceGetMappedArray"
        array = self._call(name, self._mappings[resource].array, index, level)
        not_null(name, array.handle)
        return array

    def mapped_memory(self, resource: Any) -> tuple[int, int]:
        name = "cuGraphicsResourceGetMappedPointer"
        address, size = self._call(name, self._mappings[resource].device_ptr_and_size)
        return not_null(name, address), size

    def handle(self, array: Any) -> Any:
        return driver.CUarray(array.handle)

    def as_array(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return import_module("pycuda.gpuarray").GPUArray(shape, dtype, gpudata=address)

    def copy_bytes(self, address: int, host: Array, *, write: bool) -> None:
        if write:
            self._call("cuMemcpyHtoD", self._driver.memcpy_htod, address, host)
        else:
            self._call("cuMemcpyDtoH", self._driver.memcpy_dtoh, host, address)

    def copy_texels(self, array: Any, box: Box, host: Array, *, write: bool, flat: bool) -> None:
        on_array, on_host = ("dst", "src") if write else ("src", "dst")
        texel_bytes = host.itemsize * host.shape[-1]
        copy = self._driver.Memcpy2D() if flat else self._driver.Memcpy3D()
        getattr(copy, f"set_{on_array}_array")(array)
        getattr(copy, f"set_{on_host}_host")(host)
        setattr(copy, f"{on_array}_x_in_bytes", box.x * texel_bytes)
        setattr(copy, f"{on_array}_y", box.y)
        setattr(copy, f"{on_host}_pitch", box.width * texel_bytes)
        copy.width_in_bytes, copy.height = box.width * texel_bytes, box.height
        if flat:
            self._call("cuMemcpy2D", lambda: copy(aligned=True))
        else:
            setattr(copy, f"{on_array}_z", box.z)
            setattr(copy, f"{on_host}_height", box.height)
            copy.depth = box.depth
            self._call("cuMemcpy3D", copy)

    def _call(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return last_call.make(name, function, *arguments)
        except self._driver.Error as error:
            raise error_of(name, _code_of(str(error))) from None
