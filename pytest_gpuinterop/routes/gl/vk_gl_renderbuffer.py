"""A renderbuffer on Vulkan's memory, for the fixtures.

GL_EXT_memory_object makes textures and buffers only. So this is a second name, through an
EGLImage, for the storage of an imported texture. No specification requires that to work.
"""

from contextlib import ExitStack, closing

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.egl_calls import attributes, egl, extensions
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.errors import Unsupported, may_decline

_EGL_GL_TEXTURE_2D = 0x30B1


def renderbuffer_on(side: GLSide, spec: Spec, texture: View, cleanup: ExitStack) -> GLView:
    binding, display, context = side.context.handles()
    has_images = binding == "egl" and "EGL_KHR_gl_texture_2D_image" in extensions(display)
    if not (has_images and side.has("GL_OES_EGL_image")):
        raise Unsupported("only an EGLImage can put a renderbuffer on imported memory")
    with may_decline("a renderbuffer on imported memory"):
        source = (_EGL_GL_TEXTURE_2D, texture.native, attributes({}))
        image = egl("eglCreateImageKHR", display, context, *source)
        cleanup.callback(egl, "eglDestroyImageKHR", display, image)
        renderbuffer = side.create(
            spec, lambda target, _: gl.glEGLImageTargetRenderbufferStorageOES(target, image)
        )
    assert isinstance(texture, GLView)
    renderbuffer.storage_name = texture.name
    return cleanup.enter_context(closing(renderbuffer))
