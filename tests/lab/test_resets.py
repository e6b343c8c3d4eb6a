"""A GPU that faults or is reset, as the kernel's log tells it."""

import pytest

from pytest_gpuinterop.runner.kernel_log import KernelLog
from tests.session.ids import R8, RG8, RGBA8, only

LOG = "--gpu-kernel-log=kernel.log"
GPUS = ["0000:03:00.0"]
XID = "NVRM: Xid (PCI:0000:03:00): 31, pid=7, name=python, Ch 00000008, MMU Fault: ENGINE GRAPHICS"
TROUBLES = [
    XID,
    "NVRM: Xid (PCI:0000:03:00 GPU-I:01 GPU-CI:00): 79, GPU has fallen off the bus.",
    "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx timeout, signaled seq=1, emitted seq=3",
    "amdgpu 0000:03:00.0: amdgpu: ring gfx_0.0.0 timeout, but soft recovered",
    "amdgpu 0000:03:00.0: amdgpu: Ring comp_1.0.1 reset succeeded",
    "amdgpu 0000:03:00.0: amdgpu: GPU reset(2) succeeded!",
    "i915 0000:03:00.0: [drm] GPU HANG: ecode 12:1:85dffffb, in python [7]",
    "i915 0000:03:00.0: [drm] Resetting rcs0 for preemption time out",
    "i915 0000:03:00.0: [drm] python[7] context reset due to GPU hang",
    "xe 0000:03:00.0: [drm] GT0: Engine reset: engine_class=rcs, logical_mask: 0x1, guc_id=2",
    "xe 0000:03:00.0: [drm] Tile0: GT0: Timedout job: seqno=9, lrc_seqno=9, guc_id=2, flags=0x0",
    "xe 0000:03:00.0: [drm] device wedged, needs recovery",
]
HARMLESS = [
    XID.replace("03:00", "04:00"),
    XID.replace(" 31,", " 45,"),
    "amdgpu 0000:03:00.0: amdgpu: ring gfx_0.0.0 uses VM inv eng 0 on hub 0",
    "usb 1-2: reset high-speed USB device number 2 using xhci_hcd",
    "ixgbe 0000:03:00.1 eth0: reset started",
]


@pytest.fixture
def lab(project, monkeypatch):
    monkeypatch.setenv("FAKE_GPU", "1")
    project.write("kernel.log", f"{XID}\n")  # Yesterday's.
    return project


@pytest.mark.parametrize("start", ["", "3,812,4400123,-;", "[ 44.001] "])
def test_only_new_trouble_of_our_gpus_is_news(tmp_path, start):
    (path := tmp_path / "log").write_text(f"{XID}\n")
    log = KernelLog(str(path))
    with path.open("a") as file:
        for line in (*TROUBLES, *HARMLESS):
            print(start + line[:20], end="", file=file, flush=True)
            assert log.news(GPUS) == []
            print(line[20:], file=file, flush=True)
            shown = line if ";" in start else start + line
            assert log.news(GPUS) == ([shown] if line in TROUBLES else [])
    log.close()


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_a_reset_fails_the_run_and_no_case_is_blamed_while_the_gpu_recovers(lab, workers):
    lab.misbehave({"rg8/2d": "reset-once"})
    run = lab.gpu(only(R8, RG8, RGBA8), LOG, *workers)
    assert (run.code, run.statuses) == (1, dict.fromkeys((R8, RG8, RGBA8), "pass")), run.output
    assert "ring gfx_0.0.0 timeout" in run.cases[RG8].kernel_log[0]
    assert "succeeded!" in run.cases[RG8].kernel_log[-1]
    assert "RUN FAILED: The GPU faulted or was reset" in run.output
    if not workers:  # Or else the other worker's case was running too.
        assert [name for name, case in run.cases.items() if case.kernel_log] == [RG8]


def test_without_the_log_the_same_reset_is_blamed_on_bystanders_and_one_line_says_why(
    lab, monkeypatch
):
    monkeypatch.setattr("pytest_gpuinterop.session.resets.USUAL_PATH", "/nonexistent")
    lab.misbehave({"rg8/2d": "reset-once"})
    run = lab.gpu(only(R8, RG8, RGBA8))
    assert run.statuses[RGBA8] == "refused"
    assert run.output.count("A GPU's reset may go unseen: cannot read /nonexistent") == 1


def test_a_case_that_resets_the_gpu_again_says_so_and_a_flakes_file_can_allow_it(lab):
    lab.misbehave({"rg8/2d": "reset"})
    lab.write("flakes.txt", "fake/gpu-reset")
    run = lab.gpu(only(RG8, RGBA8), LOG, "--gpu-flakes=flakes.txt")
    assert (run.code, run.statuses[RGBA8]) == (0, "pass"), run.output
    assert "the GPU did so again when the case was run once more" in run.cases[RG8].details
    assert "A flakes file allows this" in run.output


def test_a_route_that_met_a_reset_as_it_opened_is_opened_again(lab):
    lab.misbehave({"open": "reset-once"})
    run = lab.gpu(only(R8), LOG)
    assert (run.code, run.statuses) == (1, {R8: "pass"})
    assert f"The GPU faulted or was reset before {R8}" in run.output


def test_a_reset_while_the_drivers_close_fails_the_run(lab):
    lab.misbehave({"close": "reset"})
    run = lab.gpu(only(R8), LOG)
    assert (run.code, "reset after the last case" in run.output) == (1, True)


def test_an_own_test_gets_the_lines_and_a_run_on_software_is_not_held_to_them(lab, monkeypatch):
    write = f"open('kernel.log', 'a').write({XID!r} + chr(10))"
    lab.write("test_it.py", f"def test_it(interop_route):\n    interop_route('fake')\n    {write}")
    options = ("--gpu-no-suite", "--gpu-isolate", LOG, "--gpu-route=fake")
    run = lab.gpu(*options)
    assert (run.code, [case.kernel_log for case in run.cases.values()]) == (1, [[XID]]), run.output
    monkeypatch.delenv("FAKE_GPU")
    assert lab.gpu(*options).code == 0


@pytest.mark.parametrize("path", ["missing.log", "."])
def test_a_named_log_that_cannot_be_followed_is_refused(project, path):
    run = project.gpu(only(R8), f"--gpu-kernel-log={path}")
    assert (run.code, "--gpu-kernel-log: cannot follow" in run.output) == (4, True)
