"""Crashes, hangs and kills."""

import signal

import pytest

from pytest_gpuinterop.runner import route_process
from tests.session.ids import R8, RG8, RGBA8, RGBA16F, SMOKE, SOUND, UNNAMED, only
from tests.support import RESULTS, Run, is_running, run_gpu, start_pytest, wait_until


def hurry(project, glob, seconds=2):
    """A short time limit for the tests that will hang. On a busy machine others need theirs."""
    hook = f"""
def pytest_itemcollected(item):
    import pytest
    if fnmatch(item.name, {glob!r}):
        item.add_marker(pytest.mark.timeout({seconds}))
"""
    project.write("conftest.py", project.read("conftest.py") + hook)


def test_a_crash_a_hang_or_a_sticky_error_costs_that_case_only(project):
    project.misbehave({"r8/*": "crash", "rg8/*": "hang", "rgba8/*": "sticky"})
    hurry(project, RG8)
    run = project.gpu(only(R8, RG8, RGBA8, RGBA16F))

    assert run.statuses == {R8: "crash", RG8: "timeout", RGBA8: "refused", RGBA16F: "pass"}
    crash = run.cases[R8]
    assert "SIGSEGV; the last driver call was fakeCall" in crash.diagnosis
    assert crash.details[-1] == "stderr: fake driver: giving up"
    assert [case.blame for case in run.results.cases] == ["sharing"] * 3 + [None]
    pid_of = {step: pid for pid, step in reversed(project.steps)}
    assert pid_of["rgba8/2d"] != pid_of["rgba16f/2d"]
    assert not any(map(is_running, project.read("hanging").split()))


def test_without_capture_the_drivers_output_is_shown(project):
    project.misbehave({"r8/*": "crash"})
    run = run_gpu(project.folder, only(R8), "-s")
    assert run.output.count("fake driver: giving up") == 2  # It is tried again.
    assert run.cases[R8].details == []


def test_a_control_that_dies_blames_its_api(project):
    project.misbehave({"r8/*": "crash", "alone": "crash"})
    assert project.gpu(only(R8)).cases[R8].blame == "opengl"


def test_a_sticky_error_in_a_control_does_not_reach_the_next_case(project):
    project.misbehave({"r8/*": "mismatch", "alone": "sticky"})
    run = project.gpu(only(R8, RGBA8))
    assert run.statuses == {R8: "mismatch", RGBA8: "pass"}
    assert run.cases[R8].blame == "opengl"
    spoiled = {pid for pid, step in project.steps if step == "alone"}
    assert spoiled.isdisjoint(pid for pid, step in project.steps if step == "rgba8/2d")


def test_a_slow_case_times_out_though_it_ran_ahead_of_pytest(project):
    project.misbehave({"rg8/*": "dawdle"})
    wait_for_the_last_case = """
def pytest_runtest_logfinish():
    from tests.support import wait_until
    wait_until(lambda: "rgba8/2d" in (FOLDER / "steps.log").read_text())
"""
    project.write("conftest.py", project.read("conftest.py") + wait_for_the_last_case)
    hurry(project, RG8)
    run = project.gpu(only(R8, RG8, RGBA8))
    assert run.statuses == {R8: "pass", RG8: "timeout", RGBA8: "pass"}
    assert "the limit is 2 s" in run.cases[RG8].diagnosis


def test_pytest_timeouts_limit_ends_the_case_and_not_the_run(project):
    project.misbehave({"r8/*": "hang"})
    hurry(project, R8)
    run = project.gpu(only(R8, RGBA8), "--timeout=60", "--timeout-method=thread")
    assert run.statuses == {R8: "timeout", RGBA8: "pass"}


def test_a_driver_that_dies_on_everything_ends_its_route_and_saves_no_baseline(project):
    project.misbehave({"*/*": "crash"})
    run = project.gpu(*SMOKE, "--gpu-save-baseline=base.txt")

    assert run.code == 1
    assert [*run.statuses.values()] == ["crash"] * 3
    assert run.output.count("fake ended early") == 1
    assert "did not run" in run.output
    assert not run.results.complete
    assert not (project.folder / "base.txt").exists()


def test_a_driver_that_hangs_on_everything_costs_a_bounded_number_of_time_limits(project):
    project.misbehave({"*/*": "hang", "alone": "hang"})
    run = project.gpu("--gpu-route=fake", "--gpu-timeout=0.5")

    assert (run.code, set(run.statuses.values())) == (1, {"timeout"})
    assert run.results.run.selected > 500
    assert len([step for _, step in project.steps if step != "open"]) <= 9
    assert "fake ended early" in run.output


@pytest.mark.parametrize(
    ("step", "message"), [("open", "while opening the drivers"), ("close", "while closing")]
)
def test_a_hang_while_opening_or_closing_fails_the_run(project, monkeypatch, step, message):
    monkeypatch.setattr(route_process, "_LEAST_OPENING_SECONDS", 5)
    project.misbehave({step: "hang"})
    run = project.gpu(only(R8), "--gpu-timeout=5")
    assert run.code == 1
    assert message in run.output
    assert "gave no answer in 5 s" in run.output
    assert not any(map(is_running, project.read("hanging").split()))


@pytest.mark.parametrize("broken", ["r8/*", "*/2d"])
def test_a_driver_that_dies_on_one_format_or_target_runs_to_the_end(project, broken):
    project.misbehave({broken: "crash"})
    run = project.gpu(*SMOKE, "--gpu-format=r8", "--gpu-target=2d", "--gpu-save-baseline=base.txt")
    assert run.code == 0
    assert [*run.statuses.values()] == ["crash"] * 4


def test_a_crash_while_opening_moves_on_to_the_next_window_system_and_fails_the_run(project):
    project.misbehave({"open": "crash-once"})
    run = project.gpu("--gpu-route=twice", "--gpu-level=smoke")
    assert (run.code, set(run.statuses.values())) == (1, {"pass"})
    assert len({pid for pid, step in project.steps if step == "open"}) == 2


@pytest.mark.parametrize("action", ["crash", "refuse"])
def test_a_fault_while_opening_fails_an_unnamed_route_unless_it_is_listed(project, action):
    project.misbehave({"open": action})
    run = project.gpu(UNNAMED, SOUND)
    assert (run.code, "fake did not open" in run.output) == (1, True)

    project.write("flakes.txt", "fake/opening\n")
    assert project.gpu(UNNAMED, SOUND, "--gpu-flakes=flakes.txt").code == 0


def test_a_crash_while_closing_fails_the_run_unless_it_is_listed(project):
    project.misbehave({"close": "crash"})
    run = project.gpu(only(R8))
    assert run.code == 1
    assert "while closing the drivers, the process crashed with SIGSEGV" in run.output

    project.write("flakes.txt", "fake/teardown\n")
    assert project.gpu(only(R8), "--gpu-flakes=flakes.txt").code == 0


def test_a_crash_while_exiting_is_told_like_one_while_closing(project):
    at_exit = """
def pytest_configure(config):
    os.environ["PYTEST_PID"] = str(os.getpid())
if os.environ.get("PYTEST_PID") == str(os.getppid()):
    import atexit
    atexit.register(ctypes.string_at, 0)
"""
    project.write("conftest.py", project.read("conftest.py") + at_exit)
    run = run_gpu(project.folder, only(R8))
    assert (run.code, run.statuses) == (1, {R8: "pass"})
    assert "the process crashed with SIGSEGV while exiting" in " ".join(run.output.split())

    project.write("flakes.txt", "fake/teardown\n")
    assert run_gpu(project.folder, only(R8), "--gpu-flakes=flakes.txt").code == 0


def end_a_hanging_run(project, signal_number, *arguments):
    project.misbehave({"rg8/*": "hang"})
    process = start_pytest(project.folder, "--gpu", f"--gpu-results={RESULTS}", *arguments)
    note = project.folder / f"{RESULTS}.running"
    wait_until(lambda: (project.folder / "hanging").exists() and RG8 in note.read_text())
    process.send_signal(signal_number)
    output, _ = process.communicate()
    wait_until(lambda: not any(map(is_running, project.read("hanging").split())))
    project.misbehave({})
    return Run(project.folder, process.returncode, output)


def test_ctrl_c_leaves_no_process_and_blames_nobody(project):
    cases = only(R8, RG8, RGBA8)
    interrupted = end_a_hanging_run(project, signal.SIGINT, cases)
    assert (interrupted.code, interrupted.statuses) == (2, {R8: "pass"})
    assert not interrupted.results.complete

    resumed = project.gpu(cases, "--gpu-resume")
    assert (resumed.code, set(resumed.statuses.values())) == (0, {"pass"})
    assert [step for _, step in project.steps] == ["open", "rg8/2d", "rgba8/2d", "close"]


def test_ctrl_c_does_not_wait_for_a_route_that_hangs_while_opening(project):
    project.misbehave({"open": "hang"})
    process = start_pytest(project.folder, "--gpu", "--gpu-route=twice", "--gpu-timeout=9999")
    wait_until((project.folder / "hanging").exists)
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate()
    assert (process.returncode, "Traceback" in output) == (2, False), output
    wait_until(lambda: not any(is_running(pid) for pid, _ in project.steps))


def test_after_a_kill_the_running_case_is_a_crash_and_is_not_run_again(project, monkeypatch):
    arguments = (only(R8, RG8, RGBA8), "--gpu-resume")
    end_a_hanging_run(project, signal.SIGKILL, *arguments)
    kept = project.read(RESULTS)

    with monkeypatch.context() as patch:
        patch.setenv("FAKE_VENDOR", "Other")
        refused = project.gpu(*arguments)
    assert refused.code == 4
    assert "the drivers changed" in refused.output
    assert "the selection was 3 cases" in project.gpu(only(R8), "--gpu-resume").output
    assert project.read(RESULTS) == kept

    resumed = project.gpu(*arguments)
    assert resumed.statuses == {R8: "pass", RG8: "crash", RGBA8: "pass"}
    assert (resumed.code, resumed.results.complete) == (1, True)
    assert "1 failed, 2 passed" in resumed.last_line
    assert [step for _, step in project.steps if "/" in step] == ["rgba8/2d"]
