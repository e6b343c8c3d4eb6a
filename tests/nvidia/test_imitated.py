"""The suite on drivers that behave as NVIDIA's was seen to. The results are all emulated."""

import pytest

from pytest_gpuinterop.base.records import FAILING
from pytest_gpuinterop.emulator.faults import NVIDIA_FAULTS, fault_environment
from pytest_gpuinterop.reports.faults import faults_of
from tests.capabilities.running import command, flowing
from tests.drivers.stand_in import stand_in_environment
from tests.support import run_gpu

HEADLESS = {"DISPLAY": None, "WAYLAND_DISPLAY": None}
CHOICES, EVERYTHING = "--gpu-quirk=nvidia", "--gpu-fault=*nvidia*"
ITS_OWN_ROUTES = ("egl-image", "egl-image-es", "cuda-gl", "vk-cuda", "dmabuf-gl")  # No Mesa faults.


def run(folder, *options):
    variables = HEADLESS | stand_in_environment()
    return run_gpu(folder, "-q", "--tb=no", "--gpu-emulate", *options, env=variables)


@pytest.mark.slow_setup("faults")
def test_a_baseline_is_saved_and_held_and_each_fault_reads_as_one(tmp_path):
    first = run(tmp_path, EVERYTHING, "--gpu-save-baseline=base.txt")
    assert first.code == 0, first.output
    cases = first.results.cases
    fault_of = {case.id: it.name for it in faults_of(cases) for case in it.cases}
    read_as = {}
    for row in NVIDIA_FAULTS:
        reached = [it for it in cases if row.cause_in(it.id) and it.status != "unsupported"]
        assert row.cause in {case.cause for case in reached}, row.name
        (read_as[row.name],) = {fault_of.get(case.id) for case in reached}
    assert len(set(read_as.values())) == len(NVIDIA_FAULTS)
    there = {name for case_id, name in fault_of.items() if case_id.split("/")[0] in ITS_OWN_ROUTES}
    assert there <= set(read_as.values())

    second = run(tmp_path, EVERYTHING, "--gpu-baseline=base.txt")
    assert second.code == 0, second.output


@pytest.mark.slow_setup("faults")
def test_what_it_declines_or_chooses_fails_nothing(tmp_path):
    ran = run(tmp_path, CHOICES, f"--gpu-route={','.join(ITS_OWN_ROUTES[:-1])}")
    assert ran.code == 0, ran.output
    assert ran.statuses["egl-image/r8ui/2d/gl.upload-to-gl2.download"] == "unsupported"
    assert [*ran.statuses.values()].count("pass") > 7000


def test_a_declined_format_is_a_skip_and_the_immutable_cube_is_red(tmp_path):
    names = ("r8ui/2d/{}", "r8ui/cube/{}", "r8/cube/{}", "r8/cube/{}/mutable")
    ids = [f"egl-image/{name.format('gl.upload-to-gl2.download')}" for name in names]
    ran = run(tmp_path, EVERYTHING, f"--gpu-case={','.join(ids)}")
    assert [ran.statuses[each] for each in ids] == ["unsupported", "unsupported", "refused", "pass"]


def test_the_last_instance_fails_one_scenario_and_nothing_after_it(tmp_path):
    scenarios = (
        "vk-gl/scenario/last-instance,vk-gl/scenario/leak.peer-contexts,vk-gl/*/misuse.null*"
    )
    ran = run(tmp_path, "--gpu-fault=vk-nvidia-last-instance", f"--gpu-case={scenarios}")
    failed = {case.target: case.cause for case in ran.results.cases if case.status != "pass"}
    assert (failed, len(ran.statuses)) == ({"last-instance": "context-lost"}, 3)
    assert not ran.results.problems


def test_the_fixtures_outlive_a_vulkan_instance(tmp_path):
    (tmp_path / "test_own.py").write_text(
        "def test_first(vk_gl_texture): vk_gl_texture('rgba8').gl.read()\n"
        "def test_second(cl_gl_texture): cl_gl_texture('rgba8').gl.read()\n"
    )
    ran = run(tmp_path, "--gpu-fault=vk-nvidia-last-instance", "test_own.py", "-k", "test_own")
    assert (ran.code, "2 passed" in ran.last_line) == (0, True), ran.output


def test_an_old_copy_is_no_lost_write(tmp_path):
    case_id = "egl-image/r8/2d/gl2.upload-to-gl.download"
    case = run(tmp_path, EVERYTHING, f"--gpu-case={case_id}").cases[case_id]
    assert case.cause == "old-copy"
    assert case.diagnosis.startswith("the data arrived, and gl.download returns an old copy")


def test_a_route_that_shares_nothing_is_one_line_with_a_remedy(tmp_path):
    ran = run(tmp_path, CHOICES, "--gpu-route=dmabuf-gl")
    route = ran.results.run.routes["dmabuf-gl"]
    assert (ran.code, route.available, route.shares_nothing) == (1, False, True)
    assert "EGL_BAD_MATCH" in route.reason
    assert "/dev/dri" in route.remedy
    assert "1 " in ran.last_line


def test_doctor_does_not_call_that_route_ready():
    report = command("doctor", env=HEADLESS | fault_environment("", ["nvidia"])).out
    assert "dmabuf-gl on egl: not ready Why: it opens, and shares nothing" in flowing(report)


def test_rgba4_is_found_in_eight_bits_and_another_layout_fails_a_gate(tmp_path):
    case_id = "vk-gl/rgba4/2d/gl.upload-to-vk.copy"
    saving = run(tmp_path, CHOICES, f"--gpu-case={case_id}", "--gpu-save-baseline=base.txt")
    case = saving.cases[case_id]
    assert (case.status, case.layout) == ("pass", "VK_FORMAT_R8G8B8A8_UNORM")
    base = tmp_path / "base.txt"
    base.write_text(base.read_text().replace("R8G8B8A8_UNORM", "A4R4G4B4_UNORM_PACK16"))
    held = run(tmp_path, CHOICES, f"--gpu-case={case_id}", "--gpu-baseline=base.txt")
    assert (held.code, held.cases[case_id].gate) == (1, "changed-layout")


def test_scenarios_keep_to_their_time_when_a_context_takes_a_second(tmp_path):
    slow = ("--gpu-quirk=slow-contexts", "--gpu-timeout=10")
    ran = run(tmp_path, *slow, "--gpu-case=egl-image/scenario/leak.*-contexts,egl-image/*/decoy.*")
    assert not set(ran.statuses.values()) & set(FAILING), ran.output
    assert "too slow" in ran.cases["egl-image/scenario/leak.peer-contexts"].diagnosis
