"""The routes that Windows has, on the Wine rig."""

import json

import pytest

from pytest_gpuinterop.formats import ALL_FORMATS
from tests.published import published
from tests.rigs.known_faults import files_of
from tests.wine import rig

pytestmark = pytest.mark.slow_setup("wine")

PEERS = {"d3d11-cl": "cl", "d3d11-cuda": "cuda", "d3d11-gl": "gl", "d3d11-vk": "vk"}
SURVEY = [row["dxgi_format"] for row in published("nvidia_2010_cl_dxgi.csv")]
OUR_NAMES = {f"DXGI_FORMAT_{fmt.dxgi}": fmt.name for fmt in ALL_FORMATS.values()}
# The baseline lists no passes, so this is what notices those that become skips.
LEAST_PASSES = {"d3d11-cl": 1460, "d3d11-cuda": 1225, "d3d11-gl": 1930, "d3d11-vk": 1175}
LEAST_PASSES |= {"vk-gl": 5450, "vk-vk": 1340, "vk-cuda": 780, "vk-cl": 775}


@pytest.fixture(scope="module", params=LEAST_PASSES)
def default_run(request, tmp_path_factory):
    files = files_of("wine")
    options = [f"--gpu-baseline={files['fails']}", f"--gpu-flakes={files['flakes']}"]
    options += [f"--gpu-route={request.param}", "--gpu-timeout=300"]  # A process starts slowly.
    return request.param, rig.run_gpu(tmp_path_factory.mktemp(request.param), *options)


def test_the_default_level(default_run):
    """It fails only for known faults, and every result says that it is emulated."""
    route, run = default_run
    assert run.code == 0, run.output[-20_000:]
    results = run.results
    assert all(case.emulated for case in results.cases)
    assert "EMULATED" in run.output
    passes = [case.id for case in results.cases if case.status == "pass"]
    assert len(passes) >= LEAST_PASSES[route]
    if route in PEERS:
        assert_answers_the_survey(route, run, passes)


def assert_answers_the_survey(route, run, passes):
    ways = {
        (it[1], it[2], it[3].partition(".")[0]) for it in (p.split("/") for p in passes) if it[3:]
    }
    wanted = {
        (OUR_NAMES[name], target, writer)
        for name in SURVEY
        for target in ("2d", "2d-mip1", "2d-array", "3d")
        for writer in ("d3d11", PEERS[route])
    }
    assert (len(SURVEY), wanted - ways) == (36, set())

    options = ("--api=d3d11", "--results=results.jsonl", "--output=json")
    listing = rig.python(run.folder, "-m", "pytest_gpuinterop", "formats", *options)
    [device] = json.loads(listing.output)["devices"]
    listed = {entry["name"]: entry for entry in device["formats"]}
    for name in SURVEY:
        assert "texture2d" in listed[name]["claims"]["support"]
        assert route in listed[name]["shared"], listed[name]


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
    hidden = {"GPUINTEROP_FAULT": f"route=any step={lacking} effect=hide"}
    run = rig.run_gpu(tmp_path, f"--gpu-case={lost},{kept}", env=hidden)
    assert run.statuses == {lost: "unsupported", kept: "pass"}


def test_no_route_opens_on_another_adapter(tmp_path):
    other = {"GPUINTEROP_FAULT": "route=any step=luid effect=other"}
    run = rig.run_gpu(tmp_path, "--gpu-route=d3d11*", "--gpu-level=smoke", env=other)
    routes = run.results.run.routes
    assert run.code == 1
    assert {name: it.cause for name, it in routes.items()} == dict.fromkeys(PEERS, "other-device")
