"""An NV12 frame in a dma-buf, as a decoder gives it, drawn in the player's own ES context.

pytest --gpu examples/video_frame
"""

import ctypes

import numpy as np
import pytest
from player import Player

from pytest_gpuinterop import assert_texels_equal

WIDTH, HEIGHT = 64, 32
# Y, U and V of BT.709 in the narrow range, and the colour that they stand for.
COLOURS = [((63, 102, 240), (255, 0, 0, 255)), ((32, 240, 118), (0, 0, 255, 255))]


@pytest.fixture(scope="module")
def own_gl_context():
    egl = ctypes.CDLL("libEGL.so.1")
    egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = ctypes.c_void_p
    surfaceless, es, version, end = 0x31DD, 0x30A0, 0x3098, 0x3038
    display = ctypes.c_void_p(egl.eglGetPlatformDisplay(surfaceless, None, None))
    egl.eglInitialize(display, None, None)
    egl.eglBindAPI(es)
    settings = (ctypes.c_int * 3)(version, 3, end)
    context = ctypes.c_void_p(egl.eglCreateContext(display, None, None, settings))
    yield lambda: egl.eglBindAPI(es) and egl.eglMakeCurrent(display, None, None, context)
    egl.eglMakeCurrent(display, None, None, None)
    egl.eglDestroyContext(display, context)


@pytest.mark.gpu_interop(routes="dmabuf-cpu")
def test_each_frame_has_its_colour(interop_route):
    route = interop_route("dmabuf-cpu")
    frame = route.texture("nv12", (WIDTH, HEIGHT), peer="gles", encoding="bt709-narrow")
    player = Player(WIDTH, HEIGHT)
    for (y, *chroma), colour in COLOURS:
        luma_shape, chroma_shape = frame.shape
        frame.home.write(
            (np.full(luma_shape, y, np.uint8), np.full(chroma_shape, chroma, np.uint8))
        )
        with frame.acquired() as (texture,):
            player.draw(texture)
        assert_texels_equal(player.picture(), colour, tolerance=3)
