"""The map, the shipped lists, sharing from results, and each output form."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import asdict, replace

import pytest

from pytest_gpuinterop.apis.d3d11.device import named_bits
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS, SUPPORT, SUPPORT2
from pytest_gpuinterop.apis.opencl.catalogue import opencl_minimum
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.base.records import (
    CaseRecord,
    EndRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
)
from pytest_gpuinterop.capabilities.listing import Entry, Sharing
from pytest_gpuinterop.capabilities.saved import REFERENCES
from pytest_gpuinterop.formats import FORMATS
from tests.capabilities.running import R8, RGBA8, device, flowing, saved
from tests.cli.running import gpuinterop
from tests.published import published

FORMS = ["terminal", "json", "csv", "markdown", "html"]
BGRA8 = "CL_BGRA/CL_UNORM_INT8"


def opencl_name(row):
    return f"{row['cl_channel_order']}/{row['cl_channel_type']}"


def test_the_map_agrees_with_the_table_of_direct3d_sharing(tmp_path):
    rows = json.loads(gpuinterop(tmp_path, "formats", "--map", "--output=json").out)["formats"]
    theirs = {row["dxgi_format"]: opencl_name(row) for row in published("nvidia_2010_cl_dxgi.csv")}
    assert len(theirs) == 36
    assert theirs.items() <= {row["d3d11"]: row["opencl"] for row in rows}.items()


@pytest.mark.parametrize("form", FORMS)
def test_the_map_is_searched_by_any_name(tmp_path, form):
    options = ("--map", "--format=vk_format_r16g16_sfloat", f"--output={form}")
    text = gpuinterop(tmp_path, "formats", *options).out
    assert all(name in text for name in ("RG16F", "HALF_FLOAT", "HALF/2", "R16G16_FLOAT"))
    assert "RGBA8" not in text


def test_a_glob_that_fits_gl_names_means_only_those(tmp_path):
    text = gpuinterop(tmp_path, "formats", "--map", "--format=r16*", "--output=csv").out
    assert "GL_R16F" in text
    assert "R16G16" not in text


@pytest.mark.parametrize("glob", ["bgra8", "BGRA*", "b8g8r8a8_unorm", "bgra/unorm_int8"])
def test_the_map_has_a_format_that_gl_lacks(tmp_path, glob):
    ran = gpuinterop(tmp_path, "formats", "--map", f"--format={glob}", "--output=json")
    assert json.loads(ran.out)["formats"] == [
        {
            "format": "bgra8",
            "opengl": None,
            "opengl-es": "GL_BGRA8_EXT",
            "opencl": BGRA8,
            "cuda": None,
            "vulkan": "VK_FORMAT_B8G8R8A8_UNORM",
            "d3d11": "DXGI_FORMAT_B8G8R8A8_UNORM",
        }
    ]


def test_a_format_that_gl_lacks_is_in_the_tables_and_not_in_the_gl_column(tmp_path):
    def shown(*options):
        return gpuinterop(tmp_path, "formats", "--from=nvidia-2010", *options).out

    assert "bgra8 · ✓" in flowing(shown())
    assert f"{BGRA8} bgra8 no list 1" in flowing(shown("--format=bgra8"))
    [entry] = json.loads(shown("--format=bgra8", "--output=json"))["devices"][0]["formats"]
    assert (entry["name"], entry["gl"]) == (BGRA8, [])
    assert "CL_BGRA/CL_SIGNED_INT8" in shown("--format=bgra*")


def test_the_shipped_lists_load_no_binding():
    code = "import sys, pytest_gpuinterop.capabilities.saved; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"OpenGL", "glfw", "pyopencl", "vulkan", "cuda", "pycuda"} & set(loaded)


@pytest.mark.parametrize("vendor", ["NVIDIA", "AMD"])
def test_the_2010_lists_are_as_published(vendor):
    rows = [row for row in published("cl_image_formats_2010.csv") if row["vendor"] == vendor]
    ours = [entry.name for entry in REFERENCES[f"{vendor.lower()}-2010"].formats]
    assert sorted(ours) == sorted(map(opencl_name, rows))


def test_every_documented_dxgi_format_is_asked_about():
    names = {row["dxgi_format"][12:] for row in published("d3d11_formats.csv")} - {"UNKNOWN"}
    assert names | {fmt.dxgi for fmt in FORMATS.values() if fmt.dxgi} <= set(DXGI_FORMATS)


def test_routes_that_disagree_on_a_format_are_named(tmp_path):
    answers = [
        Sharing("d3d11-cl", "rgba8", "yes"),
        Sharing("d3d11-gl", "rgba8", "no", "it: failed"),
    ]
    entry = Entry("DXGI_FORMAT_R8G8B8A8_UNORM", {"support": ["texture2d"]}, shared=answers)
    listing = saved(tmp_path / "listing.json", device(formats=[entry], api="d3d11"))
    ran = gpuinterop(tmp_path, "formats", f"--from={listing}", "--api=d3d11")
    assert "yes (d3d11-cl), no (d3d11-gl)" in ran.out


def test_direct3d_capabilities_are_named():
    assert named_bits(0x40002020, SUPPORT) == ["TEXTURE2D", "MIP_AUTOGEN", "VIDEO_ENCODER"]
    assert named_bits(0x4C80, SUPPORT2) == [
        *("UAV_TYPED_STORE", "SHAREABLE", "0x800", "MULTIPLANE_OVERLAY")
    ]


def test_the_opencl_minimum_follows_the_version():
    assert [len(opencl_minimum(version)) for version in ((1, 2), (2, 1), (3, 0))] == [11, 40, 11]
    assert list(opencl_minimum((1, 1))[RGBA8]) == ["2d", "3d"]
    assert opencl_minimum((3, 0))[RGBA8]["3d"] == ["read-only"]
    assert "write-only" in opencl_minimum((3, 0), {"cl_khr_3d_image_writes"})[RGBA8]["3d"]


def results(*outcomes, version="3.0"):
    drivers = [
        Driver("opengl", "AMD", "radeonsi", "4.6", False),
        Driver("opencl", "AMD", "Radeon 780M", version, False),
    ]
    route = RouteRecord(True, "egl", [asdict(driver) for driver in drivers], emulated=True)
    cases = [
        CaseRecord(f"cl-gl/{name}", "cl-gl", *name.split("/")[:2], status, diagnosis="swapped")
        for name, status in outcomes
    ]
    return Results(RunRecord("", "", "", "default", 0, {"cl-gl": route}), cases)


@pytest.mark.parametrize(
    ("outcomes", "works"),
    [
        ([("r8/2d/a", "pass"), ("r8/3d/a", "unsupported")], "yes"),
        ([("r8/2d/a", "pass"), ("r8/2d/b", "mismatch")], "no"),
        ([("r8/2d/a", "pass"), ("r8/2d/a/large", "crash")], "partly"),
        ([("r8/2d/a", "pass"), ("r8/3d/a", "error")], "unverified"),
        ([("r8/2d/a", "unsupported"), ("r8/buffer/a", "pass")], "declined"),
    ],
)
def test_sharing_comes_from_a_results_file(tmp_path, outcomes, works):
    source = saved(tmp_path / "a.json", device("Another"), device())
    options = ("--from", source, "--results", results(*outcomes), "--output=csv")
    rows = list(csv.DictReader(io.StringIO(gpuinterop(tmp_path, "formats", *options).out)))
    shared = [(row["device"], row["format"], row["works_shared"]) for row in rows]
    assert [row for row in shared if row[2]] == [("Radeon 780M", R8, works)]


def test_a_dma_buf_fault_is_shown_under_the_importer_that_has_it(tmp_path):
    ends = {"vk.copy-to-cpu.map": "vulkan A", "gles.draw-to-vk.copy": "opengl-es B"}
    ends |= {"vk.copy-to-gl.sample": "opengl B", "vk2.copy-to-vk.copy": "vulkan B"}
    drivers = [Driver(it.split()[0], "AMD", it, "3.0", False) for it in ends.values()]
    route = RouteRecord(True, "", [asdict(driver) for driver in drivers])
    cases = [CaseRecord.named(f"dmabuf-vk/nv12/2d/{name}", "mismatch") for name in ends]
    run = Results(RunRecord("", "", "", "default", 0, {"dmabuf-vk": route}), cases)
    source = saved(tmp_path / "a.json", *(replace(device(it.device), api=it.api) for it in drivers))
    ran = gpuinterop(tmp_path, "formats", "--from", source, "--results", run, "--output=csv")
    rows = [row for row in csv.DictReader(io.StringIO(ran.out)) if row["works_shared"]]
    shown = [(name, row["device"]) for row in rows for name in ends if name in row["detail"]]
    assert shown == list(ends.items())


@pytest.mark.parametrize(
    ("end", "shard", "code"),
    [
        (EndRecord(1, True), None, 0),
        (EndRecord(1, True), [1, 2], 1),
        (EndRecord(1, False, findings=[Remark("teardown", "It crashed on closing.")]), None, 1),
        (None, None, 1),
    ],
)
def test_only_a_whole_and_sound_run_shows_that_nothing_was_lost(tmp_path, end, shard, code):
    source, run = saved(tmp_path / "a.json", device()), results(("r8/2d/a", "pass"))
    run.end, run.run.shard = end, shard
    options = ("--from", source, "--against", source, "--results", run)
    assert gpuinterop(tmp_path, "formats", *options).code == code


def test_results_from_another_driver_version_are_refused(tmp_path):
    source, run = saved(tmp_path / "a.json", device()), results(("r8/2d/a", "pass"), version="2.0")
    ran = gpuinterop(tmp_path, "formats", "--from", source, "--results", run)
    assert ran.code == 4
    assert "Radeon 780M, 2.0, which is not listed" in ran.err


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_marks_and_findings_show_and_names_stay_text(tmp_path, form):
    source = saved(tmp_path / "a.json", device(), device("<b>|\x1b[2J", software=True))
    options = ("--from", source, "--results", results(("r8/2d/a", "mismatch")), "--output", form)
    text = flowing(gpuinterop(tmp_path, "formats", *options).out)
    for words in ("software", "emulated sharing", "fails on cl-gl: r8", "Works shared", "cut off"):
        assert words in text
    assert "\x1b" not in text
    assert form == "terminal" or "<b>" not in text


def test_lists_that_agree_are_shown_once(tmp_path):
    text = gpuinterop(tmp_path, "formats", "--from=nvidia-2010", "--details").out
    assert text.count("2d, 3d: read-only, write-only, read-write") == 1
    assert text.count("  list 1") == 71


def test_formats_that_fail_alike_say_whose_count_is_shown(tmp_path):
    run = results(("r8/2d/a", "mismatch"), ("rgba8/2d/a", "mismatch"), ("rgba8/3d/a", "mismatch"))
    options = ("--from", saved(tmp_path / "a.json", device()), "--results", run)
    assert "rgba8, r8 — in rgba8, 2 of 2" in flowing(gpuinterop(tmp_path, "formats", *options).out)
