import numpy as np
import pytest

from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.formats import FORMATS, codecs
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.oracle.rule import Rule, Tolerance


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("fmt", FORMATS.values(), ids=str)
def test_one_step_in_one_channel_of_one_texel_fails(fmt, typed):
    expected = patterns.noise(fmt, (1, 130, 131), seed=3)
    rule = Rule(fmt, fmt.typed_channels, typed, Tolerance(codes=0.5 * typed, ulps=typed))
    damaged = expected.copy()
    step = 4 << max(0, fmt.bits[0] - 24) if typed and fmt.is_depth else 1
    damaged.view(f"u{damaged.itemsize}")[0, -1, -1, 0] ^= step
    read = (lambda codes: codecs.to_values(fmt, codes)) if typed else np.copy
    assert rule.accepts(expected, read(expected))
    assert not rule.accepts(expected, read(damaged))


@pytest.mark.parametrize(("steps", "accepted"), [(1, True), (4, False)])
def test_opencl_reads_get_their_ulps_and_no_more(steps, accepted):
    fmt = FORMATS["rgba16"]
    expected = np.full((1, 1, 1, 4), 33000, np.uint16)
    values = codecs.to_values(fmt, expected)
    values.view(np.uint32)[...] += steps
    rule = Rule(fmt, 4, True, OPENCL.readers[1].tolerance(fmt))
    assert rule.accepts(expected, values) is accepted


def test_nan_is_never_within_tolerance():
    expected = np.zeros((1, 1, 1, 1), np.uint8)
    values = np.full((1, 1, 1, 4), np.nan, np.float32)
    assert not Rule(FORMATS["r8"], 1, True, Tolerance(codes=1)).accepts(expected, values)


def test_stencil_gets_none_of_depths_tolerance():
    rule = Rule(FORMATS["depth24_stencil8"], 2, tolerance=Tolerance(codes=1))
    expected = np.array([[[[100, 100]]]], np.uint32)
    assert rule.accepts(expected, expected + np.uint32([1, 0]))
    assert not rule.accepts(expected, expected + np.uint32([0, 1]))


def test_data_of_another_shape_is_our_error_and_not_a_verdict():
    with pytest.raises(ValueError, match="shape"):
        Rule(FORMATS["r8"], 1).accepts(np.zeros((1, 2, 3, 1)), np.zeros((1, 3, 2, 1)))
