"""The verdict rules, on a route whose other API is numpy."""

import base64
import struct
import zlib
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.suite import contents
from pytest_gpuinterop.suite import verdict as judging
from pytest_gpuinterop.suite.blame import blame_of
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.verdict import run_case
from tests.suite.host_route import HOST, HostRoute, HostSide
from tests.support import raising

OUT, BACK = "gl.upload-to-np.copy", "np.copy-to-gl.download"


def test_a_sound_route_passes_everything(side):
    route = HostRoute(side)
    chosen = [case for case in cases(HostRoute, "default") if case.format in ("rgba8", "scenario")]
    assert {run_case(route, case, 0).status for case in chosen} == {"pass"}


def swapping_take(route, pair):
    HostRoute.take(route, pair)
    pair.peer.codes = pair.peer.codes[..., [2, 1, 0, 3]]


def swapping_give(route, pair):
    pair.peer.codes = pair.peer.codes[..., [2, 1, 0, 3]]
    HostRoute.give(route, pair)


@pytest.mark.parametrize("pair", [OUT, BACK])
def test_a_swap_made_both_ways_does_not_cancel(judge, pair):
    verdict = judge(f"rgba8/2d/{pair}", take=swapping_take, give=swapping_give)
    assert (verdict.status, verdict.blame, verdict.kind) == ("mismatch", "sharing", "channel")
    assert verdict.diagnosis.startswith("red and blue are swapped")


def test_a_fault_of_one_api_alone_is_blamed_on_it(judge):
    halved = staticmethod(lambda fmt, codes: codecs.to_values(fmt, codes // 2))
    assert judge("rgba8/2d/gl.upload-to-np.values", convert=halved).blame == "numpy"
    assert judge(f"rgba8/2d/{OUT}", convert=halved).status == "pass"


@pytest.mark.parametrize(
    ("controls", "blame"),
    [
        ({"a": True, "b": True}, "sharing"),
        ({"a": True, "b": False}, "b"),
        ({"a": False, "b": None}, "a"),
        ({"a": False, "b": False}, "both"),
        ({"a": True, "b": None}, "unknown"),
        ({}, "unknown"),
    ],
)
def test_blame_follows_the_controls(controls, blame):
    assert blame_of(controls) == blame


def test_a_lost_write_shows(judge):
    assert judge(f"rgba8/2d/{BACK}/1x1", give=lambda *_: None).cause == "lost-write"


def test_data_that_is_stale_on_second_use_needs_the_reused_variant(judge):
    def take_once(route, pair):
        if not pair.peer.codes.any():
            HostRoute.take(route, pair)

    assert judge(f"rgba8/2d/{OUT}", take=take_once).status == "pass"
    assert judge(f"rgba8/2d/{OUT}/reused", take=take_once).cause == "stale"
    assert judge("scenario/rounds.finish.2d.gl-to-np", take=take_once).cause == "stale"


def test_a_write_to_a_level_that_was_not_shared_shows(judge):
    def also_level_2(route, pair):
        HostRoute.give(route, pair)
        box = pair.gl.spec.box(2)
        pair.gl.write("upload", box, np.ones((*box.shape, 4), np.uint8))

    verdict = judge(f"rgba8/2d-mip1/{BACK}", give=also_level_2)
    assert verdict.cause == "overwritten"
    assert verdict.diagnosis.startswith("level 2, which was not shared, changed")


def test_a_partial_write_must_keep_the_rest(judge):
    assert judge(f"rgba8/2d-array/{BACK}", take=lambda *_: None).status == "pass"
    assert judge(f"rgba8/2d-array/{BACK}/partial", take=lambda *_: None).cause == "overwritten"


def test_a_fault_in_the_last_band_of_a_large_image_shows(judge, monkeypatch):
    def last_texel(route, pair):
        HostRoute.take(route, pair)
        pair.peer.codes[0, -1, -1] ^= 0x55

    monkeypatch.setattr(contents, "BAND_TEXELS", 200)
    assert judge(f"rgba8/2d/{BACK}").status == "pass"
    assert judge(f"rgba8/2d/{OUT}", take=last_texel).details[0].startswith("at (66, 34)")


@pytest.mark.parametrize(
    ("error", "status", "blame", "sticky"),
    [
        (Unsupported("optional"), "unsupported", None, False),
        (DriverError("call", 1, "NO"), "refused", "sharing", False),
        (DriverError("call", 700, "LOST", sticky=True), "refused", None, True),
        (KeyError("ours"), "error", None, False),
    ],
)
def test_each_exception_has_its_status(judge, error, status, blame, sticky):
    verdict = judge(f"rgba8/2d/{OUT}", share=raising(error))
    assert (verdict.status, verdict.blame, verdict.sticky) == (status, blame, sticky)


def test_changed_gl_state_is_named(judge):
    @contextmanager
    def careless(route, resources, sync=""):
        with HostRoute.acquired(route, resources) as views:
            yield views
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 2)

    verdict = judge("scenario/gl-state.2d.gl-to-np", acquired=careless)
    assert verdict.cause == "state-changed"
    assert "GL_PACK_ALIGNMENT from 8 to 2" in verdict.diagnosis


@pytest.mark.parametrize(("ulps", "status"), [(2, "pass"), (3, "mismatch")])
def test_opencl_may_read_two_ulps_off_as_in_the_khronos_suite(judge, ulps, status):
    def convert(fmt, codes):
        exact = codes / 65535
        allowed = exact * (1 + ulps * np.finfo(np.float32).eps.item())
        nearest = allowed.astype(np.float32)
        return np.where(nearest > allowed, np.nextafter(nearest, np.float32(0)), nearest)

    kernel = replace(OPENCL.readers[1], name="values")
    peers = (replace(HOST, readers=(HOST.readers[0], kernel)),)
    verdict = judge("rgba16/2d/gl.upload-to-np.values", peers=peers, convert=staticmethod(convert))
    assert verdict.status == status


@pytest.fixture
def unhurried(monkeypatch):
    """A busy machine must not leave out the repeats."""
    monkeypatch.setattr(judging, "_SECONDS_FOR_REPEATS", 600)


def losing(hand_overs):
    """A route's members, for one that hands over no data at these turns unless the host waits."""
    turns = count()

    def acquired(route, resources, sync=""):
        if sync != "finish" and next(turns) in hand_overs:
            return nullcontext([pair.peer for pair in resources])
        return HostRoute.acquired(route, resources)

    return {"syncs": ("fence", "finish"), "acquired": acquired}


@pytest.mark.parametrize(
    "name", [f"rgba8/2d/{OUT}", "scenario/rounds.fence.2d.gl-to-np", "scenario/decoy.2d.gl-to-np"]
)
@pytest.mark.parametrize(("lost", "intermittent"), [(range(99), False), ([0], True)])
def test_a_failure_that_host_waits_cure_is_blamed_on_synchronisation(
    judge, unhurried, name, lost, intermittent
):
    verdict = judge(name, **losing(lost))
    assert (verdict.status, verdict.blame) == ("mismatch", "synchronisation")
    assert ("intermittent" in verdict.diagnosis) == intermittent


def test_a_failure_that_host_waits_do_not_cure_is_blamed_on_sharing(judge):
    verdict = judge(f"rgba8/2d/{OUT}", syncs=("fence", "finish"), take=swapping_take)
    assert (verdict.blame, "intermittent" in verdict.diagnosis) == ("sharing", False)


@pytest.mark.parametrize(
    ("busy", "status"), [(None, "pass"), (True, "pass"), (False, "unsupported")]
)
def test_rounds_pass_only_if_the_writer_may_still_have_been_at_work(judge, busy, status):
    spells = []

    class Slow(HostSide):
        def keep_busy(self):
            spells.append(None)

        def is_busy(self):
            return busy

    record = judge("scenario/rounds.finish.2d.np-to-gl", side=lambda self, peer="": Slow(self))
    assert record.status == status
    assert len(spells) == (255 + 248 if busy is False else 8)


def pixels(png):
    """As (y, x, colour). The pictures have one IDAT chunk, and filter no row."""
    data = base64.b64decode(png)
    width, height = struct.unpack(">II", data[16:24])
    rows = np.frombuffer(zlib.decompress(data[41:-16]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 3)


def colours(picture):
    return {tuple(pixel) for pixel in picture.reshape(-1, 3).tolist()}


@pytest.mark.parametrize("name", ["rgba8", "rgba16f", "rgba32i"])
def test_a_mismatch_is_shown_on_a_test_card(judge, name):
    pictures = judge(f"{name}/2d/{OUT}", take=swapping_take).pictures
    expected, actual, difference = (pixels(pictures[it]) for it in pictures)
    assert {(255, 0, 0), (0, 255, 0), (0, 0, 255)} <= colours(expected)
    assert len(colours(expected)) == 5
    assert np.array_equal(actual, expected[..., ::-1])
    assert np.array_equal(difference[..., 0] > 32, (actual != expected).any(axis=-1))


def test_the_noise_is_shown_if_the_card_passes_and_its_difference_is_not_blank(judge):
    def take(route, pair):
        HostRoute.take(route, pair)
        if len(np.unique(pair.peer.codes)) > 200:
            pair.peer.codes = ~pair.peer.codes

    pictures = judge(f"rgba8/2d/{OUT}", take=take).pictures
    assert len(colours(pixels(pictures["expected"]))) > 1000
    assert len(colours(pixels(pictures["difference"]))) > 50


def test_a_lost_context_is_a_finding_that_ends_the_process(judge, side, monkeypatch):
    def take(route, pair):
        monkeypatch.setattr(gl, "glGetString", lambda name: None)
        raise Unsupported("OpenGL stores rgba8 with (0, 0, 0, 0) bits")

    verdict = judge(f"rgba8/2d/{OUT}", take=take)
    assert (verdict.status, verdict.cause, verdict.sticky) == ("mismatch", "context-lost", True)
