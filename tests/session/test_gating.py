"""The gate, as wired into a run. Its rules have their own tests in tests/gate."""

import resource

import pytest

from pytest_gpuinterop.base import disks
from tests.session.ids import R8, RG8, RGBA8, RGBA16F, SMOKE, SOUND, UNNAMED, only
from tests.support import RESULTS, run_pytest

CASES = only(R8, RG8, RGBA8, RGBA16F)


def test_a_saved_baseline_excuses_known_failures_and_nothing_else(project):
    project.misbehave({"r8/*": "refuse", "rg8/*": "refuse"})
    saved = project.gpu(CASES, "--gpu-save-baseline=out/base.txt")
    assert saved.code == 0
    assert "2 passed, 2 xfailed" in saved.last_line

    project.misbehave({"r8/*": "refuse"})
    better = project.gpu(CASES, "--gpu-baseline=out/base.txt")
    assert better.code == 0
    assert "2 passed, 1 xfailed, 1 xpassed" in better.last_line
    assert project.gpu(CASES, "--gpu-baseline=out/base.txt", "--gpu-strict").code == 1

    project.misbehave(
        {"r8/*": "mismatch", "rg8/*": "refuse", "rgba8/*": "decline", "rgba16f/*": "refuse-once"}
    )
    worse = project.gpu(CASES, "--gpu-baseline=out/base.txt", "--gpu-html=report.html")
    assert worse.code == 1
    assert "3 failed, 1 xfailed" in worse.last_line
    assert [(case.gate, case.rerun) for case in worse.results.cases] == [
        ("changed-failure", "mismatch"),
        (None, None),
        ("now-unsupported", "unsupported"),
        ("flake", "pass"),
    ]
    assert len({pid for pid, step in project.steps if step == "r8/2d"}) == 2
    assert RGBA16F in project.read("report.html")


def test_a_lost_route_or_another_vendor_fails_once_and_spares_the_baseline(project, monkeypatch):
    options = (UNNAMED, "--gpu-level=smoke", "--gpu-save-baseline=base.txt")
    assert project.gpu(*options).code == 0
    baseline = project.read("base.txt")

    monkeypatch.setenv("FAKE_VENDOR", "Other")
    other = project.gpu(*options, "--gpu-baseline=base.txt")
    assert (other.code, other.output.count("its vendor changed")) == (1, 1)

    project.misbehave({"open": "unavailable"})
    lost = project.gpu(*options, "--gpu-baseline=base.txt")
    assert (lost.code, lost.output.count("the fake driver is missing")) == (1, 1)
    assert "1 failed" in lost.last_line
    assert project.read("base.txt") == baseline


def test_the_baseline_fixes_the_window_system(project, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    header = "# gpuinterop-route fake window=glfw software=opengl emulated=no vendor=Acme"
    project.write("base.txt", f"{header}\n{R8},Pass\n")
    run = project.gpu(only(R8), "--gpu-baseline=base.txt")
    assert run.code == 1
    assert "GLFW" in run.results.run.routes["fake"].reason


def test_a_skipped_case_never_reaches_the_driver(project):
    project.write("skips.txt", "/r8/\n")
    run = project.gpu(*SMOKE, "--gpu-skips=skips.txt")
    assert run.code == 0
    assert not [step for _, step in project.steps if step.startswith("r8/")]


def test_own_tests_in_testpaths_run_too_and_can_fail_a_recording_run(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = own\n")
    project.write("own/test_own.py", "def test_own(): assert False\ndef test_fine(): pass")
    run = project.gpu(only(R8), "--gpu-save-baseline=base.txt")
    assert run.code == 1
    assert "1 failed, 2 passed" in run.last_line

    assert "1 failed, 1 passed" in project.pytest("--gpu", "own").last_line
    own_alone = project.gpu(UNNAMED, "-k", "test_fine")
    assert (own_alone.code, own_alone.results.passed) == (1, False)


@pytest.mark.parametrize(
    ("faults", "code"),
    [
        ({}, 0),
        ({"r8/*": "mismatch"}, 1),
        ({"r8/*": "decline"}, 125),
        ({"r8/*": "bug"}, 125),
        ({"open": "unavailable"}, 125),
    ],
)
def test_exit_codes_for_git_bisect(project, faults, code):
    project.misbehave(faults)
    assert project.gpu(only(R8), "--gpu-bisect").code == code


def test_a_typing_error_aborts_a_bisection(project):
    assert project.gpu("--gpu-case=nonsense", "--gpu-bisect").code == 128


def test_a_full_disk_keeps_what_was_written_and_fails_with_one_message(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    run = run_pytest(
        project.folder,
        "--gpu",
        *SMOKE,
        f"--gpu-results={RESULTS}",
        "--gpu-save-baseline=base.txt",
        env={"MESA_SHADER_CACHE_DISABLE": "true", "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=limit_file_size,
    )
    assert (run.code, run.output.count("Cannot write")) == (1, 1)
    assert "Traceback" not in run.output
    assert set(run.statuses.values()) == {"pass"}
    assert not run.results.complete
    assert not (project.folder / "base.txt").exists()


def test_crashes_beside_a_full_cache_disk_enter_no_baseline(project, monkeypatch):
    project.misbehave({"r8/*": "crash"})
    assert project.gpu(only(R8, RGBA8), "--gpu-save-baseline=known.txt").code == 0

    monkeypatch.setattr(disks, "LEAST_FREE_BYTES", float("inf"))
    run = project.gpu(only(R8, RGBA8), "--gpu-save-baseline=base.txt")
    assert (run.code, run.output.count("is full. Drivers compile there")) == (1, 1)
    assert not (project.folder / "base.txt").exists()
    assert project.gpu(only(R8), "--gpu-bisect").code == 125
    assert project.gpu(only(R8, RGBA8), "--gpu-baseline=known.txt").code == 0


def test_skips_may_remove_cases_but_not_a_whole_held_route(project):
    both = (UNNAMED, SOUND, "--gpu-level=smoke")
    project.gpu(*both, "--gpu-save-baseline=base.txt")
    for line, code in ((R8, 0), ("fake/", 1)):
        project.write("skips.txt", line)
        run = project.gpu(*both, "--gpu-baseline=base.txt", "--gpu-skips=skips.txt")
        assert (run.code, "fake must be tested" in run.output) == (code, bool(code))


def test_a_held_route_that_is_not_installed_fails_unless_others_are_named(project):
    project.gpu(*SMOKE, "--gpu-save-baseline=base.txt")
    project.write("hip.txt", "hip-gl/r8/2d/gl.upload-to-hip.copy,Pass")
    gate = ("--gpu-baseline=base.txt", "--gpu-baseline=hip.txt")
    assert project.gpu(*SMOKE, *gate).code == 0
    lost = project.gpu("--gpu-case=[fh]??[e-]*/r8/2d/gl.upload-*", "--gpu-level=smoke", *gate)
    assert (lost.code, "hip-gl is not installed" in lost.output) == (1, True)
