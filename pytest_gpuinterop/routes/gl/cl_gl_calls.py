"""The calls of cl_khr_gl_sharing, which the pyopencl wheels leave out."""

import ctypes
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from pytest_gpuinterop.apis.gl.context import NativeHandles
from pytest_gpuinterop.apis.opencl.calls import call, checked, create, words
from pytest_gpuinterop.apis.opencl.side import CLSide

EXTENSION = "cl_khr_gl_sharing"

_PLATFORM, _GL_CONTEXT = 0x1084, 0x2008
_DISPLAYS = {"egl": 0x2009, "glx": 0x200A, "wgl": 0x200B, "cgl": 0x200C}
_CURRENT_DEVICE = 0x2006
_TEXTURE_TARGET, _MIPMAP_LEVEL = 0x2004, 0x2005


def _properties(platform: cl.Platform, handles: NativeHandles) -> Any:
    binding, display, context = handles
    gl_context = () if binding == "cgl" else (_GL_CONTEXT, context)
    return words((_PLATFORM, platform.int_ptr, _DISPLAYS[binding], display, *gl_context, 0))


def device_behind(platform: cl.Platform, handles: NativeHandles) -> int | None:
    """The handle of the device that the platform names for a GL context, if it names one."""
    current = ctypes.c_void_p()
    question = (_properties(platform, handles), _CURRENT_DEVICE)
    answer = (ctypes.sizeof(current), ctypes.byref(current), None)
    call("clGetGLContextInfoKHR", *question, *answer, platform=platform.int_ptr)
    return current.value


def open_side(device: cl.Device, handles: NativeHandles) -> CLSide:
    """OpenCL on a context that shares with a GL one."""
    properties = _properties(device.platform, handles)
    handle = create("clCreateContext", properties, 1, words([device.int_ptr]), None, None)
    context = checked("clGetContextInfo", cl.Context.from_int_ptr, handle, retain=False)
    return CLSide(device, context)


def from_buffer(side: CLSide, flags: int, name: int) -> Any:
    return side.wrap(create("clCreateFromGLBuffer", side.context.int_ptr, flags, name))


def from_renderbuffer(side: CLSide, flags: int, name: int) -> Any:
    return side.wrap(create("clCreateFromGLRenderbuffer", side.context.int_ptr, flags, name))


def from_texture(side: CLSide, flags: int, target: int, level: int, name: int) -> Any:
    arguments = (side.context.int_ptr, flags, target, level, name)
    return side.wrap(create("clCreateFromGLTexture", *arguments))


def acquire(side: CLSide, memories: Sequence[Any], gl_fence: int = 0) -> None:
    """Take the objects from GL, after `gl_fence` if one is given."""
    objects = (side.queue.int_ptr, len(memories), words([memory.int_ptr for memory in memories]))
    if not gl_fence:
        call("clEnqueueAcquireGLObjects", *objects, 0, None, None)
        return
    platform = side.device.platform.int_ptr
    event = create("clCreateEventFromGLsyncKHR", side.context.int_ptr, gl_fence, platform=platform)
    try:
        call("clEnqueueAcquireGLObjects", *objects, 1, words([event]), None)
    finally:
        call("clReleaseEvent", event)


def release(side: CLSide, memories: Sequence[Any]) -> None:
    handles = words([memory.int_ptr for memory in memories])
    call("clEnqueueReleaseGLObjects", side.queue.int_ptr, len(memories), handles, 0, None, None)


def texture_info(memory: Any) -> dict[str, int]:
    """What OpenCL says of the GL texture behind an image."""
    kind, name, target, level = (ctypes.c_uint() for _ in range(4))
    call("clGetGLObjectInfo", memory.int_ptr, ctypes.byref(kind), ctypes.byref(name))
    for question, answer in ((_TEXTURE_TARGET, target), (_MIPMAP_LEVEL, level)):
        call("clGetGLTextureInfo", memory.int_ptr, question, 4, ctypes.byref(answer), None)
    return {"type": kind.value, "name": name.value, "target": target.value, "level": level.value}
