"""Formats that are known only by name, and the Direct3D probe on a side in host memory."""

import numpy as np
import pytest

from pytest_gpuinterop.apis.d3d11 import probe
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS
from pytest_gpuinterop.apis.side import Driver, View
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.capabilities.probing import run_trials
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.table import derive_format


@pytest.mark.parametrize(
    ("name", "codes", "memory"),
    [
        ("B8G8R8A8_SNORM", [1, 2, -3, 4], "fd020104"),
        ("B8G8R8X8_UNORM", [1, 2, 3], "03020100"),
        ("A8B8G8R8_UINT_PACK32", [1, 2, 3, 4], "01020304"),
        ("A1R5G5B5_UNORM_PACK16", [31, 0, 1, 1], "01fc"),
        ("B5G5R5A1_UNORM", [31, 0, 1, 1], "01fc"),
        ("A2R10G10B10_SINT_PACK32", [-1, 0, 1, -2], "0100f0bf"),
    ],
)
def test_a_layout_follows_from_its_name(name, codes, memory):
    fmt = derive_format(name)
    stored = np.frombuffer(bytes.fromhex(memory), codecs.empty_memory(fmt, ()).dtype)
    unpacked = codecs.unpack(fmt, stored[None])
    assert unpacked.tolist() == [codes]
    assert codecs.pack(fmt, unpacked).tobytes().hex() == memory


@pytest.mark.parametrize("name", ["R64_UINT", "R1_UNORM", "R11G11B10_FLOAT", "BC1_UNORM"])
def test_a_name_with_no_codec_gives_no_format(name):
    assert derive_format(name) is None


class HostTexture(View):
    """A texture whose loads and draws convert as a shader's do."""

    native = None
    missing_alpha = 1

    def __init__(self, spec):
        self.spec, self.format = spec, spec.format
        self.components = ["rgba".index(channel) for channel in spec.format.channels]

    def write(self, method, box, data):
        if method in ("draw", "clear"):
            assert data.dtype == codecs.value_dtype(self.format)
            data = codecs.to_fractional_codes(self.format, data[..., self.components])
            data = np.rint(data) if self.format.is_normalised else data
        self.memory = codecs.pack(self.format, data.astype(codecs.code_dtype(self.format)))

    def read(self, method, box):
        codes = codecs.unpack(self.format, self.memory)
        if method == "copy":
            return codes
        values = np.zeros((*box.shape, 4), codecs.value_dtype(self.format))
        values[..., 3] = self.missing_alpha
        values[..., self.components] = codecs.to_values(self.format, codes)[..., : codes.shape[-1]]
        return values

    def close(self):
        pass


class HostSide:
    """An adapter that claims 2D textures, loads and draws for every format."""

    driver = Driver("d3d11", "Nobody", "host memory", "1", software=True)

    def __init__(self, opening):
        pass

    def format_support(self, name):
        return ["TEXTURE2D", "SHADER_LOAD", "RENDER_TARGET"], []

    def create(self, spec):
        assert spec.format.dxgi in DXGI_FORMATS
        return HostTexture(spec)


@pytest.fixture
def verify(monkeypatch):
    monkeypatch.setattr(probe, "adapters", lambda: [None])
    monkeypatch.setattr(probe, "open_side", HostSide)
    [opening] = probe.PROBE.openings()
    opened = probe.PROBE(opening)
    claims = opened.claims()

    def outcome(short):
        name = f"DXGI_FORMAT_{short}"
        try:
            return run_trials(name, opened.trials(name, claims[name]))
        except Unsupported:
            return None

    return outcome


def test_direct3d_verifies_every_colour_format(verify):
    outcomes = {name: outcome for name in DXGI_FORMATS if (outcome := verify(name))}
    assert set(outcomes.values()) == {("yes", f"{n} checks on 2d", "") for n in (3, 4)}
    assert outcomes["R8_UINT"].detail == "3 checks on 2d"  # It claims no view to clear it through.
    assert {"A8_UNORM", "B8G8R8X8_UNORM_SRGB", "B5G6R5_UNORM", "R11G11B10_FLOAT"} <= set(outcomes)
    assert len(outcomes) == 53


def test_a_wrong_component_that_is_not_stored_is_a_remark(verify, monkeypatch):
    monkeypatch.setattr(HostTexture, "missing_alpha", 0)
    outcome = verify("B8G8R8X8_UNORM")
    assert outcome.alone == "yes"
    assert outcome.remark == "alpha, which is not stored, reads as 0, not 1"
