"""Shows a tensor that is on the GPU through OpenGL, with no copy to the host.

A tensor is anything with `__cuda_array_interface__`, such as PyTorch's or CuPy's: contiguous
bytes of the shape (height, width, 4).
"""

from cuda.bindings import driver
from OpenGL import GL


def checked(answer):
    status, *outputs = answer
    if status:
        raise RuntimeError(status.name)
    return outputs[0] if outputs else None


class TensorView:
    """A texture that CUDA fills, and that GL copies to the bound framebuffer."""

    def __init__(self, width, height):
        self.width, self.height = width, height
        self.texture, self.framebuffer = int(GL.glGenTextures(1)), GL.glGenFramebuffers(1)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glTexStorage2D(GL.GL_TEXTURE_2D, 1, GL.GL_RGBA8, width, height)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self.framebuffer)
        GL.glFramebufferTexture(GL.GL_READ_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, self.texture, 0)
        self.resource = checked(driver.cuGraphicsGLRegisterImage(self.texture, GL.GL_TEXTURE_2D, 0))

    def show(self, tensor, stream=0):
        checked(driver.cuGraphicsMapResources(1, self.resource, stream))
        copy = driver.CUDA_MEMCPY2D()
        copy.srcMemoryType = driver.CUmemorytype.CU_MEMORYTYPE_DEVICE
        copy.srcDevice = tensor.__cuda_array_interface__["data"][0]
        copy.dstMemoryType = driver.CUmemorytype.CU_MEMORYTYPE_ARRAY
        copy.dstArray = checked(driver.cuGraphicsSubResourceGetMappedArray(self.resource, 0, 0))
        copy.srcPitch = copy.WidthInBytes = 4 * self.width
        copy.Height = self.height
        checked(driver.cuMemcpy2DAsync(copy, stream))
        checked(driver.cuGraphicsUnmapResources(1, self.resource, stream))

        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self.framebuffer)
        top_first = (0, self.height, self.width, 0)  # GL's first row is its lowest.
        whole = (0, 0, self.width, self.height)
        GL.glBlitFramebuffer(*whole, *top_first, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)

    def close(self):
        checked(driver.cuGraphicsUnregisterResource(self.resource))
