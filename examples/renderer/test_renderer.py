"""The renderer's tests, in the renderer's own window.

pytest --gpu examples/renderer    # Without a GPU, add --gpu-emulate. Without a display, xvfb-run.
"""

import glfw
import moderngl
import numpy as np
import pyopencl as cl
import pytest
from renderer import Renderer, Scene, ToneMap, open_window

from pytest_gpuinterop import assert_texels_equal

SIZE = (67, 35)


@pytest.fixture(scope="module")
def own_gl_context():
    yield open_window(SIZE, visible=False)
    glfw.terminate()


@pytest.fixture(scope="module")
def ctx(own_gl_context):
    moderngl.init_context()
    return moderngl.get_context()


def tone_mapped(texels):
    texels = texels / 65535 if texels.dtype == np.uint16 else texels.astype(np.float64)
    light = texels[..., :3] * 1.5
    return np.dstack([light / (1 + light), texels[..., 3]])


@pytest.fixture(params=[True, False], ids=["hdr", "16-bit"])
def hdr(request):
    return request.param


def test_the_filter_sees_what_the_scene_drew(ctx, cl_gl_context, hdr):
    scene = Scene(ctx, SIZE, hdr)
    scene.draw(angle=0.3)
    source = cl_gl_context.adopt(scene.texture, access="read-only")
    result = cl_gl_context.texture("rgba32f", SIZE)

    with cl_gl_context.acquired(source, result) as images:
        ToneMap(cl_gl_context.queue)(*images)

    drawn = source.gl.read()
    assert (drawn[17, 33] != drawn[0, 0]).any(), "the triangle is missing"
    # OpenCL allows a read 1.5 ulps and a division 2.5, and the steps between round too.
    assert_texels_equal(result.gl.read(), tone_mapped(drawn), rtol=1e-6)


@pytest.mark.skipif(not cl.have_gl(), reason="this pyopencl was built without GL")
def test_each_frame_reaches_the_picture(ctx, cl_gl_context, hdr):
    """`cl_gl_context` skips the test where nothing can share. The renderer shares by itself."""
    renderer = Renderer(ctx, SIZE, hdr)
    earlier = None
    for angle in (0, 1, 2):
        renderer.render(angle)
        drawn = np.frombuffer(renderer.scene.texture.read(), np.float32 if hdr else np.uint16)
        picture = np.frombuffer(renderer.picture.read(), np.uint8).reshape(35, 67, 4)
        expected = np.rint(tone_mapped(drawn.reshape(35, 67, 4)) * 255).astype(np.uint8)
        assert_texels_equal(picture, expected, tolerance=1, earlier=earlier)
        earlier = picture
    renderer.close()
