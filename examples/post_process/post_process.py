"""A CUDA post-process of a GL scene. `python post_process.py` shows it in a window.

It needs nvcc, and a pycuda that is built with GL.
"""

from pathlib import Path

import glfw
import numpy as np
import pycuda.driver as cuda
import pycuda.gl as cuda_gl
from OpenGL import GL
from pycuda.compiler import SourceModule

PIXEL_BYTES, BLOCK = 8, 16


class Target:
    """A 16-bit texture, with a framebuffer that draws to it."""

    def __init__(self, width, height):
        self.size = width, height
        self.texture, self.framebuffer = int(GL.glGenTextures(1)), GL.glGenFramebuffers(1)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
        GL.glTexStorage2D(GL.GL_TEXTURE_2D, 1, GL.GL_RGBA16, width, height)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.framebuffer)
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, self.texture, 0)


def draw_scene(target, angle):
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, target.framebuffer)
    GL.glViewport(0, 0, *target.size)
    GL.glClearColor(0.1, 0.2, 0.4, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glLoadIdentity()
    GL.glRotatef(angle, 0, 0, 1)
    GL.glColor3f(0.9, 0.6, 0.1)
    GL.glRectf(-0.5, -0.5, 0.5, 0.5)
    GL.glFlush()  # On NVIDIA's driver, a map does not wait for a draw in immediate mode.


class Glow:
    """Reads `source` in CUDA, and writes `result` through a pixel buffer."""

    def __init__(self, source, result):
        self.result = result
        self.width, self.height = source.size
        size = self.width * self.height * PIXEL_BYTES
        self.pbo = int(GL.glGenBuffers(1))
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self.pbo)
        GL.glBufferData(GL.GL_PIXEL_UNPACK_BUFFER, size, None, GL.GL_STREAM_DRAW)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)

        flags = cuda_gl.graphics_map_flags
        self.image = cuda_gl.RegisteredImage(source.texture, int(GL.GL_TEXTURE_2D), flags.READ_ONLY)
        self.pixels = cuda_gl.RegisteredBuffer(self.pbo, flags.WRITE_DISCARD)
        self.linear, self.stream = cuda.mem_alloc(size), cuda.Stream()
        module = SourceModule(Path(__file__).with_name("glow.cu").read_text())
        self.kernel = module.get_function("glow")

    def run(self):
        image, pixels = self.image.map(self.stream), self.pixels.map(self.stream)
        copy = cuda.Memcpy2D()
        copy.set_src_array(image.array(0, 0))
        copy.set_dst_device(self.linear)
        copy.width_in_bytes = copy.dst_pitch = self.width * PIXEL_BYTES
        copy.height = self.height
        copy(self.stream)
        self.kernel(
            self.linear,
            np.uintp(pixels.device_ptr_and_size()[0]),
            np.int32(self.width),
            np.int32(self.height),
            block=(BLOCK, BLOCK, 1),
            grid=(-(-self.width // BLOCK), -(-self.height // BLOCK)),
            stream=self.stream,
        )
        image.unmap(self.stream)
        pixels.unmap(self.stream)

        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self.pbo)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.result.texture)
        area = (0, 0, self.width, self.height)
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, *area, GL.GL_RGBA, GL.GL_UNSIGNED_SHORT, None)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)

    def close(self):
        self.image.unregister()
        self.pixels.unregister()
        self.linear.free()
        self.kernel = self.stream = None  # pycuda frees these, and needs their context for it.


def main(size=(640, 480)):
    if not glfw.init():
        raise RuntimeError("GLFW found no display")
    window = glfw.create_window(*size, "Glow", None, None)
    glfw.make_context_current(window)
    import pycuda.gl.autoinit  # noqa: F401  It needs the GL context.

    scene, picture = Target(*size), Target(*size)
    glow, whole = Glow(scene, picture), (0, 0, *size)
    while not glfw.window_should_close(window):
        draw_scene(scene, 30 * glfw.get_time())
        glow.run()
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, picture.framebuffer)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, 0)
        GL.glBlitFramebuffer(*whole, *whole, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
        glfw.swap_buffers(window)
        glfw.poll_events()
    glow.close()
    glfw.terminate()


if __name__ == "__main__":
    main()
