"""The product on each rig. `tox -e NAME` runs those of one rig."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from statistics import mode

import pytest

from pytest_gpuinterop.gate.lists import load_case_list
from pytest_gpuinterop.reports.faults import faults_of
from tests.rigs.known_faults import files_of, lines_by_fault, run_gated
from tests.rigs.stacks import (
    ANGLE,
    DEBIAN_12,
    DMA_BUF,
    DRM_SHIM,
    RUSTICL,
    SWIFTSHADER,
    ZINK_LAVAPIPE,
    ZINK_SWIFTSHADER,
)
from tests.rigs.tree import CHROMIUM, PROJECT

ON_GL = ("--gpu-route=vk-gl,egl-image",)
VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"


def recent_validation(folder):
    """The variables that switch on Chromium's copy of the layer."""
    layer = {"name": VALIDATION_LAYER, "type": "GLOBAL", "description": "Chromium's"}
    layer |= {"api_version": "1.3.0", "implementation_version": "1"}
    layer["library_path"] = str(CHROMIUM / "libVkLayer_khronos_validation.so")
    (folder / "layer.json").write_text(json.dumps({"file_format_version": "1.1.0", "layer": layer}))
    return {
        "VK_LAYER_PATH": str(folder),
        "VK_INSTANCE_LAYERS": VALIDATION_LAYER,
        "VK_LOADER_DEBUG": "layer",
    }


def on(rig, *more):
    return pytest.param(rig, *more, id=rig.name, marks=pytest.mark.slow_setup(rig.name))


def assert_reads_as_its_documented_faults(cases, files):
    """Each fault that the baseline names is most of one fault of the report."""
    by_fault = lines_by_fault(files["fails"])
    name_of = {line.split(",")[0]: name for name, lines in by_fault.items() for line in lines}
    # Flakes are left out, since whether they fail differs from run to run.
    steady = [case for case in cases if case.id in name_of or case.status == "pass"]
    faults = faults_of(replace(case, gate=None) for case in steady)
    names = [mode(name_of[case.id] for case in fault.cases) for fault in faults]
    assert set(names) == by_fault.keys()
    # A fault that strikes by chance may come apart, as it happens to spare cases in its midst.
    flakes = load_case_list([files["flakes"]])
    by_chance = {name for case_id, name in name_of.items() if case_id in flakes}
    assert [it for it in by_fault if names.count(it) > 1 and it not in by_chance] == []


@pytest.mark.parametrize(
    ("rig", "options", "must_pass"),
    [
        on(
            DEBIAN_12,
            ("--gpu-route=vk-gl*,egl-image*,cl-gl*,vk-vk,vk-cl", "--gpu-emulate"),
            "cl-gl/scenario/rounds.gl-event.2d.gl-to-cl",
        ),
        on(RUSTICL, ("--gpu-route=cl-gl*",), "cl-gl/rgba16f/2d/cl.kernel-to-gl.sample"),
        on(ZINK_LAVAPIPE, ON_GL, "vk-gl/scenario/rounds.finish.2d.vk-to-gl"),
        on(
            ZINK_SWIFTSHADER,
            (*ON_GL, "--gpu-route=vk-vk"),
            "vk-gl/scenario/rounds.semaphore.2d.vk-to-gl",
        ),
        on(
            DMA_BUF,
            ("--gpu-route=dmabuf*",),
            "dmabuf-cpu/p010/2d/cpu.map-to-vk.yuv/bt2020-full",
        ),
        on(
            ANGLE,
            ("--gpu-route=vk-gles,egl-image-es",),
            "vk-gles/scenario/rounds.semaphore.2d.vk-to-gles",
        ),
    ],
)
def test_the_default_level_keeps_to_its_baseline(request, rig, options, must_pass):
    run = run_gated(request, rig.name, rig.name, lambda *gate: rig.run_gpu(*gate, *options))
    print(run.output.rpartition(" GPU interop ")[2].lstrip("="))

    assert run.code == 0, run.output[-20_000:]
    results = run.results
    assert run.statuses[must_pass] == "pass"
    for route in results.run.routes.values():
        assert all(driver["software"] for driver in route.drivers)
        assert bool(route.stand_ins) == (rig in (RUSTICL, ZINK_SWIFTSHADER, DMA_BUF))
    assert results.run.emulated == (rig is DEBIAN_12)
    assert len(run.output.splitlines()) < 200
    if rig in (DEBIAN_12, RUSTICL):
        assert_reads_as_its_documented_faults(results.cases, files_of(rig.name))


@pytest.mark.parametrize("rig", [on(ZINK_LAVAPIPE)])
def test_a_format_that_gl_pads_is_no_refusal(tmp_path, rig):
    cases = "--gpu-case=vk-gl/rgb32f/*/gl.upload-to-vk.copy"
    run = rig.run_gpu(tmp_path, cases)
    assert run.code == 0, run.output
    assert "OpenGL pads rgb32f" in run.cases["vk-gl/rgb32f/2d/gl.upload-to-vk.copy"].diagnosis
    assert run.statuses["vk-gl/rgb32f/texture-buffer/gl.upload-to-vk.copy"] == "pass"


@pytest.mark.parametrize("rig", [on(DMA_BUF)])
def test_the_dma_buf_routes_are_clean_under_a_recent_validation_layer(tmp_path, rig):
    validated = replace(rig, variables=rig.variables | recent_validation(tmp_path))
    formats = ("bgrx8", "rgba8", "rgba16f", "nv12", "yuyv")
    wanted = [f"dmabuf*/{name}/2d/*vk*" for name in formats] + ["dmabuf*/scenario/rounds*vk*"]
    known = (
        f"--gpu-baseline={files_of(rig.name)['fails']}",
        f"--gpu-skips={files_of(rig.name)['skips']}",
    )
    run = validated.run_gpu(
        tmp_path, "-s", "--gpu-route=dmabuf*", f"--gpu-case={','.join(wanted)}", *known
    )
    assert f'Insert instance layer "{VALIDATION_LAYER}"' in run.output
    assert [*run.statuses.values()].count("pass") > 300
    assert [line for line in run.output.splitlines() if "VUID" in line] == []


VULKAN_ALONE = """
from types import SimpleNamespace
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.routes import VKGLRoute
from pytest_gpuinterop.suite.blame import run_control
from pytest_gpuinterop.suite.matrix import cases
vulkan = VulkanSide()
route = SimpleNamespace(side=lambda prefix: vulkan)
for case in cases(VKGLRoute, "default"):
    if case.format in ("r8", "rgba16f", "depth_component32f") and not case.spec.variant:
        print(case.id, run_control(route, case, "vulkan", 0))
vulkan.close()
"""


@pytest.mark.slow_setup(ZINK_SWIFTSHADER.name)
def test_a_recent_validation_layer_has_no_objection_on_swiftshader(tmp_path):
    """Vulkan alone, since the layer would also judge zink's own calls."""
    variables = {"VK_ICD_FILENAMES": SWIFTSHADER, **recent_validation(tmp_path)}
    output = subprocess.check_output(
        [sys.executable, "-c", VULKAN_ALONE],
        cwd=PROJECT,
        env=os.environ | variables,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert f'Insert instance layer "{VALIDATION_LAYER}"' in output
    assert output.count(" True") > 200
    assert [line for line in output.splitlines() if "VUID" in line] == []


@pytest.mark.parametrize("rig", [on(DRM_SHIM)])
def test_doctor_finds_three_apis_on_one_gpu_and_says_that_it_is_not_there(tmp_path, rig):
    run = rig.python(tmp_path, "-m", "pytest_gpuinterop", "doctor", "--output=json")
    report = json.loads(run.output)
    radeons = [device for device in report["devices"] if "Radeon" in device["device"]]
    assert [device["api"] for device in radeons] == ["opengl", "opengl-es", "opencl", "vulkan"]
    assert all(device["emulated"] and not device["software"] for device in radeons)
    ready = {it["route"]: it["outcome"] for it in report["routes"] if it["outcome"]["available"]}
    assert ready.keys() == {"egl-image", "egl-image-es"}
    barren = {it["route"] for it in report["routes"] if it["outcome"]["shares_nothing"]}
    assert barren >= {"cl-gl", "vk-gl", "vk-gles"}  # They open, but the shim exports no memory.
    [twice] = [it["outcome"] for it in report["routes"] if it["route"] == "vk-vk"]
    assert "is not open" in twice["reason"]  # The shim exports each semaphore as -1.
    for outcome in ready.values():
        assert all("Radeon" in driver["device"] for driver in outcome["drivers"])
        assert "drm-shim" in outcome["stand_ins"][0]


@pytest.mark.parametrize("rig", [on(DRM_SHIM)])
def test_formats_lists_a_gpus_tables_and_they_meet_the_minimums(tmp_path, rig):
    formats = ("-m", "pytest_gpuinterop", "formats")
    listing = json.loads(rig.python(tmp_path, *formats, "--output=json").output)
    sizes = {it["api"]: len(it["formats"]) for it in listing["devices"] if "Radeon" in it["device"]}
    assert sizes.keys() == {"opengl", "opengl-es", "opencl", "vulkan"}
    assert min(sizes.values()) > 40
    against = rig.python(tmp_path, *formats, "--against=minimum")
    assert against.code == 0, against.output
