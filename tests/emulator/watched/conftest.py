"""Users' tests that share by themselves. ../test_misuse.py runs them with --gpu --gpu-emulate."""

import ctypes
from ctypes import byref, c_void_p

import numpy as np
import pytest
from OpenGL import GL

from tests.emulator.inside import opencl
from tests.emulator.inside.opencl import READ_WRITE, words


class Application(opencl.Queue):
    """Its own OpenCL context, which shares a texture of two levels and a buffer."""

    def __init__(self, handles):
        cl = opencl.OpenCL(ctypes.CDLL("libOpenCL.so.1"))
        display = opencl.EGL_DISPLAY if handles.binding == "egl" else opencl.GLX_DISPLAY
        super().__init__(cl, cl.context(opencl.GL_CONTEXT, handles[2], display, handles[1]))
        self.texture, self.buffer = self.new_texture(), self.new_buffer()
        self.image = self.share(GL.GL_TEXTURE_2D, self.texture)
        self.memory = cl.CreateFromGLBuffer(self.context, READ_WRITE, self.buffer)
        GL.glFinish()

    @staticmethod
    def new_texture():
        GL.glBindTexture(GL.GL_TEXTURE_2D, name := int(GL.glGenTextures(1)))
        GL.glTexStorage2D(GL.GL_TEXTURE_2D, 2, GL.GL_RGBA8, 4, 4)
        return name

    @staticmethod
    def new_buffer():
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name := int(GL.glGenBuffers(1)))
        GL.glBufferData(GL.GL_ARRAY_BUFFER, np.zeros(64, np.float32), GL.GL_DYNAMIC_DRAW)
        return name

    def take(self):
        self.acquire(self.image, self.memory)

    def give_back(self):
        """Returns the release's event, and does not wait for it."""
        event, both = c_void_p(), words(self.image, self.memory)
        self.cl.EnqueueReleaseGLObjects(self.handle, 2, both, 0, None, byref(event))
        return event

    def finish(self):
        self.cl.Finish(self.handle)

    def compute(self):
        self.take()
        self.give_back()
        self.finish()

    def upload(self, level=0):
        GL.glTextureSubImage2D(
            self.texture, level, 0, 0, 1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, bytes(4)
        )


@pytest.fixture
def app(gl_context):
    yield Application(gl_context.handles)
    gl_context.make_current()
    assert GL.glGetError() == GL.GL_NO_ERROR
