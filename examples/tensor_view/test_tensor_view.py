"""The viewer's test. A shared buffer serves as the tensor, so that it needs no PyTorch.

pytest --gpu --gpu-emulate examples/tensor_view
"""

import numpy as np
import pytest
from OpenGL import GL

from pytest_gpuinterop import assert_texels_equal, make_pattern

pytest.importorskip("cuda.bindings")

from tensor_view import TensorView

SIZE = (67, 35)


def screen():
    pixels = np.zeros((*SIZE[::-1], 4), np.uint8)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, 0)
    GL.glReadPixels(0, 0, *SIZE, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return pixels[::-1]


@pytest.mark.gpu_interop(gl_version=(4, 2), framebuffer=SIZE, cuda_binding="cuda-bindings")
def test_each_frame_is_shown(cuda_gl_buffer):
    view, earlier = TensorView(*SIZE), None
    for frame in range(3):
        with cuda_gl_buffer(make_pattern("rgba8", SIZE, seed=frame)).acquired() as tensor:
            view.show(tensor)
            assert_texels_equal(shown := screen(), tensor, earlier=earlier)
        earlier = shown
    view.close()
