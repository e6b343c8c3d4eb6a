"""Ends GL first and OpenCL afterwards, as a garbage collector may."""

import ctypes
import sys

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.gl.side import open_side
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import TARGETS, format_named
from tests.emulator.inside import opencl

side = open_side(Opening(sys.argv[1]))
cl = opencl.OpenCL(ctypes.CDLL("libOpenCL.so.1"))
queue = opencl.Queue(cl, cl.context(*opencl.sharing_properties(side)))
view = side.create(Spec.default(format_named("rgba8"), TARGETS["2d"]))
memory = queue.share(view.target, view.name)
display = side.context.handles().display
side.close()
if sys.argv[1] == "glfw":
    sys.modules["glfw"].terminate()
else:
    ctypes.CDLL("libEGL.so.1").eglTerminate(ctypes.c_void_p(display))
with opencl.fails_with(opencl.INVALID_GL_OBJECT):
    queue.acquire(memory)
cl.ReleaseMemObject(memory)
queue.close()
print("released")
