"""A run that follows another, or that meets another's files, takes no pass from it."""

import signal

import pytest

from tests.cli.running import gpuinterop
from tests.session.ids import R8, RG8, RGBA8, SMOKE, SOUND, only
from tests.support import RESULTS, Run, is_running, run_gpu, start_pytest, wait_until

CASES = only(R8, RG8, RGBA8)


def exchanges(project):
    return [step for _, step in project.steps if "/" in step]


@pytest.mark.parametrize("more", [(), ("--gpu-flakes=flakes.txt",)], ids=["alike", "laxer"])
@pytest.mark.parametrize("faults", [{"close": "crash"}, {"r8/*": "mismatch"}], ids=["run", "case"])
def test_resuming_a_failed_run_repeats_its_verdict(project, faults, more):
    project.write("flakes.txt", f"fake/teardown\n{R8}")
    project.misbehave(faults)
    first = project.gpu(CASES, "--gpu-resume")
    problems = first.results.problems
    assert first.code == 1

    project.misbehave({})
    for _ in range(2):
        again = project.gpu(CASES, "--gpu-resume", *more)
        assert (again.code, again.results.passed, exchanges(project)) == (1, False, [])
        assert set(problems) <= set(again.results.problems)
        assert "Nothing ran" in again.output


def test_a_crash_on_closing_outlives_the_loss_of_the_files_end(project):
    project.misbehave({"close": "crash"})
    project.gpu(CASES)
    project.write(RESULTS, "".join(project.read(RESULTS).splitlines(keepends=True)[:-2]))
    project.misbehave({})
    resumed = project.gpu(CASES, "--gpu-resume")
    assert (resumed.code, exchanges(project)) == (1, ["rgba8/2d"])
    assert "while closing" in resumed.results.problems[0]


def test_a_bisection_is_not_answered_from_the_last_commits_file(project):
    for faults, code in (({}, 0), ({"r8/*": "mismatch"}, 1), ({}, 0)):
        project.misbehave(faults)
        assert project.gpu(only(R8), "--gpu-resume", "--gpu-bisect").code == code


def test_a_run_with_another_label_is_not_resumed(project):
    assert project.gpu(CASES, "--gpu-label=build 1").results.run.label == "build 1"
    later = project.gpu(CASES, "--gpu-label=build 2", "--gpu-resume")
    assert later.code == 4
    assert "--gpu-label was build 1, and is build 2" in later.output


@pytest.mark.parametrize("held_by", ["--gpu-route=egl-image,vk-gl", "--gpu-baseline=base.txt"])
def test_lf_does_not_forget_a_route_that_does_not_load(tmp_path, held_by):
    both = (SOUND, "--gpu-case=vk-g?/r8/2d/gl.upload-to-vk.copy")
    no_vulkan = {"VK_ICD_FILENAMES": tmp_path / "none.json"}
    assert run_gpu(tmp_path, *both, "--gpu-save-baseline=base.txt").code == 0
    for retry in ((), ("--lf",)):
        run = run_gpu(tmp_path, *both, held_by, *retry, env=no_vulkan)
        assert run.code == 1
        assert "vk-gl must be tested, but is unavailable" in run.output


def test_lf_runs_only_the_failures_but_misses_no_route(project):
    both = (only(R8, RG8), SOUND)
    project.misbehave({"r8/*": "mismatch"})
    assert project.gpu(*both).code == 1
    project.misbehave({})
    mended = project.gpu(*both, "--lf")
    assert (mended.code, [*mended.cases]) == (0, [R8])

    project.write("base.txt", f"{SOUND.partition('=')[2]},Crash\n{R8},Pass")
    strict = ("--gpu-baseline=base.txt", "--gpu-strict")
    assert project.gpu(only(R8), SOUND, *strict).code == 1
    project.misbehave({"open": "unavailable"})
    assert "fake must be tested" in project.gpu(only(R8), SOUND, *strict, "--lf").output


@pytest.mark.parametrize(
    ("faults", "options"), [({}, ["-x"]), ({"close": "crash"}, [])], ids=["cut-off", "unsound"]
)
def test_lf_after_a_run_that_was_not_whole_runs_everything(project, faults, options):
    project.misbehave({"r8/*": "mismatch", **faults})
    assert project.gpu(CASES, *options).code == 1
    project.misbehave({"rgba8/*": "mismatch"})
    retry = project.gpu(CASES, "--lf")
    assert (retry.code, retry.statuses[RGBA8]) == (1, "mismatch")


def test_lf_does_not_shrink_a_shard(project):
    project.misbehave({"r8/*": "mismatch"})
    first = project.gpu(*SMOKE, "--gpu-shard=2/2").statuses
    assert "mismatch" in first.values()
    assert project.gpu(*SMOKE, "--gpu-shard=2/2", "--lf").statuses == first
    assert project.gpu(*SMOKE, "--gpu-shard=2/2", "--stepwise").code == 4


@pytest.mark.parametrize("workers", [(), ("-n2",)], ids=["serial", "two-workers"])
@pytest.mark.parametrize("fault", ["crash", "mismatch"])
def test_a_failure_that_a_plugin_retries_is_a_flake_and_fails(project, fault, workers):
    project.misbehave({"r8/*": f"{fault}-once"})
    run = run_gpu(project.folder, CASES, "--reruns=1", *workers)
    flake = run.cases[R8]
    assert (run.code, run.results.passed) == (1, False)
    assert (flake.status, flake.gate, flake.rerun) == (fault, "flake", "pass")


def test_a_failed_gate_keeps_its_own_baseline_unless_told_otherwise(project):
    assert project.gpu(CASES, "--gpu-save-baseline=b").code == 0
    before, both = project.read("b"), ("--gpu-baseline=b", "--gpu-save-baseline=./b")
    project.misbehave({"r8/*": "mismatch"})
    for _ in range(2):
        red = project.gpu(CASES, *both)
        assert (red.code, project.read("b")) == (1, before)
        assert "--gpu-accept" in red.output
    assert project.gpu(CASES, *both, "--gpu-accept").code == 1
    assert project.gpu(CASES, *both).code == 0

    project.misbehave({})
    assert (project.gpu(CASES, *both).code, project.read("b")) == (0, before)


@pytest.mark.parametrize("mistake", ["--gpu-baseline=missing.txt", "--gpu-format=nonsense"])
def test_the_last_runs_file_does_not_pass_for_a_run_that_never_started(project, mistake):
    path, old = project.folder / RESULTS, project.folder / "old.jsonl"
    project.gpu(CASES)
    old.write_text(path.read_text())
    assert project.gpu(CASES, mistake).code == 4
    assert path.read_text() == old.read_text()
    compared = gpuinterop(project.folder, "compare", old, path)
    assert (compared.code, "is left over" in compared.out) == (1, True)
    assert gpuinterop(project.folder, "baseline", path, f"--file={old}.txt").code == 4

    assert project.gpu(CASES).code == 0
    assert gpuinterop(project.folder, "compare", old, path).code == 0


def test_a_retry_does_not_resume_the_run_before_the_one_that_it_retries(project):
    project.gpu(CASES)
    assert project.gpu(CASES, "--gpu-resume", "--gpu-baseline=missing.txt").code == 4
    assert project.gpu(CASES, "--gpu-resume").code == 0

    assert project.gpu(CASES, "--gpu-baseline=missing.txt").code == 4
    for _ in range(2):
        retry = project.gpu(CASES, "--gpu-resume")
        assert (retry.code, "a later run began anew" in retry.output) == (4, True)
    (project.folder / f"{RESULTS}.running").unlink()
    assert project.gpu(CASES, "--gpu-resume").code == 0


@pytest.fixture
def hanging(project):
    """Starts a run, and returns its process once the driver hangs in its last case."""
    started = []

    def start(*options):
        project.misbehave({"rgba8/*": "hang-once"})
        words = ("--gpu", f"--gpu-results={RESULTS}", "--gpu-resume", CASES, *options)
        started.append(start_pytest(project.folder, *words))
        wait_until((project.folder / "hanging").exists)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.mark.parametrize("workers", [(), ("-n1",)], ids=["serial", "a-worker"])
def test_sigterm_leaves_reports_and_blames_no_case(project, hanging, workers):
    process = hanging("--gpu-html=report.html", "--junitxml=junit.xml", *workers)
    wait_until(lambda: RG8 in project.read(RESULTS))
    process.send_signal(signal.SIGTERM)
    output, _ = process.communicate()
    cancelled = Run(project.folder, process.returncode, output)
    assert (cancelled.code, cancelled.results.complete) == (2, False)
    assert cancelled.statuses == {R8: "pass", RG8: "pass"}
    assert "Incomplete" in project.read("report.html")
    assert R8 in project.read("junit.xml")
    wait_until(lambda: not any(map(is_running, project.read("hanging").split())))

    resumed = run_gpu(project.folder, CASES, "--gpu-resume")
    assert (resumed.code, resumed.statuses[RGBA8]) == (0, "pass")


def test_a_second_run_on_one_results_file_is_refused(project, hanging):
    process = hanging()
    before = project.read(RESULTS), project.read(f"{RESULTS}.running")
    second = project.gpu(only(R8))
    assert (second.code, "Another run is writing" in second.output) == (4, True)
    assert (project.read(RESULTS), project.read(f"{RESULTS}.running")) == before

    process.kill()
    process.wait()
    assert project.gpu(only(R8)).code == 0
    assert not list(project.folder.glob(f"{RESULTS}.*"))
