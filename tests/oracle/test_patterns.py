import zlib

import numpy as np
import pytest

from pytest_gpuinterop.formats import FORMATS, Kind, codecs
from pytest_gpuinterop.oracle import patterns

every_format = pytest.mark.parametrize("fmt", FORMATS.values(), ids=str)


@every_format
def test_noise_avoids_what_a_driver_may_alter(fmt):
    codes = patterns.noise(fmt, (99, 101), seed=1)
    if codes.dtype.kind == "f":
        assert np.isfinite(codes).all()
        assert not np.signbit(codes[codes == 0]).any()
        assert np.abs(codes[codes != 0]).min() >= np.finfo(codes.dtype).smallest_normal
    elif fmt.kind is Kind.SNORM:
        assert codes.min() == -codecs.highest_codes(fmt)[0]
    else:
        assert (codes.max(axis=(0, 1)) == codecs.highest_codes(fmt)).all()


@pytest.mark.parametrize("name", ["r32i", "rg32ui", "rgba32f", "r16f"])
def test_noise_reaches_both_ends_of_the_type(name):
    codes = patterns.noise(FORMATS[name], (3, 7), seed=1)
    limits = (np.finfo if codes.dtype.kind == "f" else np.iinfo)(codes.dtype)
    assert (codes.min(axis=(0, 1)) == limits.min).all()
    assert (codes.max(axis=(0, 1)) == limits.max).all()


def test_noise_is_the_same_on_every_machine():
    codes = patterns.noise(FORMATS["rg16ui"], (40,), patterns.derive_seed(0, "some/id"))
    assert codes[0].tolist() == [46687, 65296]


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("rgba8_snorm", 0xE2DF2AB3),
        ("rgb10_a2", 0x4D317695),
        ("rgba16f", 0xEA1A6680),
        ("rg32f", 0x3889ABAE),
        ("rg32i", 0x3B4B188F),
        ("r11f_g11f_b10f", 0x557F11F6),
        ("rgb9_e5", 0xF1383D77),
        ("depth24_stencil8", 0xBBD0A8F8),
        ("depth32f_stencil8", 0x2D17FC39),
    ],
)
def test_patterns_stay_as_they_were_released(name, checksum):
    fmt = FORMATS[name]
    made = [patterns.noise(fmt, shape, 5, 1) for shape in ((9, 11), (3,))]
    made.append(patterns.flat(fmt, (2, 3), 5, 1))
    assert zlib.crc32(b"".join(codes.tobytes() for codes in made)) == checksum


def test_rounds_seeds_layers_and_channels_all_differ():
    fmt = FORMATS["rgba16"]
    made = [patterns.noise(fmt, (2, 9, 9), seed, turn) for seed in (1, 2) for turn in (0, 1)]
    planes = np.concatenate(made).transpose(0, 3, 1, 2).reshape(-1, 81)
    assert len(np.unique(planes, axis=0)) == len(planes) == 32


@pytest.mark.parametrize("name", ["r8", "rgba8", "rgba8_snorm", "rgba16f", "rgb10_a2ui"])
def test_a_single_texel_never_depends_on_luck(name):
    fmt = FORMATS[name]
    for seed in range(200):
        before, now = (patterns.noise(fmt, (1,), seed, turn)[0].astype(float) for turn in (0, 1))
        assert np.abs(before - now)[:3].min() > 2
        assert len(set(now[:3])) == len(now[:3])
        assert now.any()
