"""Putting a GL object on an EGLImage."""

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.device import GLDevice
from pytest_gpuinterop.apis.gl.view import Storage
from pytest_gpuinterop.base.errors import Unsupported

TEXTURE_EXTENSIONS = ("GL_OES_EGL_image", "GL_EXT_EGL_image_storage")


def texture_storage(side: GLDevice, image: int) -> Storage:
    if side.has("GL_OES_EGL_image"):
        return lambda target, name: gl.glEGLImageTargetTexture2DOES(target, image)
    if side.has("GL_EXT_EGL_image_storage"):
        return lambda target, name: gl.glEGLImageTargetTexStorageEXT(target, image, None)
    raise Unsupported(f"the context has neither {' nor '.join(TEXTURE_EXTENSIONS)}")
