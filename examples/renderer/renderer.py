"""A moderngl renderer with an OpenCL filter. `python renderer.py` shows it in a window."""

from contextlib import suppress
from pathlib import Path

import glfw
import moderngl
import numpy as np
import pyopencl as cl
from pyopencl.tools import get_gl_sharing_context_properties

HERE = Path(__file__).parent
# x, y, and a colour that is brighter than a screen can show.
TRIANGLE = np.float32([[0, 0.8, 6, 0, 0], [-0.7, -0.4, 0, 6, 0], [0.7, -0.4, 0, 0, 6]])


class Scene:
    """Draws a turning triangle into a texture: of floats, or of 16-bit fractions."""

    def __init__(self, ctx, size, hdr=True):
        self.texture = ctx.texture(size, 4, dtype="f4" if hdr else "nu2")
        self.framebuffer = ctx.framebuffer(self.texture)
        self.program = ctx.program(
            vertex_shader=(HERE / "scene.vert.glsl").read_text(),
            fragment_shader=(HERE / "scene.frag.glsl").read_text(),
        )
        self.triangle = ctx.vertex_array(self.program, ctx.buffer(TRIANGLE), "place", "colour")

    def draw(self, angle):
        self.framebuffer.use()
        self.framebuffer.clear(0.1, 0.2, 0.4, 1)
        self.program["angle"] = angle
        self.triangle.render()


class ToneMap:
    """The filter: it brings any brightness into the range from 0 to 1."""

    def __init__(self, queue, exposure=1.5):
        self.queue, self.exposure = queue, exposure
        source = (HERE / "tone_map.cl").read_text()
        self.kernel = cl.Program(queue.context, source).build().tone_map

    def __call__(self, source, result):
        self.kernel(self.queue, source.shape, None, source, result, np.float32(self.exposure))


def sharing_context():
    for platform in cl.get_platforms():
        properties = [(cl.context_properties.PLATFORM, platform)]
        with suppress(cl.Error):
            return cl.Context(properties=properties + get_gl_sharing_context_properties())
    raise RuntimeError("no OpenCL platform shares with this GL context")


class Renderer:
    """The scene and the filter, which share their textures. It needs a pyopencl built with GL."""

    def __init__(self, ctx, size, hdr=True):
        self.ctx, self.scene = ctx, Scene(ctx, size, hdr)
        self.picture = ctx.texture(size, 4)
        context = sharing_context()
        self.queue = cl.CommandQueue(context)
        self.tone_map = ToneMap(self.queue)
        flags, texture_2d = cl.mem_flags, 0x0DE1
        self.images = [
            cl.GLTexture(context, flags.READ_ONLY, texture_2d, 0, self.scene.texture.glo, 2),
            cl.GLTexture(context, flags.WRITE_ONLY, texture_2d, 0, self.picture.glo, 2),
        ]

    def render(self, angle):
        self.scene.draw(angle)
        self.ctx.finish()
        cl.enqueue_acquire_gl_objects(self.queue, self.images)
        self.tone_map(*self.images)
        cl.enqueue_release_gl_objects(self.queue, self.images)
        self.queue.finish()

    def close(self):
        for image in self.images:
            image.release()


def open_window(size, visible=True):
    if not glfw.init():
        raise RuntimeError("GLFW found no display")
    glfw.window_hint(glfw.VISIBLE, visible)
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    window = glfw.create_window(*size, "Renderer", None, None)
    glfw.make_context_current(window)
    return window


def main(size=(640, 480)):
    window = open_window(size)
    ctx = moderngl.get_context()
    renderer = Renderer(ctx, size)
    shown = ctx.framebuffer(renderer.picture)
    while not glfw.window_should_close(window):
        renderer.render(glfw.get_time())
        ctx.copy_framebuffer(ctx.screen, shown)
        glfw.swap_buffers(window)
        glfw.poll_events()
    renderer.close()
    glfw.terminate()


if __name__ == "__main__":
    main()
