"""A fountain that OpenCL moves in a vertex buffer. `python particles.py` shows it in a window.

It needs a pyopencl that is built with GL.
"""

from contextlib import suppress
from pathlib import Path

import glfw
import numpy as np
import pyopencl as cl
from OpenGL import GL
from pyopencl.tools import get_gl_sharing_context_properties


def sharing_context():
    for platform in cl.get_platforms():
        properties = [(cl.context_properties.PLATFORM, platform)]
        with suppress(cl.Error):
            return cl.Context(properties=properties + get_gl_sharing_context_properties())
    raise RuntimeError("no OpenCL platform shares with this GL context")


class Fountain:
    """It shares with the GL context that is current, which must have the compatibility profile."""

    def __init__(self, count=100_000, seed=0):
        random = np.random.default_rng(seed)
        self.count = count
        # The fourth speed is that at which life runs out.
        self.launch = random.uniform((-0.5, 2, 0, -1), (0.5, 2.8, 0, -0.5), (count, 4)).astype("f4")

        self.vbo = int(GL.glGenBuffers(1))
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.vbo)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, np.zeros((count, 4), "f4"), GL.GL_DYNAMIC_DRAW)

        context = sharing_context()
        self.queue = cl.CommandQueue(context)
        source = Path(__file__).with_name("particles.cl").read_text()
        self.move = cl.Program(context, source).build().move
        flags = cl.mem_flags
        self.places = cl.GLBuffer(context, flags.READ_WRITE, self.vbo)
        self.speeds = cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=self.launch)
        self.launches = cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=self.launch)

    def step(self, dt):
        GL.glFinish()
        cl.enqueue_acquire_gl_objects(self.queue, [self.places])
        buffers = (self.places, self.speeds, self.launches)
        self.move(self.queue, (self.count,), None, *buffers, np.float32(dt))
        cl.enqueue_release_gl_objects(self.queue, [self.places])
        self.queue.finish()

    def draw(self):
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glColor3f(0, 1, 1)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.vbo)
        GL.glVertexPointer(3, GL.GL_FLOAT, 16, None)
        GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
        GL.glDisableClientState(GL.GL_VERTEX_ARRAY)

    def close(self):
        self.places.release()
        GL.glDeleteBuffers(1, [self.vbo])


def main():
    if not glfw.init():
        raise RuntimeError("GLFW found no display")
    window = glfw.create_window(640, 480, "Fountain", None, None)
    glfw.make_context_current(window)
    fountain = Fountain()
    while not glfw.window_should_close(window):
        fountain.step(1 / 60)
        fountain.draw()
        glfw.swap_buffers(window)
        glfw.poll_events()
    fountain.close()
    glfw.terminate()


if __name__ == "__main__":
    main()
