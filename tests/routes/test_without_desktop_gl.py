"""The routes that need no desktop OpenGL, and those between Vulkan and another compute API."""

import pytest

from tests.apis.vulkan.driving import VALIDATION, complaints
from tests.drivers.stand_in import stand_in_environment
from tests.support import run_gpu

ON_ES = {"cl-gles", "vk-gles", "egl-image-es"}
ON_VULKAN = {"cuda-cuda", "cuda-vk", "vk-vk", "vk-cl", "vk-cuda"}
NO_DISPLAY = {"DISPLAY": None, "WAYLAND_DISPLAY": None}


@pytest.mark.parametrize(
    ("variables", "working", "remedy"),
    [
        ({"MESA_GL_VERSION_OVERRIDE": "2.1"}, ON_ES | ON_VULKAN, "MESA_GL_VERSION_OVERRIDE"),
        ({"__EGL_VENDOR_LIBRARY_FILENAMES": "/none.json"}, ON_VULKAN, "libegl-mesa0"),
    ],
    ids=["old-gl", "no-gl"],
)
def test_the_routes_that_can_run_do(tmp_path, variables, working, remedy):
    environment = variables | NO_DISPLAY | stand_in_environment()
    run = run_gpu(tmp_path, "--gpu-emulate", "--gpu-level=smoke", env=environment)
    assert run.code == 0, run.output
    assert {case.route for case in run.results.cases if case.status == "pass"} == working
    for name in ("cl-gl", "vk-gl", "egl-image"):
        assert remedy in run.results.run.routes[name].remedy


def test_vk_cuda_passes_on_the_stand_in_and_says_that_it_is_emulated(tmp_path):
    run = run_gpu(tmp_path, "--gpu-emulate", "--gpu-route=vk-cuda", env=stand_in_environment())
    assert run.code == 0, run.output
    assert [*run.statuses.values()].count("pass") > 750
    assert run.statuses["vk-cuda/scenario/rounds.timeline.2d.cuda-to-vk"] == "pass"
    assert all(case.emulated for case in run.results.cases)


def test_vk_vk_is_not_emulated_for_the_sake_of_the_others(tmp_path):
    run = run_gpu(tmp_path, "--gpu-emulate", "--gpu-level=smoke", "--gpu-route=vk-vk,vk-cl")
    routes = run.results.run.routes
    assert (run.code, routes["vk-vk"].emulated, routes["vk-cl"].emulated) == (0, False, True)


def test_a_device_that_assumes_linear_images_is_given_their_pitches(tmp_path):
    options = ("--gpu-route=vk-cl", "--gpu-format=rgba8", "--gpu-quirk=linear-imports")
    run = run_gpu(tmp_path, "--gpu-emulate", *options)
    assert run.code == 0, run.output
    assert run.statuses["vk-cl/rgba8/2d-array/vk.copy-to-cl.copy"] == "pass"


def test_they_are_clean_under_the_validation_layers(tmp_path):
    routes = ("vk-gles", *ON_VULKAN)
    kinds = ("rgba8/*/*.copy", "scenario/rounds.finish*", "scenario/sequence.tour.[2b][du]*")
    wanted = [f"{route}/{kind}" for route in routes for kind in kinds]
    options = ("--gpu-emulate", "-s", f"--gpu-case={','.join(wanted)},vk-vk/bc7/*")
    run = run_gpu(tmp_path, *options, env=VALIDATION | stand_in_environment())
    assert run.code == 0, run.output
    assert {case.route for case in run.results.cases if case.status == "pass"} == {*routes}
    assert complaints(run.output) == []


def test_an_egl_library_that_is_not_there_is_a_usage_error(tmp_path):
    run = run_gpu(tmp_path, "--gpu-egl-library=libEGL.so")
    assert (run.code, "--gpu-egl-library needs a file" in run.output) == (4, True)
