"""Faults that are injected into the stand-ins must be caught and named on each Direct3D route."""

import pytest

from tests.wine import rig

pytestmark = pytest.mark.slow_setup("wine")

# The route, the step that hands a texture to the peer, the case that meets it, and the effect
# that gives it the wrong layer. A stand-in that copies takes another subresource.
WAYS = {
    "cl": ("d3d11-cl", "acquire", "d3d11.update-to-cl.copy", "other-layer value=0"),
    "cuda": ("d3d11-cuda", "map", "d3d11.update-to-cuda.copy", "other-layer value=0"),
    "gl": ("d3d11-gl", "acquire", "d3d11.update-to-gl.download", "rotate-layers value=1"),
    "vk": ("d3d11-vk", "acquire", "d3d11.update-to-vk.copy", "rotate-layers value=1"),
}
# The effect with its conditions, the case that shows it, and the cause.
FAULTS = {
    "swap": ("permute value=0x2103", "2d/{}", "channels-permuted"),
    "pitch": ("align-rows value=256", "2d/{}", "wrong-pitch"),
    "subresource": ("{} target=2d-array", "2d-array/{}", "other-layer"),
    "stale": ("skip value=0 use=2..", "2d/{}/reused", "stale"),
}


def run_with(folder, fault, *case_ids):
    cases = f"--gpu-case={','.join(case_ids)}"
    run = rig.run_gpu(folder, cases, env={"GPUINTEROP_FAULT": fault})
    assert run.code == 1, run.output
    return run


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("way", WAYS)
def test_a_fault_is_named_and_other_formats_pass(tmp_path, way, fault):
    (route, step, ends, other_layer), (effect, case, cause) = WAYS[way], FAULTS[fault]
    struck, spared = (f"{route}/{fmt}/{case.format(ends)}" for fmt in ("rgba8", "rgba16f"))
    words = f"route={route} step={step} effect={effect.format(other_layer)} format=rgba8"
    cases = run_with(tmp_path, words, struck, spared).cases
    assert (cases[struck].status, cases[struck].cause) == ("mismatch", cause)
    assert cases[struck].blame == "sharing"
    assert cases[spared].status == "pass"


@pytest.mark.parametrize(
    ("route", "step", "case"),
    [
        ("d3d11-cl", "release", "cl.copy-to-d3d11.copy"),
        ("d3d11-cuda", "unmap", "cuda.copy-to-d3d11.copy"),
        ("d3d11-gl", "lock", "d3d11.update-to-gl.download/wgl"),
        ("d3d11-gl", "unlock", "gl.upload-to-d3d11.copy/wgl"),
    ],
)
def test_a_swap_at_each_other_hand_over(tmp_path, route, step, case):
    words = f"route={route} step={step} effect=permute value=0x2103"
    [found] = run_with(tmp_path, words, f"{route}/rgba8/2d/{case}").cases.values()
    assert (found.cause, found.blame) == ("channels-permuted", "sharing")


def test_a_reference_that_is_never_given_back(tmp_path):
    words = "route=d3d11-cl step=free effect=keep-reference value=0"
    [found] = run_with(tmp_path, words, "d3d11-cl/scenario/references").cases.values()
    assert found.cause == "memory-leak"


def test_a_crash_in_a_call_through_ctypes_is_the_drivers_and_costs_one_case(tmp_path):
    struck, spared = (f"d3d11-cl/{fmt}/2d/d3d11.update-to-cl.copy" for fmt in ("r8", "rgba8"))
    words = "route=d3d11-cl step=acquire effect=crash value=0 format=r8"
    run = run_with(tmp_path, words, struck, spared)
    assert run.statuses == {struck: "crash", spared: "pass"}
    assert "0xC0000005" in run.cases[struck].diagnosis
    assert "clEnqueueAcquireD3D11ObjectsKHR" in run.output


def test_a_device_reset_is_reported_as_one(tmp_path):
    """Vulkan's VK_ERROR_DEVICE_LOST makes DXVK give up the device, as Windows does in a reset."""
    case = "d3d11-vk/rgba8/2d/d3d11.update-to-vk.copy/no-mutex"
    words = "route=d3d11-vk step=submit effect=error value=-4 number=2.."
    found = run_with(tmp_path, words, case).cases[case]
    assert (found.status, found.sticky) == ("refused", True)
    assert "the device was reset" in found.diagnosis
