"""Putting a GL object on an EGLImage, and the ways in which a driver may decline that."""

from collections.abc import Iterator
from contextlib import contextmanager

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.gl.device import GLDevice
from pytest_gpuinterop.apis.gl.view import Storage
from pytest_gpuinterop.errors import DriverError, Unsupported

TEXTURE_EXTENSIONS = ("GL_OES_EGL_image", "GL_EXT_EGL_image_storage")

# The one error that each extension gives for a valid request that the driver cannot meet.
_DECLINES = {
    "eglCreateImageKHR": "EGL_BAD_ACCESS",
    "glEGLImageTargetTexture2DOES": "GL_INVALID_OPERATION",
    "glEGLImageTargetTexStorageEXT": "GL_INVALID_OPERATION",
    "glEGLImageTargetRenderbufferStorageOES": "GL_INVALID_OPERATION",
}


def texture_storage(side: GLDevice, image: int) -> Storage:
    if side.has("GL_OES_EGL_image"):
        return lambda target, name: gl.glEGLImageTargetTexture2DOES(target, image)
    if side.has("GL_EXT_EGL_image_storage"):
        return lambda target, name: gl.glEGLImageTargetTexStorageEXT(target, image, None)
    raise Unsupported(f"the context has neither {' nor '.join(TEXTURE_EXTENSIONS)}")


@contextmanager
def may_decline() -> Iterator[None]:
    """Turn the errors that mean "cannot" into `Unsupported`. Any other stays a refusal."""
    try:
        yield
    except DriverError as error:
        if _DECLINES.get(error.call) != error.name:
            raise
        raise Unsupported(str(error)) from None
