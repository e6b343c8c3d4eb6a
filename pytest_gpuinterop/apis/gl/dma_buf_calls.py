"""EGL's calls for dma-bufs and sync files, on one display."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from pytest_gpuinterop.apis import linux
from pytest_gpuinterop.apis.dma_buf import IMPLICIT, NO_FENCE, DmaBuf, MemoryPlane, fourcc
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.egl_calls import attributes, egl, extensions
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import DRM_FORMATS, Format

WIDTH, HEIGHT, FOURCC, MATRIX, RANGE = 0x3057, 0x3056, 0x3271, 0x327B, 0x327C
# For each plane: its descriptor, offset and pitch, and the two halves of the modifier.
PLANES = (
    (0x3272, 0x3273, 0x3274, 0x3443, 0x3444),
    (0x3275, 0x3276, 0x3277, 0x3445, 0x3446),
    (0x3278, 0x3279, 0x327A, 0x3447, 0x3448),
    (0x3440, 0x3441, 0x3442, 0x3449, 0x344A),
)
_HINTS = {"bt601": 0x327F, "bt709": 0x3280, "bt2020": 0x3281, "full": 0x3282, "narrow": 0x3283}
_DMA_BUF, _TEXTURE_2D, _PRESERVED = 0x3270, 0x30B1, 0x30D2
_NATIVE_FENCE, _NATIVE_FENCE_DESCRIPTOR = 0x3144, 0x3145
_MOST_LISTED = 512


def description(spec: Spec, source: DmaBuf) -> dict[int, int]:
    """The attributes that import it."""
    settings = {WIDTH: spec.size[0], HEIGHT: spec.size[1], FOURCC: fourcc(source.format)}
    halves = () if source.modifier == IMPLICIT else divmod(source.modifier, 2**32)[::-1]
    for names, plane in zip(PLANES, source.planes, strict=False):
        settings.update(zip(names, (*plane, *halves), strict=False))
    if spec.encoding and source.format.planes:
        settings.update(
            zip((MATRIX, RANGE), map(_HINTS.__getitem__, spec.encoding.split("-")), strict=True)
        )
    return settings


class Display:
    """An EGLDisplay. The fence calls need one of its contexts to be current."""

    def __init__(self, handle: int) -> None:
        self._handle, self.extensions = handle, extensions(handle)
        self.modifiers = cache(self._modifiers)

    def _modifiers(self, fmt: Format) -> dict[int, bool]:
        """Each that it imports, and whether that is for external textures only."""
        formats, count = (ctypes.c_uint32 * _MOST_LISTED)(), ctypes.c_int()
        egl("eglQueryDmaBufFormatsEXT", self._handle, _MOST_LISTED, formats, ctypes.byref(count))
        if fourcc(fmt) not in formats[: count.value]:
            return {}
        found, external = (ctypes.c_uint64 * _MOST_LISTED)(), (ctypes.c_uint * _MOST_LISTED)()
        answers = (found, external, ctypes.byref(count))
        egl("eglQueryDmaBufModifiersEXT", self._handle, fourcc(fmt), _MOST_LISTED, *answers)
        return dict(zip(found[: count.value], map(bool, external), strict=False))

    def new_image(self, settings: dict[int, int], cleanup: ExitStack) -> int:
        image = int(
            egl("eglCreateImageKHR", self._handle, None, _DMA_BUF, None, attributes(settings))
        )
        cleanup.callback(egl, "eglDestroyImageKHR", self._handle, image)
        return image

    def export(self, context: int, texture: int, cleanup: ExitStack) -> DmaBuf:
        source = (_TEXTURE_2D, texture, attributes({_PRESERVED: 1}))
        image = egl("eglCreateImageKHR", self._handle, context, *source)
        cleanup.callback(egl, "eglDestroyImageKHR", self._handle, image)
        code, count, modifiers = (ctypes.c_int * 1)(), (ctypes.c_int * 1)(), (ctypes.c_uint64 * 4)()
        egl("eglExportDMABUFImageQueryMESA", self._handle, image, code, count, modifiers)
        descriptors, pitches, offsets = ((ctypes.c_int * 4)(*[first] * 4) for first in (-1, 0, 0))
        egl("eglExportDMABUFImageMESA", self._handle, image, descriptors, pitches, offsets)
        planes: list[MemoryPlane] = []
        for descriptor, offset, pitch in zip(
            descriptors[: count[0]], offsets, pitches, strict=False
        ):
            cleanup.callback(linux.close, descriptor)
            shared_with_last = descriptor == -1 and planes
            planes.append(
                MemoryPlane(
                    planes[-1].descriptor if shared_with_last else descriptor, offset, pitch
                )
            )
        if not planes or planes[0].descriptor == -1:
            raise DriverError("eglExportDMABUFImageMESA", -1, "no descriptor")
        name = bytes(code).decode(errors="replace")
        if name not in DRM_FORMATS:
            raise Unsupported(f"OpenGL exports it as {name!r}, whose layout is not known here")
        return DmaBuf(DRM_FORMATS[name], modifiers[0], planes)

    @contextmanager
    def _native_fence(self, descriptor: int) -> Iterator[int]:
        settings = attributes({_NATIVE_FENCE_DESCRIPTOR: descriptor})
        fence = egl("eglCreateSyncKHR", self._handle, _NATIVE_FENCE, settings)
        try:
            yield fence
        finally:
            egl("eglDestroySyncKHR", self._handle, fence)

    def new_fence(self) -> int:
        with self._native_fence(NO_FENCE) as fence:
            gl.glFlush()  # Only then does it get its sync file.
            return int(egl("eglDupNativeFenceFDANDROID", self._handle, fence))

    def wait_for(self, descriptor: int) -> None:
        if descriptor != NO_FENCE:
            with self._native_fence(descriptor) as fence:
                egl("eglWaitSyncKHR", self._handle, fence, 0)
