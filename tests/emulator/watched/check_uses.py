"""Which GL calls count as a use of a shared object. Each is made while the object is acquired."""

import ctypes

import pytest
from OpenGL import GL
from OpenGL.GL.shaders import compileShader

pytestmark = pytest.mark.gpu_interop(gl_profile="compatibility")
TWO_D, COLOUR = GL.GL_TEXTURE_2D, GL.GL_COLOR_ATTACHMENT0


def use_program(declaration="", value="vec4(0)", stage=GL.GL_VERTEX_SHADER, captured=False):
    body = f"void main() {{ gl_Position = {value}; }}"
    if stage == GL.GL_COMPUTE_SHADER:
        body = f"layout(local_size_x = 1) in; void main() {{ {value}; }}"
    program = GL.glCreateProgram()
    GL.glAttachShader(program, compileShader(f"#version 450\n{declaration}\n{body}", stage))
    if captured:
        names = (ctypes.c_char_p * 1)(b"gl_Position")
        names = ctypes.cast(names, ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))
        GL.glTransformFeedbackVaryings(program, 1, names, GL.GL_INTERLEAVED_ATTRIBS)
    GL.glLinkProgram(program)
    GL.glUseProgram(program)


def attach(texture, level=0):
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, COLOUR, TWO_D, texture, level)


def draw():
    GL.glDrawArrays(GL.GL_POINTS, 0, 1)


# Each row does its work on the shared object if `real`, and else nearly the same that spares it.


def upload(app, real):
    app.upload(level=0 if real else 1)


def download(app, real):
    GL.glBindTexture(TWO_D, app.texture)
    GL.glGetTexImage(TWO_D, 0 if real else 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)


def clear(app, real):
    attach(app.texture)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT if real else GL.GL_DEPTH_BUFFER_BIT)


def render(app, real):
    attach(app.texture)
    GL.glDrawBuffer(COLOUR if real else GL.GL_NONE)
    draw()


def read_pixels(app, real):
    attach(app.texture, 0 if real else 1)
    GL.glReadPixels(0, 0, 1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)


def blit(app, real):
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glFramebufferTexture2D(GL.GL_READ_FRAMEBUFFER, COLOUR, TWO_D, app.texture, 1 - real)
    GL.glBlitFramebuffer(0, 0, 1, 1, 0, 0, 1, 1, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)


def copy_image(app, real):
    source, destination = (app.new_texture(), TWO_D, 0), (app.texture, TWO_D, 1 - real)
    GL.glCopyImageSubData(*source, 0, 0, 0, *destination, 0, 0, 0, 1, 1, 1)


def sample(app, real):
    GL.glBindTextureUnit(3 if real else 4, app.texture)
    use_program("layout(binding = 2) uniform sampler2D s[2];", "texture(s[1], vec2(0))")
    draw()


def store_image(app, real):
    GL.glBindImageTexture(1, app.texture, 1 - real, False, 0, GL.GL_WRITE_ONLY, GL.GL_RGBA8)
    declaration = "layout(binding = 1, rgba8) uniform image2D i;"
    use_program(declaration, "imageStore(i, ivec2(0), vec4(1))", GL.GL_COMPUTE_SHADER)
    GL.glDispatchCompute(1, 1, 1)


def fixed_texture(app, real):
    GL.glBindTexture(TWO_D, app.texture)
    (GL.glEnable if real else GL.glDisable)(TWO_D)
    GL.glBegin(GL.GL_POINTS)
    GL.glVertex2f(0, 0)
    GL.glEnd()


def vertices(app, real):
    GL.glVertexAttribPointer(2, 4, GL.GL_FLOAT, False, 0, None)
    GL.glEnableVertexAttribArray(2)
    use_program(f"layout(location = {2 if real else 3}) in vec4 place;", "place")
    draw()


def fixed_vertices(app, real):
    GL.glVertexPointer(2, GL.GL_FLOAT, 0, None)
    (GL.glEnableClientState if real else GL.glDisableClientState)(GL.GL_VERTEX_ARRAY)
    draw()


def indices(app, real):
    GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, app.buffer)
    GL.glDrawElements(GL.GL_POINTS, 1, GL.GL_UNSIGNED_INT, None) if real else draw()


def storage_block(app, real):
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1 if real else 0, app.buffer)
    use_program("layout(binding = 1) buffer B { int n; };", "n = 1", GL.GL_COMPUTE_SHADER)
    GL.glDispatchCompute(1, 1, 1)


def feedback(app, real):
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, app.buffer)
    use_program(captured=True)
    GL.glBeginTransformFeedback(GL.GL_POINTS)
    if not real:
        GL.glPauseTransformFeedback()
    draw()
    GL.glEndTransformFeedback()


def unpack(app, real):
    app.new_texture()
    GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, app.buffer if real else app.new_buffer())
    GL.glTexSubImage2D(TWO_D, 0, 0, 0, 1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)


def map_buffer(app, real):
    GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, app.buffer if real else app.new_buffer())
    GL.glMapBuffer(GL.GL_COPY_READ_BUFFER, GL.GL_READ_ONLY)
    GL.glUnmapBuffer(GL.GL_COPY_READ_BUFFER)


USES = [
    *(upload, download, clear, render, read_pixels, blit, copy_image, sample, store_image),
    *(fixed_texture, vertices, fixed_vertices, indices, storage_block, feedback, unpack),
    map_buffer,
]
NAMED = pytest.mark.gpu_emulator(expect="missing-release")


@pytest.mark.parametrize("real", [pytest.param(True, marks=NAMED), False])
@pytest.mark.parametrize("use", USES)
def test_use(app, use, real):
    attach(app.new_texture())
    app.take()
    use(app, real)
    app.give_back()
    app.finish()


def test_the_same_name_in_another_share_group_is_another_object(app, gl_context):
    from pytest_gpuinterop import Opening
    from pytest_gpuinterop.apis.gl.side import open_side

    app.take()
    other = open_side(Opening(gl_context.window))
    assert app.new_texture() == app.texture
    app.upload()
    other.close()
    gl_context.make_current()
    app.give_back()


def test_a_deleted_name_may_become_another_objects(app):
    app.take()
    GL.glDeleteTextures([app.texture])
    GL.glBindTexture(TWO_D, app.texture)
    GL.glTexStorage2D(TWO_D, 1, GL.GL_RGBA8, 4, 4)
    app.upload()
    app.give_back()
