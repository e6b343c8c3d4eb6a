"""OpenCL as the peer of OpenGL or Direct3D, through calls that the pyopencl wheels leave out."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.opencl import image_format_name
from pytest_gpuinterop.apis.opencl.calls import call, checked, create, words
from pytest_gpuinterop.apis.opencl.device import devices
from pytest_gpuinterop.apis.opencl.side import CLSide
from pytest_gpuinterop.apis.registering import Registrar
from pytest_gpuinterop.apis.resource import OTHER_CALL, Spec
from pytest_gpuinterop.apis.side import PlanarView, View, declinable
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import TARGETS, Format, Kind, Shape

_Handles = tuple[str, int, int]  # A GL context's window system, its display, and itself.

_PLATFORM, _GL_CONTEXT, _CURRENT_DEVICE, _EVERY_DEVICE = 0x1084, 0x2008, 0x2006, 0x2007
_DISPLAYS = {"egl": 0x2009, "glx": 0x200A, "wgl": 0x200B, "cgl": 0x200C}
_TEXTURE_TARGET, _MIPMAP_LEVEL = 0x2004, 0x2005

# By their suffix. NVIDIA's older one has the same calls under other names.
_D3D11_EXTENSIONS = {"KHR": "cl_khr_d3d11_sharing", "NV": "cl_nv_d3d11_sharing"}
_PLANES = "cl_intel_d3d11_nv12_media_sharing"  # With it, each plane is a subresource.
_OF_A_DEVICE, _CONTEXT_DEVICE, _SUBRESOURCE = 0x4019, 0x401D, 0x401F
_PREFERRED_DEVICES, _ALL_DEVICES = 0x401B, 0x401C
_MOST_DEVICES = 16


def memories_of(*views: Any) -> list[Any]:
    planes = (plane for view in views for plane in getattr(view, "planes", [view]))
    return [memory for plane in planes for memory in plane.memories]


def _open(device: cl.Device, properties: Any) -> CLSide:
    handle = create("clCreateContext", properties, 1, words([device.int_ptr]), None, None)
    context = checked("clGetContextInfo", cl.Context.from_int_ptr, handle, retain=False)
    return CLSide(device, context)


def _objects(side: CLSide, views: Sequence[View]) -> tuple[int, int, Any]:
    """The first arguments of an acquire or a release."""
    handles = [memory.int_ptr for memory in memories_of(*views)]
    return side.queue.int_ptr, len(handles), words(handles)


def _properties(platform: cl.Platform, handles: _Handles) -> Any:
    binding, display, context = handles
    gl_context = () if binding == "cgl" else (_GL_CONTEXT, context)
    return words((_PLATFORM, platform.int_ptr, _DISPLAYS[binding], display, *gl_context, 0))


def device_behind(platform: cl.Platform, handles: _Handles) -> int | None:
    """The handle of the device that the platform names for a GL context, if it names one."""
    current = ctypes.c_void_p()
    question = (_properties(platform, handles), _CURRENT_DEVICE)
    answer = (ctypes.sizeof(current), ctypes.byref(current), None)
    call("clGetGLContextInfoKHR", *question, *answer, platform=platform.int_ptr)
    return current.value


@recording.step("cl.listing_devices")
def is_listed_for(device: cl.Device, handles: _Handles) -> bool:
    """Whether it is among all the devices that its platform names for a GL context."""
    found, platform = words([0] * _MOST_DEVICES), device.platform
    question = (_properties(platform, handles), _EVERY_DEVICE, ctypes.sizeof(found), found, None)
    call("clGetGLContextInfoKHR", *question, platform=platform.int_ptr)
    return device.int_ptr in found


def open_side(device: cl.Device, handles: _Handles) -> CLSide:
    """OpenCL on a context that shares with a GL one."""
    return _open(device, _properties(device.platform, handles))


def from_gl(side: CLSide, kind: str, flags: int, *place: int) -> Any:
    """`kind` is "Buffer" or "Renderbuffer", with a name, or "Texture": target, level and name."""
    return side.wrap(create(f"clCreateFromGL{kind}", side.context.int_ptr, flags, *place))


def texture_info(memory: Any) -> dict[str, int]:
    """What OpenCL says of the GL texture behind an image."""
    kind, name, target, level = (ctypes.c_uint() for _ in range(4))
    call("clGetGLObjectInfo", memory.int_ptr, ctypes.byref(kind), ctypes.byref(name))
    for question, answer in ((_TEXTURE_TARGET, target), (_MIPMAP_LEVEL, level)):
        call("clGetGLTextureInfo", memory.int_ptr, question, 4, ctypes.byref(answer), None)
    return {"type": kind.value, "name": name.value, "target": target.value, "level": level.value}


class CLGLRegistrar(Registrar):
    """cl_khr_gl_sharing, on a side from `open_side`."""

    side: CLSide

    def __init__(self, home: Any, side: CLSide) -> None:
        self._home, self.side = home, side
        # A layer stands between us and the driver, and nothing tells what it does there.
        self.emulated = bool(os.environ.get("OPENCL_LAYERS"))

    def prepare(self, spec: Spec) -> None:
        if spec.target.samples > 1:
            self.side.require("cl_khr_gl_msaa_sharing")

    def register(self, source: Any, cleanup: ExitStack) -> View:
        spec = source.spec
        if recording.listener:  # A reproducer asks first what is otherwise asked after a refusal.
            with suppress(Unsupported):
                self._require_claims(spec)
        try:
            with declinable(spec.format.has_stencil and spec.target.is_renderbuffer):
                memories = self.memories_from(source)
        except DriverError as error:
            if not error.sticky:
                self._excuse(spec, error)
            raise
        cleanup.callback(memories.clear)  # Should they not be what was asked for.
        return cleanup.enter_context(closing(self.side.adopt(spec, source.format, memories)))

    def memories_from(self, source: Any) -> list[Any]:
        spec, flags = source.spec, self.side.flags(source.spec)
        if spec.target.is_buffer or spec.target.is_renderbuffer:
            kind = "Buffer" if spec.target.is_buffer else "Renderbuffer"
            return [from_gl(self.side, kind, flags, source.name)]
        older = "3D" if spec.target.is_volume else "2D"  # The calls of OpenCL 1.1.
        kind = f"Texture{older if spec.variant == OTHER_CALL else ''}"
        return [
            from_gl(self.side, kind, flags, target, spec.level, source.name)
            for target in source.image_targets
        ]

    def _excuse(self, spec: Spec, error: DriverError) -> None:
        self._require_claims(spec)
        if spec.format.has_stencil and spec.target.is_renderbuffer:
            raise Unsupported(f"depth-stencil is promised for textures only, and {error}")

    def _require_claims(self, spec: Spec) -> None:
        """Raise `Unsupported` if the device does not claim such an image."""
        fmt = spec.format
        if spec.target.is_buffer:
            return
        if fmt.is_depth:
            self.side.require("cl_khr_gl_depth_images")
            if spec.target.shape is Shape.LINE:
                raise Unsupported("OpenCL has depth images in 2D only")
        if not fmt.has_stencil:
            self.side.check_claims(spec)

    @contextmanager
    def acquired(self, views: Sequence[View], sync: str) -> Iterator[Sequence[View]]:
        if sync == "finish":
            self._home.finish()
        else:
            # The text is unclear on implicit ordering without this extension, so it is not asked.
            self.side.require("cl_khr_gl_event")
        with self._home.fence() if sync == "gl-event" else nullcontext(0) as fence:
            self.acquire(views, fence)
            try:
                yield views
            finally:
                call("clEnqueueReleaseGLObjects", *_objects(self.side, views), 0, None, None)
                if sync == "finish":
                    self.side.finish()

    def acquire(self, views: Sequence[View], gl_fence: int = 0) -> None:
        """Take the objects from GL, after `gl_fence` if one is given."""
        objects = _objects(self.side, views)
        if not gl_fence:
            call("clEnqueueAcquireGLObjects", *objects, 0, None, None)
            return
        context, platform = self.side.context.int_ptr, self.side.device.platform.int_ptr
        event = create("clCreateEventFromGLsyncKHR", context, gl_fence, platform=platform)
        try:
            call("clEnqueueAcquireGLObjects", *objects, 1, words([event]), None)
        finally:
            call("clReleaseEvent", event)


def _suffix(device: cl.Device) -> str:
    return next(
        (it for it, name in _D3D11_EXTENSIONS.items() if name in device.extensions.split()), ""
    )


def _is_named(device: cl.Device, home: Any, which: int) -> bool:
    """Whether its platform lists it for the Direct3D device, which a driver does by the LUID."""
    platform, found = device.platform.int_ptr, words([0] * _MOST_DEVICES)
    asked = (platform, _OF_A_DEVICE, home.device, which, len(found), found, None)
    try:
        call(f"clGetDeviceIDsFromD3D11{_suffix(device)}", *asked, platform=platform)
    except DriverError as error:
        if error.name != "CL_DEVICE_NOT_FOUND":
            raise
    return device.int_ptr in found


def _device_beside(home: Any) -> cl.Device:
    every = devices()
    if not (able := [device for device in every if _suffix(device)]):
        names = ", ".join(device.name.strip() for device in every)
        reason = f"no OpenCL device has {' or '.join(_D3D11_EXTENSIONS.values())} ({names})"
        raise Unavailable(reason, "Install the GPU's OpenCL driver")
    errors = []
    for which in (_PREFERRED_DEVICES, _ALL_DEVICES):
        for device in able:
            try:
                if _is_named(device, home, which):
                    return device
            except DriverError as error:  # Another vendor's driver must not hide the right one.
                errors.append(error)
    if errors:
        raise errors[0]
    raise Unavailable(
        f"Direct3D 11 runs on {home.driver.device} (LUID {home.luid}), and no OpenCL device that "
        f"shares ({', '.join(device.name.strip() for device in able)}) is on that adapter",
        "Install that GPU's OpenCL driver, or choose another GPU with --gpu-device",
        Cause.OTHER_DEVICE,
    )


def subresource_of(image: Any) -> int:
    answer = ctypes.c_uint()
    call("clGetImageInfo", image.int_ptr, _SUBRESOURCE, 4, ctypes.byref(answer), None)
    return answer.value


class CLD3D11Registrar(Registrar):
    """cl_khr_d3d11_sharing, on the device of Direct3D's adapter."""

    side: CLSide

    def __init__(self, home: Any) -> None:
        device, self._home = _device_beside(home), home
        self._suffix, self._platform = _suffix(device), device.platform.int_ptr
        properties = (_PLATFORM, self._platform, _CONTEXT_DEVICE, home.device.value or 0, 0)
        self.side = _open(device, words(properties))

    def register(self, source: Any, cleanup: ExitStack) -> View:
        spec = source.spec
        if spec.target.is_buffer:
            memories = [self.share(self.side.flags(spec), source.resource)]
            return cleanup.enter_context(closing(self.side.adopt(spec, spec.format, memories)))
        if not spec.format.planes:
            layers = range(1 if spec.target.is_volume else spec.size[2])
            return self._image(
                source, spec, [n * spec.levels + spec.level for n in layers], cleanup
            )
        self.side.require(_PLANES)
        return PlanarView(spec, [self._image(source, spec.plane(n), [n], cleanup) for n in (0, 1)])

    def _image(self, source: Any, spec: Spec, subresources: list[int], cleanup: ExitStack) -> View:
        single = replace(spec, target=TARGETS["2d"]) if spec.target.arrayed else spec
        memories: list[Any] = []
        cleanup.callback(memories.clear)  # Should a later one be refused.
        try:
            for subresource in subresources:
                memories.append(self.share(self.side.flags(single), source.resource, subresource))
        except DriverError as error:
            if not error.sticky:
                self.side.check_claims(single)
            raise
        view: Any = cleanup.enter_context(closing(self.side.adopt_layers(spec, memories)))
        if view.described != spec.format.cl and self.is_in_table(source.format):
            made = image_format_name(*view.described)
            view.flaw = f"{spec.format} arrived as {made}, which the specification does not allow"
        return view  # type: ignore[no-any-return]

    def is_in_table(self, fmt: Format) -> bool:
        if fmt.planes:
            return fmt.name == "nv12"
        return fmt.kind is not Kind.SRGB and (self._suffix == "KHR" or not fmt.order)

    def share(self, flags: int, resource: Any, *subresource: int) -> Any:
        """A buffer has no subresource, and a texture needs one."""
        name = f"clCreateFromD3D11{resource.kind.removeprefix('ID3D11')}{self._suffix}"
        given = (self.side.context.int_ptr, flags, resource, *subresource)
        return self.side.wrap(create(name, *given, platform=self._platform))

    @contextmanager
    def acquired(self, views: Sequence[View], sync: str) -> Iterator[Sequence[View]]:
        if sync == "finish":
            self._home.finish()
        self.enqueue("Acquire", views)
        try:
            yield views
        finally:
            self.enqueue("Release", views)
        if sync == "finish":
            self.side.finish()

    def enqueue(self, verb: str, views: Sequence[View]) -> None:
        """`verb` is "Acquire" or "Release"."""
        name = f"clEnqueue{verb}D3D11Objects{self._suffix}"
        call(name, *_objects(self.side, views), 0, None, None, platform=self._platform)
