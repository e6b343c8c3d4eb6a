import zlib

import numpy as np
import pytest

from pytest_gpuinterop.formats import FORMATS, codecs
from pytest_gpuinterop.oracle import patterns

SHAPE = (1, 419, 643)
RGBA8 = FORMATS["rgba8"]


def share_left_by_compression(codes):
    differences = np.diff(codes, axis=2)
    return len(zlib.compress(differences.tobytes(), 1)) / differences.nbytes


def test_they_compress_and_noise_does_not():
    assert share_left_by_compression(patterns.noise(RGBA8, SHAPE, 1)) > 0.99
    assert 0.2 < share_left_by_compression(patterns.blocks(RGBA8, SHAPE, 1)) < 0.6
    assert share_left_by_compression(patterns.gradient(RGBA8, SHAPE, 1)) < 0.1


def test_a_texel_of_a_gradient_tells_its_place():
    words = patterns.gradient(RGBA8, SHAPE, 1).view(np.uint32)
    assert len(np.unique(words)) > 0.95 * words.size


@pytest.mark.parametrize("pattern", [patterns.blocks, patterns.gradient])
@pytest.mark.parametrize(
    "fmt", [fmt for fmt in FORMATS.values() if fmt.is_plain or fmt.is_depth], ids=str
)
def test_codes_survive_packing_and_change_from_round_to_round(pattern, fmt):
    first, second = (pattern(fmt, (2, 35, 67), 1, number) for number in (0, 1))
    assert np.array_equal(codecs.unpack(fmt, codecs.pack(fmt, first)), first)
    assert (first != second).any(axis=-1).mean() > 0.5


@pytest.mark.parametrize("name", ["rgba8", "rgba16f", "rgba32ui", "rgb10_a2"])
def test_the_mixes_are_every_mix_of_zero_and_one(name):
    fmt = FORMATS[name]
    mixes = (patterns.zeros_and_ones(mix)(fmt, (1, 1, 1), 0, 0) for mix in range(16))
    colours = {tuple(codecs.to_values(fmt, codes).ravel().tolist()) for codes in mixes}
    assert colours == set(np.ndindex(2, 2, 2, 2))
