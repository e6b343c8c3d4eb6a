"""The post-process's test. The fixtures supply its GL and CUDA contexts, and it shares by itself.

pytest --gpu examples/post_process
"""

import numpy as np
import pytest
from OpenGL import GL

from pytest_gpuinterop import assert_texels_equal

pytest.importorskip("pycuda.gl", exc_type=ImportError)

from post_process import Glow, Target, draw_scene

SIZE = (67, 35)

pytestmark = pytest.mark.gpu_interop(
    gl_version=(4, 2), gl_profile="compatibility", cuda_binding="pycuda"
)


def read(target):
    GL.glBindTexture(GL.GL_TEXTURE_2D, target.texture)
    pixels = np.zeros((*SIZE[::-1], 4), np.uint16)
    GL.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, GL.GL_UNSIGNED_SHORT, pixels)
    return pixels


def glowing(pixels):
    around = np.pad(pixels.astype(int), ((1, 1), (1, 1), (0, 0)), mode="edge")
    neighbours = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
    lit = np.minimum(pixels + neighbours // 16, 65535).astype(np.uint16)
    return np.dstack([lit[..., :3], pixels[..., 3]])


def test_each_frame_glows(cuda_gl_context):
    scene, picture = Target(*SIZE), Target(*SIZE)
    glow = Glow(scene, picture)
    earlier = None
    try:
        for angle in (0, 20, 40):
            draw_scene(scene, angle)
            glow.run()
            assert_texels_equal(read(picture), glowing(read(scene)), earlier=earlier)
            earlier = read(picture)
    finally:
        glow.close()
