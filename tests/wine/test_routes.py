"""The routes that Windows has, on the Wine rig."""

import json
import re
from itertools import product

import pytest

from pytest_gpuinterop.formats import ALL_FORMATS
from tests.coverage.page import objections
from tests.coverage.traces import judged_calls
from tests.published import published
from tests.rigs.known_faults import run_gated
from tests.wine import rig

pytestmark = pytest.mark.slow_setup("wine")

PEERS = {"d3d11-cl": "cl", "d3d11-cuda": "cuda", "d3d11-gl": "gl", "d3d11-vk": "vk"}
SURVEY = [row["dxgi_format"] for row in published("nvidia_2010_cl_dxgi.csv")]
OUR_NAMES = {f"DXGI_FORMAT_{fmt.dxgi}": fmt.name for fmt in ALL_FORMATS.values()}


@pytest.mark.parametrize("route", rig.ROUTES)
def test_the_default_level_keeps_to_its_baseline(request, route):
    slowly = "--gpu-timeout=300"  # One case of vk-vk starts a hundred processes.
    options = (f"--gpu-route={route}", slowly, *["--gpu-trace=trace"] * (route in PEERS))
    run = run_gated(request, "wine", f"wine-{route}", lambda *gate: rig.run_gpu(*gate, *options))
    assert run.code == 0, run.output[-20_000:]
    assert "EMULATED" in run.output
    assert all(case.emulated for case in run.results.cases)
    if route in PEERS:
        assert objections(route, judged_calls(run.folder / "trace", run.results)) == []


@pytest.mark.parametrize(("route", "peer"), PEERS.items())
def test_one_run_answers_the_survey_of_2010(tmp_path, route, peer):
    """Its 36 formats pass both ways on every kind of texture, and `formats` says so."""
    write, read = ("upload", "download") if peer == "gl" else ("copy", "copy")
    ways = (f"d3d11.update-to-{peer}.{read}", f"{peer}.{write}-to-d3d11.copy")
    chosen = ",".join(f"{route}/*/{way}" for way in ways)
    statuses = rig.run_gpu(tmp_path, "--gpu-level=full", f"--gpu-case={chosen}").statuses
    targets = ("2d", "2d-mip0", "2d-mip1", "2d-array", "3d")
    wanted = ["/".join(it) for it in product([route], map(OUR_NAMES.get, SURVEY), targets, ways)]
    assert {case: statuses[case] for case in wanted} == dict.fromkeys(wanted, "pass")
    assert len(wanted) == 360

    options = ("--api=d3d11", "--results=results.jsonl", "--output=json")
    listing = rig.python(tmp_path, "-m", "pytest_gpuinterop", "formats", *options)
    [device] = json.loads(listing.output)["devices"]
    listed = {entry["name"]: entry for entry in device["formats"]}
    for name in SURVEY:
        assert "texture2d" in listed[name]["claims"]["support"]
        assert [(it["route"], it["works"]) for it in listed[name]["shared"]] == [(route, "yes")]


def test_nvidias_names_serve_where_khronoss_are_missing(tmp_path):
    cases = "--gpu-case=d3d11-cl/*8/2d/*.copy,d3d11-cl/scenario/misuse.*"
    run = rig.run_gpu(tmp_path, cases, env={"GPUINTEROP_QUIRKS": "nv-names"})
    assert run.code == 0, run.output
    case = "d3d11-cl/{}/2d/cl.copy-to-d3d11.copy".format
    assert run.statuses[case("rgba8")] == "pass"
    assert "clCreateFromD3D11Texture2DNV" in run.cases[case("bgra8")].diagnosis
    assert run.statuses[case("bgra8")] == "unsupported"  # Only Khronos's table has it.


@pytest.mark.parametrize(
    ("lacking", "lost", "kept"),
    [
        (
            "keyed-mutex",
            "d3d11-vk/scenario/rounds.keyed-mutex.2d.d3d11-to-vk",
            "d3d11-vk/rgba8/2d/d3d11.update-to-vk.copy",
        ),
        (
            "dx-interop",
            "d3d11-gl/rgba8/2d/d3d11.update-to-gl.download/wgl",
            "d3d11-gl/rgba8/2d/d3d11.update-to-gl.download",
        ),
    ],
)
def test_a_missing_extension_costs_only_its_own_cases(tmp_path, lacking, lost, kept):
    hidden = {"GPUINTEROP_FAULT": f"route=any step={lacking} effect=hide value=0"}
    run = rig.run_gpu(tmp_path, f"--gpu-case={lost},{kept}", env=hidden)
    assert run.statuses == {lost: "unsupported", kept: "pass"}


def test_no_route_opens_on_another_adapter(tmp_path):
    other = {"GPUINTEROP_FAULT": "route=any step=luid effect=other value=0"}
    run = rig.run_gpu(tmp_path, "--gpu-route=d3d11*", "--gpu-level=smoke", env=other)
    routes = run.results.run.routes
    assert run.code == 1
    assert {name: "LUID" in it.reason for name, it in routes.items()} == dict.fromkeys(PEERS, True)


def test_each_driver_names_its_module_and_that_modules_build(tmp_path):
    run = rig.run_gpu(tmp_path, "--gpu-route=d3d11-vk", "--gpu-level=smoke")
    drivers = [driver for route in run.results.run.routes.values() for driver in route.drivers]
    assert len(drivers) == 2
    for first, *_ in (driver["libraries"] for driver in drivers):
        assert re.fullmatch(r"(?i).*\.dll [0-9a-f]{9,}", f"{first['path']} {first['build_id']}")
