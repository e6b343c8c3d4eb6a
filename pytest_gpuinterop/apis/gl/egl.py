"""Headless contexts, on an EGL device or on Mesa's surfaceless platform."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress

from pytest_gpuinterop.apis.gl.context import ES, Context, NativeHandles
from pytest_gpuinterop.apis.gl.egl_calls import EXTENSIONS, attributes, egl, extensions
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unsupported

_PLATFORM_DEVICE = 0x313F
_PLATFORM_SURFACELESS = 0x31DD
_PLATFORM_ANGLE, _ANGLE_DEVICE_TYPE = 0x3202, 0x3209
_ANGLE_ON_VULKAN = {0x3203: 0x3450, 0x348F: _PLATFORM_SURFACELESS}  # The only back end that shares.
_ANGLE_DEVICES = (0x320A, 0x3487)  # The system's Vulkan device, and ANGLE's own SwiftShader.
_DEVICE, _RENDER_NODE = 0x322C, 0x3377
_SURFACE_TYPE = 0x3033
_RENDERABLE_TYPE = 0x3040
_MAJOR_VERSION = 0x3098
_MINOR_VERSION = 0x30FB
_PROFILE_MASK = 0x30FD
_PROFILE_BITS = {"core": 1, "compatibility": 2}
_OPENGL_API, _OPENGL_BIT = 0x30A2, 0x08
_OPENGL_ES_API, _OPENGL_ES3_BIT = 0x30A0, 0x40
_MOST_DEVICES = 64
_WIDTH, _HEIGHT = 0x3057, 0x3056
_PBUFFER_BIT = 1
# Alpha, blue, green, red, depth and stencil.
_FRAMEBUFFER_BITS = dict(zip(range(0x3021, 0x3027), (8, 8, 8, 8, 24, 8), strict=True))


def displays() -> Iterator[int]:
    """One display for each device, GPUs first unless software is asked for. None is initialised."""
    client = extensions(None)
    if "EGL_ANGLE_platform_angle_vulkan" in client:
        for kind in _ANGLE_DEVICES:
            settings = attributes({**_ANGLE_ON_VULKAN, _ANGLE_DEVICE_TYPE: kind})
            with suppress(DriverError):
                yield egl("eglGetPlatformDisplayEXT", _PLATFORM_ANGLE, None, settings)
        return
    if "EGL_EXT_platform_device" in client:
        devices, count = (ctypes.c_void_p * _MOST_DEVICES)(), ctypes.c_int()
        egl("eglQueryDevicesEXT", _MOST_DEVICES, devices, ctypes.byref(count))
        # Mesa ignores this variable once a device has been named.
        software = os.environ.get("LIBGL_ALWAYS_SOFTWARE", "").lower() in ("1", "true", "y", "yes")
        for device in sorted(devices[: count.value], key=_is_software, reverse=software):
            yield egl("eglGetPlatformDisplayEXT", _PLATFORM_DEVICE, device, None)
        if count.value:
            return
    if "EGL_MESA_platform_surfaceless" in client:
        yield egl("eglGetPlatformDisplayEXT", _PLATFORM_SURFACELESS, None, None)


def _is_software(device: int | None) -> bool:
    try:
        return b"EGL_MESA_device_software" in egl("eglQueryDeviceStringEXT", device, EXTENSIONS)
    except DriverError:
        return False


class EGLContext(Context):
    """A context on one EGL display. It has a surface, a pbuffer, only if given a `size`."""

    window = "egl"

    @recording.step("gl.open_context")
    def __init__(
        self,
        display: int,
        version: tuple[int, int],
        profile: str,
        size: tuple[int, int] | None = None,
        *,
        share: int | None = None,
    ) -> None:
        self.display = display
        self.profile = profile
        self._api, renderable = (
            (_OPENGL_ES_API, _OPENGL_ES3_BIT) if profile == ES else (_OPENGL_API, _OPENGL_BIT)
        )
        egl("eglInitialize", display, None, None)
        egl("eglBindAPI", self._api)
        config, count = ctypes.c_void_p(), ctypes.c_int()
        surface = {_SURFACE_TYPE: _PBUFFER_BIT, **_FRAMEBUFFER_BITS} if size else {_SURFACE_TYPE: 0}
        wanted = attributes({**surface, _RENDERABLE_TYPE: renderable})
        egl("eglChooseConfig", display, wanted, ctypes.byref(config), 1, ctypes.byref(count))
        settings = {_MAJOR_VERSION: version[0], _MINOR_VERSION: version[1]}
        if profile != ES:
            settings[_PROFILE_MASK] = _PROFILE_BITS[profile]
        self._context = egl("eglCreateContext", display, config, share, attributes(settings))
        self._surface = None
        if size:
            extent = attributes({_WIDTH: size[0], _HEIGHT: size[1]})
            try:
                self._surface = egl("eglCreatePbufferSurface", display, config, extent)
            except DriverError:
                self.close()
                raise
        self.make_current()

    def handles(self) -> NativeHandles:
        return NativeHandles("egl", self.display, self._context)

    @recording.step("gl.make_current")
    def make_current(self) -> None:
        egl("eglBindAPI", self._api)
        egl("eglMakeCurrent", self.display, self._surface, self._surface, self._context)

    @property
    def render_node(self) -> str:
        device = ctypes.c_void_p()
        with suppress(DriverError, Unsupported):
            egl("eglQueryDisplayAttribEXT", self.display, _DEVICE, ctypes.byref(device))
            return str(egl("eglQueryDeviceStringEXT", device, _RENDER_NODE).decode())
        return ""

    def sibling(self, version: tuple[int, int], shares: bool = True) -> "EGLContext":
        share = self._context if shares else None
        return EGLContext(self.display, version, self.profile, share=share)

    @recording.step("gl.leave_thread")
    def leave_thread(self) -> None:
        egl("eglMakeCurrent", self.display, None, None, None)

    @recording.step("gl.close_context")
    def close(self) -> None:
        # The display stays initialised: it is one object for the whole process.
        self.leave_thread()
        egl("eglDestroyContext", self.display, self._context)
        if self._surface:
            egl("eglDestroySurface", self.display, self._surface)
