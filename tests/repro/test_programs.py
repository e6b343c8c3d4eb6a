"""Both kinds of reproducer, built and run on Mesa, the OpenCL layer and the stand-in libcuda."""

import os

import pytest

from tests.apis.vulkan.driving import VALIDATION, complaints
from tests.repro.conftest import assert_ends
from tests.support import run_gpu

XVFB = ("xvfb-run", "--auto-servernum")
PLAIN_VULKAN = "vk-gl/rgba8/2d/gl.upload-to-vk.copy"
PLAIN_OPENCL = "cl-gl/rgba16/2d/gl.upload-to-cl.copy"
PLAIN_CUDA = "cuda-gl/rgba16/2d/gl.upload-to-cuda.copy"


def test_on_real_sharing_the_verdict_is_the_suites(workshop, tmp_path):
    """Some releases of Mesa fail the first two."""
    cases = [
        f"{PLAIN_VULKAN}/offset",
        "vk-gl/r8/buffer/vk.copy-to-gl.vertex/unpadded",
        "vk-gl/rgba16/2d/vk.blit-to-gl.download",
        "vk-gl/r8/buffer/vk.copy-to-gl.vertex",
    ]
    for case, status in run_gpu(tmp_path, f"--gpu-case={','.join(cases)}").statuses.items():
        assert_ends(workshop.run(case), *((0, "PASS") if status == "pass" else (1, "FAIL")))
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
def test_an_emulated_fault_fails_only_while_it_is_on(workshop, fault, case, words):
    assert_ends(workshop.run(case, fault=fault), 1, words)
    sound = workshop.run(case)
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
        ("vk-gl/rgb8/2d/gl.upload-to-vk.copy", {}, "does not claim to export"),
        (PLAIN_VULKAN, {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_memory_object_fd"}, "OpenGL lacks"),
        (PLAIN_VULKAN, {"VK_ICD_FILENAMES": os.devnull}, "vkCreateInstance failed"),
        (PLAIN_OPENCL, {"OPENCL_LAYERS": ""}, "no OpenCL device with cl_khr_gl_sharing"),
        (PLAIN_CUDA, {"fault": "cuda-other-device"}, "cuGLGetDevices"),
    ],
)
def test_what_cannot_be_judged_is_skipped_by_git_bisect(workshop, case, options, words):
    assert_ends(workshop.run(case, **options), 125, words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["wgl"], "usage"), (["glx"], "needs a display"), (["egl", "no such GPU"], "no such GPU")],
)
def test_wrong_arguments_are_not_a_fault(workshop, arguments, words):
    assert_ends(workshop.run(PLAIN_VULKAN, *arguments), 125, words)


@pytest.mark.parametrize("case", [PLAIN_VULKAN, PLAIN_CUDA])
def test_glx_can_be_asked_for(workshop, case):
    assert_ends(workshop.run(case, "glx", under=XVFB), 0, "on glx")


def test_glx_is_tried_when_opencl_does_not_share_with_egl(workshop):
    assert_ends(workshop.run(PLAIN_OPENCL, fault="cl-glx-only", under=XVFB), 0, "on glx")
    assert workshop.run(PLAIN_OPENCL, "egl", fault="cl-glx-only", under=XVFB).returncode == 125


def test_a_hang_is_a_fault(workshop):
    case = "cl-gl/rgb16/1d/gl.upload-to-cl.copy"
    workshop.build(case, "-DTIMEOUT=3")
    run = workshop.run(case, fault="cl-hang-on-optional-format")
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
def test_vulkan_reproducers_are_clean_under_the_validation_layers(workshop, case):
    run = workshop.run(case, **VALIDATION)
    assert_ends(run, 0, "PASS")
    assert complaints(run.stdout) == []
