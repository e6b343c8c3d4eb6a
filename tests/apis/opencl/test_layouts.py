"""Following what a driver says it made. No CPU driver gives most of these answers."""

import numpy as np
import pytest

from pytest_gpuinterop.apis.opencl.layouts import format_names, layout_of
from pytest_gpuinterop.base.errors import Mismatch, Unsupported
from pytest_gpuinterop.formats import FORMATS


@pytest.mark.parametrize(
    ("name", "described", "codes", "memory"),
    [
        ("rgba8", ("BGRA", "UNORM_INT8"), [1, 2, 3, 4], [3, 2, 1, 4]),
        ("rgb8", ("RGBA", "UNORM_INT8"), [1, 2, 3], [1, 2, 3, 0]),
        ("rgb8", ("ARGB", "UNORM_INT8"), [1, 2, 3], [0, 1, 2, 3]),
        ("rgb565", ("RGB", "UNORM_SHORT_565"), [31, 0, 1], [0xF801]),
        ("rgb10_a2", ("RGBA", "UNORM_INT_101010_2"), [1, 2, 3, 1], [0x0040200D]),
    ],
)
def test_order_and_padding_are_followed(name, described, codes, memory):
    layout = layout_of(FORMATS[name], described)
    packed = layout.pack(np.array([codes], np.uint8))
    assert packed.tolist() == [memory]
    assert layout.unpack(packed).tolist() == [codes]


@pytest.mark.parametrize(
    ("name", "described"),
    [
        ("rgba8", ("RGBA", "SNORM_INT8")),
        ("srgb8_alpha8", ("RGBA", "UNORM_INT8")),
        ("rgb16", ("RGBA", "UNORM_INT8")),
        ("rgb10_a2", ("RGB", "UNORM_INT_101010")),
    ],
)
def test_a_format_that_breaks_the_specification_is_a_mismatch(name, described):
    with pytest.raises(Mismatch, match=f"{name} arrived as CL_{described[0]}"):
        layout_of(FORMATS[name], described)


@pytest.mark.parametrize(
    ("name", "described"),
    [("rgb565", ("RGBA", "UNORM_INT8")), ("rgb9_e5", format_names(0x10B4, 0x4321))],
)
def test_an_optional_format_with_an_unknown_layout_is_not_guessed_at(name, described):
    with pytest.raises(Unsupported):
        layout_of(FORMATS[name], described)


def test_a_forbidden_format_that_can_be_followed_is_a_flaw():
    layout = layout_of(FORMATS["rgba16"], ("BGRA", "UNORM_INT16"))
    assert layout.places == (2, 1, 0, 3)
    assert layout.flaw.endswith("which the specification does not allow")
    assert not layout_of(FORMATS["rgba8"], ("BGRA", "UNORM_INT8")).flaw
