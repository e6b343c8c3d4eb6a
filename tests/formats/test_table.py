"""The table against the specifications' own tables."""

import re

import pytest

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.formats import ALL_FORMATS, FORMATS, TARGETS, codecs, format_named
from tests.published import published


def test_opencl_requires_the_formats_of_its_table():
    table = [row for row in published("cl_gl_formats.csv") if "+" not in row["gl_internal_format"]]
    listed = {
        row["gl_internal_format"]: (row["cl_channel_orders"].split("|")[0], row["cl_channel_type"])
        for row in table
    }
    ours = {f.gl: tuple(f"CL_{n}" for n in f.cl) for f in ALL_FORMATS.values() if f.cl_required}
    assert ours == listed


def test_cuda_requires_the_formats_that_it_documents():
    for row in published("cuda_gl_formats.csv"):
        fmt = format_named(row["gl_internal_format"])
        assert fmt.cuda_required == (row["documented"] == "yes"), fmt
    assert sum(fmt.cuda_required for fmt in ALL_FORMATS.values()) == 77


def test_dxgi_and_opencl_names_agree_with_the_direct3d_sharing_table():
    by_dxgi = {f"DXGI_FORMAT_{fmt.dxgi}": fmt for fmt in FORMATS.values()}
    for row in published("nvidia_2010_cl_dxgi.csv"):
        order, data_type = by_dxgi[row["dxgi_format"]].cl
        assert (f"CL_{order}", f"CL_{data_type}") == (
            row["cl_channel_order"],
            row["cl_channel_type"],
        )


def test_dxgi_formats_have_our_texel_size():
    bits = {
        row["dxgi_format"]: int(row["bits_per_texel"]) for row in published("d3d11_formats.csv")
    }
    later_than_the_list = {"B5G6R5_UNORM", "B5G5R5A1_UNORM", "B4G4R4A4_UNORM", "B8G8R8A8_UNORM"}
    for fmt in FORMATS.values():
        if fmt.dxgi and fmt.dxgi not in later_than_the_list:
            assert bits[f"DXGI_FORMAT_{fmt.dxgi}"] == 8 * codecs.texel_bytes(fmt), fmt


@pytest.mark.parametrize("fmt", [fmt for fmt in FORMATS.values() if fmt.vk], ids=str)
def test_the_vulkan_name_has_the_same_channels(fmt):
    named = dict(re.findall(r"([RGBADS])(\d+)", fmt.vk.replace("PACK", "")))
    assert named == {c.upper(): str(bits) for c, bits in zip(fmt.channels, fmt.bits, strict=True)}


def test_a_name_may_be_written_as_gl_writes_it():
    assert format_named("GL_RGBA16F") is FORMATS["rgba16f"]


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="nearest is 'rgba16f'"):
        format_named("rgba16ff")


def test_gl_has_no_3d_depth_texture():
    assert not GL.holds(FORMATS["depth_component16"], TARGETS["3d"])
    assert GL.holds(FORMATS["depth_component16"], TARGETS["2d-array"])
