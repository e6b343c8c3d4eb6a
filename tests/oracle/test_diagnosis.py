"""Each kind of damage is done to memory here, with numpy, and must be named from the data alone."""

import base64

import numpy as np
import pytest

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.formats import FORMATS, codecs
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.oracle.diagnosis import Suspect, diagnose
from pytest_gpuinterop.oracle.rule import Rule, Tolerance

FLAT, LAYERED = (1, 35, 67), (5, 11, 19)
SOME_FORMATS = ["r8", "rg16i", "rgba8", "rgba8_snorm", "rgba16f", "r32f", "rgba32ui", "rgb10_a2"]


def explain(name, damage, typed=False, shape=FLAT, seed=0, make=patterns.noise):
    """`damage(memory, before)` gives the memory that a faulty driver shows."""
    fmt = FORMATS[name]
    before, expected = patterns.noise(fmt, shape, seed, 0), make(fmt, shape, seed, 1)
    with np.errstate(all="ignore"):
        memory = damage(codecs.pack(fmt, expected).copy(), codecs.pack(fmt, before).copy())
        actual = codecs.unpack(fmt, np.ascontiguousarray(memory))
        actual = codecs.to_values(fmt, actual) if typed else actual
    rule = Rule(fmt, len(fmt.channels), typed, Tolerance(codes=0.5 * typed))
    assert not rule.accepts(expected, actual)
    return diagnose(rule, expected, actual, [Suspect(Cause.LOST_WRITE, "lost", lambda: before)])


def as_bytes(memory):
    return memory.reshape(-1).view(np.uint8)


def read_with_pitch(extra):
    def damage(memory, _):
        row = memory[0, 0].nbytes
        source = np.pad(as_bytes(memory), (0, memory.nbytes))
        places = np.arange(memory.nbytes // row)[:, None] * (row + extra) + np.arange(row)
        as_bytes(memory)[:] = source[places.ravel()]
        return memory

    return damage


def written_with_pitch(extra):
    def damage(memory, before):
        row = memory[0, 0].nbytes
        for n, data in enumerate(as_bytes(memory).reshape(-1, row)):
            room = as_bytes(before)[n * (row + extra) :][:row]
            room[:] = data[: len(room)]
        return before

    return damage


def shifted(distance):
    def damage(memory, before):
        as_bytes(before)[distance:] = as_bytes(memory)[:-distance]
        return before

    return damage


def cut_at(share):
    def damage(memory, before):
        kept = int(memory.nbytes * share) | 1
        as_bytes(before)[:kept] = as_bytes(memory)[:kept]
        return before

    return damage


def in_tiles(size, padded):
    def damage(memory, _):
        _, height, width, channels = memory.shape
        if padded:
            memory = np.pad(memory, ((0, 0), (0, -height % size), (0, -width % size), (0, 0)))
        y, x = np.indices(memory.shape[1:3]).reshape(2, -1)
        order = np.lexsort((x, y, x // size, y // size))
        return memory.reshape(-1, channels)[order][: height * width].reshape(1, height, width, -1)

    return damage


def lost_layer(memory, before):
    memory[2] = before[2]
    return memory


def garbled_tail(memory, _):
    tail = as_bytes(memory)[memory.nbytes * 3 // 4 :]
    tail[:] = np.random.default_rng(0).integers(0, 256, len(tail))
    return memory


MISPLACEMENTS = {
    "zeros": (lambda m, b: m * 0 + 0, FLAT, Cause.ZEROS, "zeros"),
    "lost": (lambda m, b: b, FLAT, Cause.LOST_WRITE, "lost"),
    "lost-layer": (lost_layer, LAYERED, Cause.LOST_WRITE, "of 1045"),
    "flipped": (lambda m, b: m[:, ::-1], FLAT, Cause.ROWS_FLIPPED, "reverse order"),
    "mirrored": (lambda m, b: m[:, :, ::-1], LAYERED, Cause.ROWS_FLIPPED, "mirrored"),
    "layers": (
        lambda m, b: m[[0, 2, 1, 3, 4]],
        LAYERED,
        Cause.OTHER_LAYER,
        "1 holds the data of 2",
    ),
    "layer-0": (lambda m, b: m[[0] * 5], LAYERED, Cause.OTHER_LAYER, "4 holds the data of 0"),
    "pitch-read": (read_with_pitch(52), FLAT, Cause.WRONG_PITCH, "row pitch"),
    "pitch-short": (read_with_pitch(-4), LAYERED, Cause.WRONG_PITCH, "row pitch"),
    "pitch-odd": (read_with_pitch(1), FLAT, Cause.WRONG_PITCH, "row pitch"),
    "pitch-write": (written_with_pitch(16), FLAT, Cause.WRONG_PITCH, "row pitch"),
    "shift": (shifted(64), FLAT, Cause.SHIFTED, "64 bytes later"),
    "shift-odd": (shifted(3), (1, 1, 1031), Cause.SHIFTED, "3 bytes later"),
    "roll": (lambda m, b: np.roll(m, -1, 1), FLAT, Cause.SHIFTED, "earlier"),
    "cut": (cut_at(0.7), FLAT, Cause.TRUNCATED, "unchanged"),
    "garbled-tail": (garbled_tail, FLAT, Cause.TRUNCATED, "nothing that was written"),
    "tiles": (in_tiles(8, padded=False), FLAT, Cause.TILED, "tiling"),
    "padded-tiles": (in_tiles(16, padded=True), FLAT, Cause.TILED, "tiling"),
}


@pytest.mark.parametrize("typed", [False, True], ids=["raw", "typed"])
@pytest.mark.parametrize("name", SOME_FORMATS)
@pytest.mark.parametrize("fault", MISPLACEMENTS)
def test_misplaced_data_is_named_in_any_format(fault, name, typed):
    damage, shape, cause, words = MISPLACEMENTS[fault]
    for seed in range(3):
        found = explain(name, damage, typed, shape, seed)
        assert (found.cause, words in found.sentence) == (cause, True), found.sentence


def test_the_wrong_pitch_is_stated():
    assert "pitch of 320 bytes was used for 268" in explain("rgba8", read_with_pitch(52)).sentence


def curved(curve):
    def damage(memory, _):
        memory[..., :3] = np.rint(curve(memory[..., :3] / 255) * 255)
        return memory

    return damage


def opaque(memory, _):
    memory[..., 3] = 255
    return memory


def masked(mask):
    return lambda memory, _: (memory.view(f"u{memory.itemsize}") & mask).view(memory.dtype)


@pytest.mark.parametrize("typed", [False, True], ids=["raw", "typed"])
@pytest.mark.parametrize(
    ("name", "damage", "cause", "words"),
    [
        ("rgba8", lambda m, b: m[..., [2, 1, 0, 3]], Cause.CHANNELS_PERMUTED, "red and blue are"),
        ("rgba32f", lambda m, b: m[..., [3, 0, 1, 2]], Cause.CHANNELS_PERMUTED, "red holds alpha"),
        ("rg16i", lambda m, b: m[..., [0, 0]], Cause.CHANNELS_PERMUTED, "green holds red"),
        ("rgba8", opaque, Cause.CONSTANT_CHANNEL, "alpha is always 1"),
        ("rgb5_a1", lambda m, b: m >> 1 | m << 15, Cause.BITS_ROTATED, "right by 1 bit"),
        ("r16ui", lambda m, b: m.byteswap(), Cause.BYTES_SWAPPED, "reverse"),
        ("rgba8_snorm", lambda m, b: np.maximum(m, 0), Cause.SIGN_MISREAD, "became 0"),
        ("r16i", lambda m, b: np.maximum(m, 0), Cause.SIGN_MISREAD, "became 0"),
        ("r8ui", lambda m, b: np.minimum(m, 127), Cause.SIGN_MISREAD, "taken as signed"),
        ("rgba16f", lambda m, b: np.abs(m), Cause.SIGN_MISREAD, "sign is lost"),
        ("rgba32f", lambda m, b: np.clip(m, 0, 1), Cause.NORMALISATION_MISREAD, "clamped"),
        ("rgba8", curved(codecs.srgb_to_linear), Cause.SRGB_APPLIED, "decoded"),
        ("rgba8", curved(codecs.linear_to_srgb), Cause.SRGB_APPLIED, "encoded"),
        ("rgba16", masked(0xFF00), Cause.LOW_BITS_LOST, "lowest 8 bits"),
        ("r8", masked(0xFE), Cause.LOW_BITS_LOST, "lowest bit"),
        ("r32i", masked(0xFFFFFFF0), Cause.LOW_BITS_LOST, "lowest 4 bits"),
        ("r32f", masked(0xFFFFE000), Cause.LOW_BITS_LOST, "lowest 13 bits"),
        ("r16", lambda m, b: (m >> 8) * np.uint16(257), Cause.LOW_BITS_LOST, "through 8 bits"),
        ("r32f", lambda m, b: m.astype("f2").astype("f4"), Cause.LOW_BITS_LOST, "half"),
    ],
)
def test_wrong_values_are_named(name, damage, cause, words, typed):
    found = explain(name, damage, typed)
    assert (found.cause, words in found.sentence) == (cause, True), found.sentence


@pytest.mark.parametrize(
    ("name", "misread", "cause"),
    [
        ("srgb8_alpha8", lambda codes: codes / 255, Cause.SRGB_MISSED),
        ("rgba8", lambda codes: codes, Cause.NORMALISATION_MISREAD),
        ("rgba8", lambda codes: np.maximum(codes.view(np.int8) / 127, -1), Cause.SIGN_MISREAD),
        ("rgba8_snorm", lambda codes: codes.view(np.uint8) / 255, Cause.SIGN_MISREAD),
        ("rgba8i", lambda codes: codes.view(np.uint8), Cause.SIGN_MISREAD),
        ("rgba16ui", lambda codes: codes.view(np.int16), Cause.SIGN_MISREAD),
    ],
)
def test_a_typed_read_of_the_wrong_type_is_named(name, misread, cause):
    fmt = FORMATS[name]
    expected = patterns.noise(fmt, FLAT, 0)
    actual = misread(expected).astype(codecs.value_dtype(fmt))
    assert diagnose(Rule(fmt, 4, True, Tolerance(ulps=1.5)), expected, actual).cause is cause


def test_another_level_is_named():
    fmt = FORMATS["rgba8"]
    level_0, level_1 = patterns.noise(fmt, FLAT, 0), patterns.noise(fmt, (1, 17, 33), 1)
    suspect = Suspect(Cause.OTHER_LEVEL, "level 0", lambda: level_0)
    assert diagnose(Rule(fmt, 4), level_1, level_0[:, :17, :33], [suspect]).cause is suspect.cause


def test_a_swap_is_named_after_a_clear_too():
    found = explain("rgba8", lambda m, b: m[..., [2, 1, 0, 3]], make=patterns.flat)
    assert "red and blue are swapped" in found.sentence


def scattered(count):
    def damage(memory, _):
        random = np.random.default_rng(count)
        as_bytes(memory)[random.choice(memory.nbytes, count, replace=False)] ^= 0x15
        return memory

    return damage


def other_noise(memory, _):
    as_bytes(memory)[:] = np.random.default_rng(5).integers(0, 256, memory.nbytes)
    return memory


@pytest.mark.parametrize("name", SOME_FORMATS)
@pytest.mark.parametrize(
    "damage",
    [scattered(1), scattered(5), scattered(300), other_noise],
    ids=["one", "few", "many", "noise"],
)
def test_it_never_guesses(damage, name):
    for seed in range(25):
        found = explain(name, damage, seed=seed)
        assert found.cause is Cause.UNEXPLAINED, found.sentence


def test_what_is_unexplained_gets_its_extent_first_texels_and_pictures():
    def blot(memory, _):
        memory[0, 3:6, 10:20] += 37
        return memory

    found = explain("rgba8", blot)
    assert found.sentence.endswith("no known fault explains it (30 of 2345 texels)")
    assert found.details[0].startswith("at (10, 3): wrote (")
    assert found.details[-1] == "wrong within x 10..19, y 3..5"
    assert set(found.draw()) == {"expected", "actual", "difference"}
    assert base64.b64decode(found.draw()["difference"]).startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["r32ui", "rgba32i"])
def test_integers_that_went_through_a_float(name):
    def damage(memory, _):
        limits = np.iinfo(memory.dtype)
        return (
            memory.astype(np.float32).astype(np.float64).clip(None, limits.max).astype(limits.dtype)
        )

    assert explain(name, damage).cause is Cause.THROUGH_FLOAT


def swapped(memory):
    return memory[..., [2, 1, 0, 3]]


def opaque(memory):
    memory[..., 3] = 255
    return memory


def lower_rows_lost(memory, before):
    memory[:, 20:] = before[:, 20:]
    return memory


@pytest.mark.parametrize(
    ("damage", "causes"),
    [
        (lambda memory, _: swapped(memory)[:, ::-1], {"channels-permuted", "rows-flipped"}),
        (lambda memory, _: opaque(memory)[:, ::-1], {"constant-channel", "rows-flipped"}),
        (lambda memory, _: opaque(swapped(memory)), {"constant-channel", "channels-permuted"}),
        (
            lambda memory, _: read_with_pitch(20)(swapped(memory).copy(), _),
            {"channels-permuted", "wrong-pitch"},
        ),
        (
            lambda memory, before: lower_rows_lost(swapped(memory), before),
            {"channels-permuted", "lost-write"},
        ),
    ],
)
def test_two_faults_get_two_causes(damage, causes):
    for seed in range(5):
        found = explain("rgba8", damage, seed=seed)
        assert {found.cause, found.second_cause} == causes, found.sentence


def test_one_known_fault_beside_garbage_is_not_called_two():
    def damage(memory, _):
        memory[..., 1] = np.random.default_rng(0).integers(256, size=memory.shape[:-1])
        return swapped(memory)

    found = explain("rgba8", damage)
    assert (found.cause, found.second_cause) == (Cause.UNEXPLAINED, None)


@pytest.mark.parametrize("name", ["r8", "rgba8", "rgba16f"])
def test_flat_blocks_that_alone_are_wrong(name):
    def damage(memory, before):
        squares = memory.reshape(16, 8, 32, 8, -1)
        flat = (squares == squares[:, :1, :, :1]).all(axis=(1, 3, 4), keepdims=True)
        return np.where(flat, before.reshape(squares.shape), squares).reshape(memory.shape)

    found = explain(name, damage, shape=(1, 128, 256), make=patterns.blocks)
    assert found.cause is Cause.COMPRESSION
