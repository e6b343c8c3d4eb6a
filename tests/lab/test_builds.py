"""Which build of a driver a run has tested, and what must not be mixed with another."""

import ctypes
import subprocess

import pytest

from pytest_gpuinterop.apis import builds
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.base.libraries import libraries
from tests.cli.running import gpuinterop
from tests.lab.installing import LIBRARY, build_id_of, id_of_build, install, system_library
from tests.session.ids import R8, RG8, SMOKE, only
from tests.support import RESULTS, run_gpu

OWN_TEST = "def test_gl(gl_context):\n    pass\n\ndef test_no(gl_context):\n    assert False"


@pytest.fixture
def driver(project, monkeypatch):
    folder = project.folder / "driver"
    install(folder, 1)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    return folder


def test_each_driver_names_its_own_library_and_not_those_that_a_loader_only_tried(tmp_path):
    options = ("--gpu-emulate", "--gpu-route=cl-gl,vk-vk", "--gpu-level=smoke", "--gpu-format=r8")
    routes = run_gpu(tmp_path, *options, env={"VK_ICD_FILENAMES": None}).results.run.routes
    gl, opencl, *vulkan = (it["libraries"] for route in routes.values() for it in route.drivers)
    for found, name in ((gl, "dri/swrast_dri.so"), (opencl, "libpocl.so.2")):
        assert found[0]["build_id"] == build_id_of(system_library(name))
    lavapipe = system_library("libvulkan_lvp.so")
    assert vulkan == [[{"path": str(lavapipe), "build_id": build_id_of(lavapipe)}]] * 2
    assert str(system_library()) in [each["path"] for each in gl]


def test_a_build_id_is_that_of_what_was_loaded_and_a_digest_stands_in_for_none(tmp_path):
    for name, style in (("named", "0xc0ffee00"), ("plain", "none")):
        build = ["cc", "-shared", f"-Wl,--build-id={style}", "-xc", "-", "-o", tmp_path / name]
        subprocess.run(build, input=b"int x;", check=True)
        ctypes.CDLL(tmp_path / name)
    (tmp_path / "named").unlink()
    named, plain = (each.build_id for each in libraries(str(tmp_path)))
    digest = subprocess.check_output(["sha256sum", tmp_path / "plain"], text=True)
    assert (named, plain) == ("c0ffee00", f"sha256:{digest[:40]}")


def test_nvidias_libraries_are_not_taken_for_mesas(tmp_path):
    for name in ("libEGL_nvidia.so.580.1", "libnvidia-eglcore.so.580.1", "libcuda.so.580.1"):
        build = ["cc", "-shared", "-xc", "-", "-o", tmp_path / name]
        subprocess.run(build, input=b"int x;", check=True)
        ctypes.CDLL(tmp_path / name)

    def names(*words):
        found = builds.with_libraries(Driver(*words, False)).libraries
        return [it.path.rpartition("/")[2] for it in found if it.path.startswith(str(tmp_path))]

    assert names("opengl", "NVIDIA Corporation", "H200", "4.6.0 NVIDIA 580.1") == [
        "libEGL_nvidia.so.580.1",
        "libnvidia-eglcore.so.580.1",
    ]
    assert names("cuda", "NVIDIA Corporation", "H200", "CUDA 13.0") == ["libcuda.so.580.1"]
    assert names("opengl", "Mesa", "llvmpipe", "4.5 Mesa 22.3.6") == []


def test_the_kernel_drivers_are_those_of_the_open_device_files(tmp_path, monkeypatch):
    files = {
        "sys/module/nvidia/version": "580.95.05\n",
        "sys/module/amdgpu/srcversion": "ABC123\n",
        "proc/driver/nvidia/gpus/0000:41:00.0/information": "Model: H200\nDevice Minor: \t 1\n",
        "proc/driver/nvidia/gpus/0000:42:00.0/information": "Model: H200\nDevice Minor: \t 2\n",
    }
    links = {
        "proc/self/fd/3": "/dev/dri/renderD128",
        "proc/self/fd/4": "/dev/nvidia1",
        "proc/self/fd/5": "/dev/nvidiactl",
        "sys/devices/0000:03:00.0/driver": tmp_path / "sys/bus/pci/drivers/amdgpu",
        "sys/class/drm/renderD128/device": tmp_path / "sys/devices/0000:03:00.0",
        "sys/class/drm/renderD129/device": tmp_path / "sys/module",
    }
    for name in (*files, *links):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[name]) if name in files else path.symlink_to(links[name])
    monkeypatch.setattr(builds, "_SYSTEM", tmp_path)
    monkeypatch.setattr("platform.release", lambda: "6.8.0")
    assert builds.open_gpus() == {
        "0000:03:00.0": "amdgpu of Linux 6.8.0 (source ABC123)",
        "0000:41:00.0": "nvidia 580.95.05",
    }


@pytest.mark.parametrize(
    ("patterns", "code"),
    [
        (["mesa 22|nothing"], 0),
        (["/driver/libEGL", "^B001"], 0),
        (["/driver/libEGL", "^b002"], 1),
        (["llvmpipe"], 1),  # That is the device.
        (["x*"], 4),
        (["("], 4),
    ],
)
def test_each_expected_driver_must_match_a_version_a_path_or_a_build_id(
    project, driver, patterns, code
):
    run = project.gpu(only(R8), *(f"--gpu-expect-driver={each}" for each in patterns))
    assert (run.code, any(step == "r8/2d" for _, step in project.steps)) == (code, code == 0)


def test_the_ini_file_holds_own_tests_to_the_build_too(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\ngpu_expect_driver =\n  Mesa 2\n  no such build")
    test = "def test_it(interop_route):\n    interop_route('egl-image')"
    (tmp_path / "test_it.py").write_text(test)
    run = run_gpu(tmp_path, "--gpu-no-suite")
    assert (run.code, '"no such build" from --gpu-expect-driver' in run.output) == (1, True)


def test_resuming_refuses_another_build_of_the_same_version(project, driver):
    assert project.gpu(*SMOKE, "--gpu-resume").code == 0
    install(driver, 2)
    run = project.gpu(*SMOKE, "--gpu-resume")
    assert (run.code, f"{LIBRARY} was build {id_of_build(1)}" in run.output) == (4, True)


def test_lf_runs_everything_on_another_build(project, driver):
    project.misbehave({"r8/2d": "refuse"})
    project.gpu(only(R8, RG8))
    assert project.gpu(only(R8, RG8), "--lf").statuses == {R8: "refused"}
    install(driver, 2)
    project.misbehave({"rg8/2d": "refuse"})
    run = project.gpu(only(R8, RG8), "--lf")
    assert (run.code, run.statuses) == (1, {R8: "pass", RG8: "refused"})
    assert "--lf ran every selected case, because the drivers changed" in run.output


def test_lf_runs_all_own_tests_on_another_build(project, driver):
    project.write("test_it.py", OWN_TEST)
    counts = []
    for build in (1, 1, 2):
        install(driver, build)
        counts.append(len(run_gpu(project.folder, "--gpu-no-suite", "--lf").statuses))
    assert counts == [2, 1, 2]


def test_shards_of_two_builds_are_not_merged_and_compare_tells_them_apart(project, driver):
    for name, build, options in (("a", 1, ["--gpu-shard=1/2"]), ("b", 2, ["--gpu-shard=2/2"])):
        install(driver, build)
        project.gpu(*SMOKE, *options)
        (project.folder / RESULTS).rename(f"{name}.jsonl")
    merged = gpuinterop(project.folder, "merge", "a.jsonl", "b.jsonl")
    assert (merged.code, LIBRARY in merged.err) == (4, True)
    changed, same = (gpuinterop(project.folder, "compare", "a.jsonl", f"{it}.jsonl") for it in "ba")
    assert "the drivers changed" in changed.out
    assert id_of_build(2) in changed.out
    assert ["did not change on fake" in it.out for it in (changed, same)] == [False, True]
