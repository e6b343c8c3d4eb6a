"""The YUV oracle, against the ITU's own numbers and against each kind of mistake."""

from itertools import permutations

import numpy as np
import pytest

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import ALL_FORMATS
from pytest_gpuinterop.oracle import yuv
from pytest_gpuinterop.oracle.diagnosis.yuv import diagnose

NV12 = ALL_FORMATS["nv12"]
SHAPES = ((1, 36, 68), (1, 18, 34))
IMAGE = yuv.components(
    NV12,
    [
        yuv.picture(plane, 8, plane.format, shape, 0, 0)
        for plane, shape in zip(NV12.planes, SHAPES, strict=True)
    ],
)


def sampled(image, encoding):
    u, v = (each.repeat(2, 0).repeat(2, 1) for each in (image.u, image.v))
    rgb = yuv.to_rgb(image.y, u, v, 8, encoding).clip(0, 1)
    return np.concatenate([rgb, np.ones_like(rgb[..., :1])], -1).astype(np.float32)


@pytest.mark.parametrize(
    ("encoding", "bits", "red"),
    [
        ("bt601-narrow", 8, (81, 90, 240)),
        ("bt709-narrow", 8, (63, 102, 240)),
        ("bt601-full", 8, (76, 85, 255)),
        ("bt2020-narrow", 10, (294, 387, 960)),
    ],
)
def test_the_red_of_the_colour_bars(encoding, bits, red):
    codes = (np.full((1, 1), code, float) for code in red)
    assert yuv.to_rgb(*codes, bits, encoding)[0, 0] == pytest.approx([1, 0, 0], abs=0.006)


@pytest.mark.parametrize("encoding", yuv.ENCODINGS)
def test_the_right_encoding_is_accepted(encoding):
    assert not yuv.wrong_texels(IMAGE, 8, encoding, sampled(IMAGE, encoding)).any()


@pytest.mark.parametrize(("asked", "used"), list(permutations(yuv.ENCODINGS, 2)))
def test_every_other_encoding_is_noticed_and_named(asked, used):
    values = sampled(IMAGE, used)
    assert yuv.wrong_texels(IMAGE, 8, asked, values).any()
    same_matrix = asked.split("-")[0] == used.split("-")[0]
    found = diagnose(NV12, IMAGE, None, asked, values)
    assert found.cause is (Cause.WRONG_RANGE if same_matrix else Cause.WRONG_MATRIX)


def test_swapped_chroma_is_named():
    values = sampled(IMAGE._replace(u=IMAGE.v, v=IMAGE.u), "bt709-full")
    assert diagnose(NV12, IMAGE, None, "bt709-full", values).cause is Cause.UV_SWAPPED


def test_chroma_from_unwritten_memory_is_a_wrong_offset():
    values = sampled(IMAGE._replace(u=0 * IMAGE.u, v=0 * IMAGE.v), "bt709-full")
    assert diagnose(NV12, IMAGE, None, "bt709-full", values).cause is Cause.PLANE_OFFSET
