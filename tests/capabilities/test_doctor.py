"""`gpuinterop doctor`, on the system's drivers and on broken ones."""

import json
from pathlib import Path

import pytest

from pytest_gpuinterop.capabilities.doctor import same_gpu, software_advice
from tests.capabilities.running import command, device, fault, flowing
from tests.drivers.stand_in import stand_in_environment

NO_DISPLAY = {"DISPLAY": None, "WAYLAND_DISPLAY": None}

ADDED_ROUTE = """
from pytest_gpuinterop.routes import VKGLRoute

class Added(VKGLRoute):
    name = "added"
    setups = ("egl",)

def pytest_gpuinterop_routes():
    return [Added]
"""


def test_a_machine_with_no_gpu_and_no_display():
    ran = command("doctor", env=NO_DISPLAY | {"LP_NUM_THREADS": "1", "MESA_TOKEN": "hush"})
    text = flowing(ran.out)
    assert ran.code == 0
    for words in (
        "vk-gl on egl: ready (software)",
        "cl-gl on egl, cl-gles on egl: not ready Why: no OpenCL device has cl_khr_gl_sharing",
        "Remedy: Set DISPLAY, or run under xvfb-run.",
        "CUDA: not available Why: no CUDA driver library",
        "is a software renderer",
        "Built without GL",
        "The same GPU: devices 1, 2, 4 (UUID",
        "vk-vk: ready (software)",
        "Remedy: Run `modprobe udmabuf`",
        "LP_NUM_THREADS=1",
    ):
        assert words in text
    assert "hush" not in text


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """One run with the emulator, a crashing CUDA, a hidden extension and another package."""
    site = tmp_path_factory.mktemp("site")
    (site / "added_route.py").write_text(ADDED_ROUTE)
    (site / "added-1.dist-info").mkdir()
    (site / "added-1.dist-info/METADATA").write_text("Name: added\nVersion: 1\n")
    (site / "added-1.dist-info/entry_points.txt").write_text("[pytest11]\nadded = added_route\n")
    env = NO_DISPLAY | stand_in_environment() | fault("cuda", "init", "crash")
    env |= {"PYTHONPATH": site, "MESA_EXTENSION_OVERRIDE": "-GL_EXT_memory_object_fd"}
    ran = command("doctor", "--emulate", "--output=json", env=env)
    assert ran.code == 0
    report = json.loads(ran.out)
    report["egl"] = {r["route"]: r["outcome"] for r in report["routes"] if r["window"] == "egl"}
    return report


def test_the_emulator_makes_cl_gl_ready_and_is_marked(troubled):
    assert troubled["egl"]["cl-gl"]["available"]
    assert troubled["egl"]["cl-gl"]["emulated"]
    assert [each["api"] for each in troubled["devices"] if each["emulated"]] == ["opencl"]


def test_a_crash_is_a_line(troubled):
    [crash] = [absence for absence in troubled["absent"] if absence["broken"]]
    assert "SIGSEGV; the last driver call was cuInit" in crash["reason"]
    assert "SIGSEGV" in troubled["egl"]["cuda-gl"]["reason"]


@pytest.mark.parametrize("route", ["vk-gl", "added"])
def test_a_missing_extension_is_named_on_other_packages_routes_too(troubled, route):
    assert "lacks GL_EXT_memory_object_fd" in troubled["egl"][route]["reason"]


def test_gl_on_the_other_gpu():
    env = NO_DISPLAY | stand_in_environment() | fault("cuda", "get-devices", "error 304")
    text = flowing(command("doctor", "--output=markdown", env=env).out)
    assert "which is not a CUDA device" in text
    assert "Remedy: Put OpenGL on the NVIDIA GPU" in text


def test_a_hang_is_a_line():
    env = NO_DISPLAY | stand_in_environment() | fault("cuda", "init", "hang")
    text = flowing(command("doctor", "--timeout=3", env=env).out)
    assert "CUDA: FAILED Why: the probe gave no answer in 3 s" in text


@pytest.mark.parametrize(
    ("devices", "groups"),
    [
        ([("opengl", "A/PCIe/SSE2", "01"), ("cuda", "A", "01"), ("vulkan", "B", "02")], [[1, 2]]),
        ([("opengl", "A/PCIe/SSE2", "01"), ("opencl", "A", "")], [[1, 2]]),
        ([("cuda", "A", "01"), ("cuda", "A", "02"), ("opencl", "A", "")], []),
        ([("opencl", "A", ""), ("opencl", "A", "")], []),
        ([("opencl", "A", "00"), ("vulkan", "B", "00")], []),
        ([("opencl", "Intel(R) Arc", ""), ("vulkan", "Intel(R) UHD", "")], []),
    ],
)
def test_which_devices_are_the_same_gpu(devices, groups):
    found = same_gpu([device(name, api=api, uuid=uuid) for api, name, uuid in devices])
    assert [group.devices for group in found] == groups


def test_a_software_renderer_beside_a_gpu():
    gpu = device(api="opengl", window="egl")
    spare = device("llvmpipe", api="opengl", window="egl", software=True)
    assert software_advice([gpu, spare]) == []
    assert "although OpenCL on Radeon 780M is a GPU" in software_advice([spare, device()])[0]


def test_a_driver_that_two_files_name_is_listed_once(tmp_path):
    for name in ("a.icd", "b.icd"):
        (tmp_path / name).write_text(Path("/etc/OpenCL/vendors/pocl.icd").read_text())
    ran = command("doctor", "--output=json", env=NO_DISPLAY | {"OCL_ICD_VENDORS": tmp_path})
    assert [each["api"] for each in json.loads(ran.out)["devices"]].count("opencl") == 1
