"""The fountain's tests. The fixtures supply its context, and it does its own sharing.

pytest --gpu examples/particles    # Without a GPU, add --gpu-emulate.
"""

import numpy as np
import pyopencl as cl
import pytest
from OpenGL import GL
from particles import Fountain

from pytest_gpuinterop import assert_texels_equal

SIDE, DT = 64, 0.1

pytestmark = [
    pytest.mark.gpu_interop(gl_profile="compatibility", framebuffer=(SIDE, SIDE)),
    pytest.mark.skipif(not cl.have_gl(), reason="this pyopencl was built without GL"),
]


@pytest.fixture
def fountain(cl_gl_context):
    """`cl_gl_context` chooses a window system on which OpenCL can share, or skips the test."""
    made = Fountain()
    yield made
    made.close()


def places_in_gl(fountain):
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, fountain.vbo)
    data = GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, fountain.launch.nbytes)
    return np.frombuffer(data, np.float32).reshape(-1, 4)


def test_each_step_reaches_the_vertex_buffer(fountain):
    speeds, places = fountain.launch.astype(np.float64), np.float64([0, -0.8, 0, 1])
    for _ in range(3):
        fountain.step(DT)
        speeds[:, 1] -= 2.5 * DT
        places = places + speeds * DT
        # The kernel rounds a few sums below 4 to float32 in each step.
        assert_texels_equal(places_in_gl(fountain), places, atol=1e-6)


def test_each_frame_shows_the_particles_where_they_are(fountain):
    for _ in range(3):
        fountain.step(DT)
        fountain.draw()
    pixels = GL.glReadPixels(0, 0, SIDE, SIDE, GL.GL_GREEN, GL.GL_UNSIGNED_BYTE)
    rows, columns = np.nonzero(np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE))
    expected = (places_in_gl(fountain)[:, :2] + 1) * SIDE / 2
    assert (columns.min(), rows.min()) == pytest.approx(expected.min(axis=0), abs=1.01)
    assert (columns.max(), rows.max()) == pytest.approx(expected.max(axis=0), abs=1.01)
