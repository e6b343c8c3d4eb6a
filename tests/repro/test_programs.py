"""Reproducers, built and run on Mesa, the OpenCL layer and the stand-in libcuda."""

import os

import pytest

from tests.apis.vulkan.driving import VALIDATION, complaints
from tests.repro.conftest import Workshop, assert_ends
from tests.support import run_gpu

XVFB = ("xvfb-run", "--auto-servernum")
PLAIN_VULKAN = "vk-gl/rgba8/2d/gl.upload-to-vk.copy"
PLAIN_OPENCL = "cl-gl/rgba16/2d/gl.upload-to-cl.copy"
PLAIN_CUDA = "cuda-gl/rgba16/2d/gl.upload-to-cuda.copy"


def test_on_real_sharing_the_verdict_is_the_suites(recorded, tmp_path):
    """Some releases of Mesa fail the first two."""
    cases = [
        f"{PLAIN_VULKAN}/offset",
        "vk-gl/r8/buffer/vk.copy-to-gl.vertex/unpadded",
        "vk-gl/rgba16/2d/vk.blit-to-gl.download",
        "vk-gl/r8/buffer/vk.copy-to-gl.vertex",
    ]
    for case, status in run_gpu(tmp_path, f"--gpu-case={','.join(cases)}").statuses.items():
        assert_ends(recorded.run(case), *((0, "PASS") if status == "pass" else (1, "FAIL")))
        cases.remove(case)
    assert not cases


@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        ("cl-swap-red-blue", PLAIN_OPENCL, ": expected"),
        ("cl-bgra-called-rgba", "cl-gl/rgba8/rectangle/cl.kernel-to-gl.download", "are wrong"),
        ("cl-stale-second-use", "cl-gl/rgba32i/2d/gl.upload-to-cl.copy/reused", "in round 2"),
        ("cl-next-level-cleared", "cl-gl/r8/3d/cl.copy-to-gl.download/mip0", "of level 1"),
        (
            "cl-refuses-cube",
            "cl-gl/r16ui/cube/gl.upload-to-cl.copy",
            "clCreateFromGLTexture failed",
        ),
        ("cl-crash-on-release", "cl-gl/r8ui/1d-array/cl.copy-to-gl.download", "a crash"),
        ("cuda-swap-red-blue", PLAIN_CUDA, "are wrong"),
        ("cuda-srgb-ignored", "cuda-gl/srgb8_alpha8/2d/gl.upload-to-cuda.texture", "are wrong"),
        ("cuda-sticky-error", "cuda-gl/rg16f/3d/cuda.surface-to-gl.download", "ILLEGAL_ADDRESS"),
    ],
)
def test_an_emulated_fault_fails_only_while_it_is_on(recorded, fault, case, words):
    assert_ends(recorded.run(case, fault=fault), 1, words)
    sound = recorded.run(case)
    assert_ends(sound, 0, "PASS")
    assert "(emulated" in sound.stdout


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("cuda-nvidia-immediate-mode", "cuda-gl/scenario/immediate-mode.implicit.2d.gl-to-cuda"),
        ("vk-nvidia-last-instance", "vk-gl/scenario/last-instance"),
        ("egl-nvidia-old-copy", "egl-image/r8/2d/gl2.upload-to-gl.download"),
    ],
)
def test_an_imitation_of_nvidias_fault_shows_in_c(recorded, fault, case):
    program = recorded.build(case, fault=fault)
    assert_ends(recorded.run(program, fault=fault), 1, "FAIL")
    assert_ends(recorded.run(program), 0, "PASS")


@pytest.mark.parametrize(
    ("case", "options", "words"),
    [
        (PLAIN_VULKAN, {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_memory_object_fd"}, "OpenGL lacks"),
        (PLAIN_VULKAN, {"VK_ICD_FILENAMES": os.devnull}, "vkCreateInstance failed"),
        (PLAIN_OPENCL, {"OPENCL_LAYERS": ""}, "no OpenCL device with cl_khr_gl_sharing"),
        (PLAIN_CUDA, {"fault": "cuda-other-device"}, "cuGLGetDevices"),
    ],
)
def test_what_cannot_be_judged_is_skipped_by_git_bisect(recorded, case, options, words):
    assert_ends(recorded.run(case, **options), 125, words)


@pytest.mark.parametrize(
    ("case", "refusal", "code"),
    [
        ("cl-gl/rgba8/2d-mip1/gl.upload-to-cl.copy", "cl-gl create -59 level=1", 125),
        ("cl-gl/rgba8/2d/gl.upload-to-cl.copy", "cl-gl create -59", 1),
        ("cuda-gl/rgb10_a2/2d/gl.upload-to-cuda.copy", "cuda-gl register 1", 125),
        (PLAIN_CUDA, "cuda-gl register 1", 1),
    ],
)
def test_a_refusal_is_a_fault_only_of_what_is_required(recorded, case, refusal, code):
    route, step, error, *conditions = refusal.split()
    fault = f"route={route} step={step} effect=error value={error} {' '.join(conditions)}"
    assert_ends(recorded.run(case), 0, "PASS")
    assert_ends(recorded.run(case, GPUINTEROP_FAULT=fault.strip()), code, "failed with")


def test_a_recorded_refusal_is_judged_by_its_control(recorded):
    """One driver refuses only immutable cubes, which is a fault. Another takes no cube at all."""
    fault = "egl-nvidia-immutable-cube"
    program = recorded.build("egl-image/r8/cube/gl.upload-to-gl2.download", fault=fault)
    assert_ends(recorded.run(program, fault=fault), 1, "eglCreateImageKHR")
    no_cubes = "route=egl-image step=create-image effect=error value=12300 target=cube layer=1.."
    declining = recorded.run(program, fault=fault, GPUINTEROP_FAULT=no_cubes)
    assert_ends(declining, 125, "eglCreateImageKHR")


@pytest.mark.parametrize(
    ("case", "recorded_as", "lacking", "words"),
    [
        (PLAIN_VULKAN, "R8G8B8A8_UNORM", "ASTC_4x4_UNORM_BLOCK", "Vulkan does not claim"),
        (PLAIN_OPENCL, "CL_RGBA, CL_UNORM_INT16", "CL_RGBx, CL_UNORM_INT16", "lacks this format"),
        (
            "cl-gl/scenario/rounds.gl-event.buffer.gl-to-cl",
            "cl_khr_gl_event",
            "cl_no_such",
            "lacks cl_no_such",
        ),
        (
            "egl-image/scenario/rounds.fence.2d.gl-to-gl2",
            "EGL_KHR_wait_sync",
            "EGL_no_such",
            "lacks EGL_no_such",
        ),
    ],
)
def test_a_format_or_an_extension_that_the_driver_lacks_is_no_fault(
    recorded, tmp_path, case, recorded_as, lacking, words
):
    """The program is changed to need what these drivers lack, as if another had recorded it."""
    source, elsewhere = recorded.write(case), Workshop(tmp_path)
    (tmp_path / source.name).write_text(source.read_text().replace(recorded_as, lacking))
    assert_ends(elsewhere.run(case), 125, words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["wgl"], "usage"), (["glx"], "needs a display"), (["egl", "no such GPU"], "no such GPU")],
)
def test_wrong_arguments_are_not_a_fault(recorded, arguments, words):
    assert_ends(recorded.run(PLAIN_VULKAN, *arguments), 125, words)


@pytest.mark.parametrize("case", [PLAIN_VULKAN, PLAIN_CUDA])
def test_glx_can_be_asked_for(recorded, case):
    assert_ends(recorded.run(case, "glx", under=XVFB), 0, "on glx")


def test_glx_is_tried_when_opencl_does_not_share_with_egl(recorded):
    assert_ends(recorded.run(PLAIN_OPENCL, fault="cl-glx-only", under=XVFB), 0, "on glx")
    assert recorded.run(PLAIN_OPENCL, "egl", fault="cl-glx-only", under=XVFB).returncode == 125


def test_a_hang_is_a_fault(recorded):
    case, fault = "cl-gl/rgb16/1d/gl.upload-to-cl.copy", "cl-hang-on-optional-format"
    program = recorded.build(case, "-DTIMEOUT=3", fault)
    assert recorded.run(program).returncode == 125  # A sound driver declines the format.
    run = recorded.run(program, fault=fault)
    assert_ends(run, 1, "a hang (signal 14) in or after clCreateFromGLTexture")


@pytest.mark.parametrize(
    "case",
    [
        "vk-gl/rgba16f/3d/vk.blit-to-gl.download/mip1",
        "vk-gl/rg16i/2d-ms/vk.image-to-gl.sample",
        "vk-gl/depth24_stencil8/cube/gl.upload-to-vk.copy",
        "vk-gl/rgb32f/texture-buffer/gl.upload-to-vk.sample",
    ],
)
def test_vulkan_reproducers_are_clean_under_the_validation_layers(recorded, case):
    run = recorded.run(case, **VALIDATION)
    assert_ends(run, 0, "PASS")
    assert complaints(run.stdout) == []
