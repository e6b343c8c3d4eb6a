"""A video player's last step: drawing a frame that OpenGL ES has as an external texture."""

import numpy as np
from OpenGL import GLES3 as GL

EXTERNAL = 0x8D65  # GL_TEXTURE_EXTERNAL_OES.
CORNERS = """#version 300 es
out vec2 place;
void main() {
    place = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * place - 1.0, 0.0, 1.0);
}"""
COLOUR = """#version 300 es
#extension GL_OES_EGL_image_external_essl3 : require
precision highp float;
uniform samplerExternalOES frame;
in vec2 place;
out vec4 colour;
void main() { colour = texture(frame, place); }"""


class Player:
    """Draws frames to a framebuffer of its own, in the context that is current."""

    def __init__(self, width, height):
        self.size, self.program = (width, height), GL.glCreateProgram()
        for kind, source in ((GL.GL_VERTEX_SHADER, CORNERS), (GL.GL_FRAGMENT_SHADER, COLOUR)):
            shader = GL.glCreateShader(kind)
            GL.glShaderSource(shader, source)
            GL.glCompileShader(shader)
            GL.glAttachShader(self.program, shader)
        GL.glLinkProgram(self.program)
        picture = GL.glGenRenderbuffers(1)
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, picture)
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA8, width, height)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        attachment = (GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0)
        GL.glFramebufferRenderbuffer(*attachment, GL.GL_RENDERBUFFER, picture)
        GL.glViewport(0, 0, width, height)

    def draw(self, texture):
        GL.glUseProgram(self.program)
        GL.glBindTexture(EXTERNAL, texture)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)

    def picture(self):
        pixels = np.zeros((*self.size[::-1], 4), np.uint8)
        GL.glReadPixels(0, 0, *self.size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
        return pixels
