"""Following what a driver says about an array."""

import numpy as np
import pytest

from pytest_gpuinterop.apis.cuda import layout
from pytest_gpuinterop.apis.cuda.layout import ArrayShape, Descriptor
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import ALL_FORMATS, Kind
from pytest_gpuinterop.formats.table import stored_as


def check(fmt, name, channels):
    layout.check_format(ALL_FORMATS.get(fmt, fmt), Descriptor(name, channels, 3, 2, 0))


@pytest.mark.parametrize(
    ("fmt", "name", "channels", "verdict"),
    [
        ("rgba8", "UNSIGNED_INT8", 4, None),
        ("rgba8", "UNORM_INT8X4", 4, None),
        ("rg16_snorm", "SIGNED_INT16", 2, None),
        ("rg16_snorm", "SNORM_INT16X2", 2, None),
        ("rgb16f", "HALF", 4, None),
        ("rgb10_a2", "UNORM_INT_101010_2", 4, None),
        ("depth_component32f", "FLOAT", 1, None),
        ("rgba8ui", "UNORM_INT8X4", 4, Mismatch),
        ("rgba8i", "UNSIGNED_INT8", 4, Mismatch),
        ("rg16f", "HALF", 4, Mismatch),
        ("rgb10_a2", "UNSIGNED_INT8", 4, Unsupported),
        ("rgb565", "UNSIGNED_INT16", 1, Unsupported),
        ("r8_snorm", "UNSIGNED_INT8", 1, Unsupported),
        ("alpha16f_arb", "HALF", 4, Unsupported),
    ],
)
def test_a_surprise_is_a_fault_only_for_a_documented_sized_format(fmt, name, channels, verdict):
    try:
        check(fmt, name, channels)
        raised = None
    except (Mismatch, Unsupported) as error:
        raised = type(error)
    assert raised is verdict


def test_the_array_follows_the_precision_that_gl_really_stores():
    widened = stored_as(ALL_FORMATS["rgba4"], Kind.UNORM, (8, 8, 8, 8))
    assert layout.array_format(widened) == ("UNSIGNED_INT8", 4)
    assert layout.array_format(ALL_FORMATS["rgba4"]) is None


@pytest.mark.parametrize(("name", "one"), [("rgb8", 255), ("rgb16_snorm", 32767), ("rgb32f", 1)])
def test_rgb_is_padded_with_one(name, one):
    fmt = ALL_FORMATS[name]
    texels = layout.to_texels(fmt, np.array([[5, 6, 7]]))
    assert texels.tolist() == [[5, 6, 7, one]]
    assert layout.to_codes(fmt, texels).tolist() == [[5, 6, 7]]


@pytest.mark.parametrize(
    ("depth", "flags", "shape"),
    [
        (0, layout.SURFACE_LDST, ArrayShape.PLANE),
        (0, layout.CUBEMAP, ArrayShape.PLANE),
        (1, 0, ArrayShape.VOLUME),
        (1, layout.LAYERED, ArrayShape.LAYERS),
        (6, layout.CUBEMAP, ArrayShape.LAYERS),
    ],
)
def test_the_descriptor_chooses_the_surface_functions(depth, flags, shape):
    assert Descriptor("FLOAT", 1, 4, 4, depth, flags).shape is shape
