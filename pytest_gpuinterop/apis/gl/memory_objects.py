"""The calls of GL_EXT_memory_object: importing memory, and putting an object in it."""

import ctypes

import numpy as np

from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.gl.calls import constant, gl, internal_format, query, target_constant
from pytest_gpuinterop.apis.handles import D3D11_LEGACY, D3D11_NT, OPAQUE, importing
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Refused, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, codecs

PLAINEST = Spec.default(FORMATS["rgba8"], TARGETS["2d"])

_HANDLE_TYPES = {OPAQUE: OPAQUE, D3D11_NT: "D3D11_IMAGE", D3D11_LEGACY: "D3D11_IMAGE_KMT"}


def import_handle(what: str, *arguments: int, handle: int, handle_type: str = OPAQUE) -> None:
    """Of some "Memory" or a "Semaphore". It takes the handle over, even if that fails."""
    with importing(handle, handle_type):
        function = getattr(gl, f"glImport{what}{'Win32Handle' if IS_WINDOWS else 'Fd'}EXT")
        function(*arguments, constant(f"GL_HANDLE_TYPE_{_HANDLE_TYPES[handle_type]}_EXT"), handle)


def set_dedicated(memory: int, dedicated: bool) -> None:
    value = ctypes.byref(ctypes.c_int(dedicated))
    gl.glMemoryObjectParameterivEXT(memory, gl.GL_DEDICATED_MEMORY_OBJECT_EXT, value)


def import_memory(memory: int, source: ExternalMemory) -> None:
    set_dedicated(memory, source.dedicated)
    handle = source.new_handle()
    import_handle("Memory", memory, source.size, handle=handle, handle_type=source.handle_type)


def _tiling(spec: Spec) -> str:
    return "GL_LINEAR_TILING_EXT" if spec.linear else "GL_OPTIMAL_TILING_EXT"


def claimed_tilings(spec: Spec) -> list[int]:
    asked = (target_constant(spec.target), internal_format(spec.format))
    count = query(gl.glGetInternalformativ, *asked, gl.GL_NUM_TILING_TYPES_EXT, 1)
    tilings = np.zeros(max(count, 1), np.int32)
    gl.glGetInternalformativ(*asked, gl.GL_TILING_TYPES_EXT, count, tilings)
    return [int(tiling) for tiling in tilings[:count]]


def check_tiling_is_claimed(spec: Spec) -> None:
    """A broken query fails one scenario. Other cases then try the tiling that GL starts with."""
    try:
        claimed = claimed_tilings(spec)
        broken = not (claimed or claimed_tilings(PLAINEST))
    except DriverError as error:
        if error.sticky:
            raise
        broken = True
    if constant(_tiling(spec)) not in ([gl.GL_OPTIMAL_TILING_EXT] if broken else claimed):
        raise Unsupported(f"OpenGL does not claim {_tiling(spec)} for {spec.format} {spec.target}")


def attach_memory(spec: Spec, memory: int, offset: int) -> None:
    """Give the bound texture or buffer its storage."""
    target = target_constant(spec.target)
    if not spec.target.is_image:
        size = spec.size[0] * codecs.texel_bytes(spec.format)
        gl.glBufferStorageMemEXT(target, size, memory, offset)
        return
    gl.glTexParameteri(target, gl.GL_TEXTURE_TILING_EXT, constant(_tiling(spec)))
    extent = [spec.size[axis] for axis in spec.target.axes]
    fmt, samples = internal_format(spec.format), spec.target.samples
    if samples > 1:
        gl.glTexStorageMem2DMultisampleEXT(target, samples, fmt, *extent, True, memory, offset)
    else:
        allocate = getattr(gl, f"glTexStorageMem{len(extent)}DEXT")
        allocate(target, spec.levels, fmt, *extent, memory, offset)


def check_width(spec: Spec, target: int) -> None:
    """Catch an import that failed without an error, and so left the bound object empty."""
    expected = spec.size[0]
    if spec.target.is_image:
        face = gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X if target == gl.GL_TEXTURE_CUBE_MAP else target
        width = query(gl.glGetTexLevelParameteriv, face, 0, gl.GL_TEXTURE_WIDTH)
    else:
        width = query(gl.glGetBufferParameteriv, target, gl.GL_BUFFER_SIZE)
        expected *= codecs.texel_bytes(spec.format)
    recording.note("answers", expected)
    if width == 0:
        raise Refused("OpenGL made no storage from the imported memory, and gave no error")
    if width != expected:
        raise Mismatch(
            Cause.WRONG_DESCRIPTOR, f"OpenGL reports a length of {width} for one of {expected}"
        )
