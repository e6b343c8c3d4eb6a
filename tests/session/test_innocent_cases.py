"""A death is not pinned on a case that only met it, and a hang is not paid for many times."""

import re
import shlex

from tests.session.ids import R8, RG8, RGBA8, RGBA16F, RGBA32UI, SMOKE, only
from tests.session.test_dying_drivers import hurry

POISONED = {"rg8/*": "poison", "rgba16f/*": "crash-if-poisoned"}
FIVE = only(R8, RG8, RGBA8, RGBA16F, RGBA32UI)


def test_a_crash_that_needs_an_earlier_case_fails_the_run_and_names_that_case(project):
    project.misbehave(POISONED)
    run = project.gpu(FIVE, "--gpu-save-baseline=base.txt")

    assert (run.code, set(run.statuses.values())) == (1, {"pass"})
    assert "SIGSEGV" in run.cases[RGBA16F].death_after_others
    assert run.cases[RGBA16F].led_by == [RG8]
    assert not (project.folder / "base.txt").exists()

    [problem] = run.results.problems
    again = project.gpu(*shlex.split(re.search("`(.*)`", problem)[1])[1:])
    assert (again.code, [*again.statuses]) == (1, [RG8, RGBA16F])


def test_such_crashes_can_be_allowed_and_then_no_baseline_blames_the_case(project):
    project.misbehave(POISONED)
    project.write("flakes.txt", "fake/crash-after-others\n")
    run = project.gpu(FIVE, "--gpu-flakes=flakes.txt", "--gpu-save-baseline=base.txt")
    assert (run.code, "after earlier cases" in run.output) == (0, True)
    assert f"{RGBA16F},Pass" in project.read("base.txt")


def test_a_baseline_that_blames_the_case_still_allows_the_crash(project):
    project.misbehave(POISONED)
    project.write("base.txt", f"{R8},Pass\n{RGBA16F},Crash\n")
    assert project.gpu(FIVE, "--gpu-baseline=base.txt").code == 0


def test_a_crash_that_does_not_repeat_is_called_intermittent(project):
    project.misbehave({"r8/*": "crash-once", "rgba8/*": "crash-once"})
    run = project.gpu(only(R8, RG8, RGBA8))
    assert (run.code, run.statuses) == (1, {R8: "crash", RG8: "pass", RGBA8: "pass"})
    assert "intermittent" in run.cases[R8].diagnosis
    assert "intermittent" in run.results.problems[0]
    assert f"it had died after {RG8}" in run.cases[RGBA8].details


def test_a_crash_over_the_first_object_is_not_lost(project):
    project.misbehave({"probe": "crash-once"})
    run = project.gpu(only(R8))
    assert (run.code, run.statuses) == (1, {R8: "pass"})
    assert "SIGSEGV" in run.results.problems[0]


def test_a_format_that_hangs_costs_few_whole_time_limits_and_each_case_runs(project):
    project.misbehave({"rg8/*": "hang"})
    project.write("flakes.txt", "nothing\n")  # With a gate, failures are run again.
    hurry(project, "fake/rg8/*")
    options = ("--gpu-target=2d", "--gpu-flakes=flakes.txt")
    run = project.gpu("--gpu-route=fake", "--gpu-format=r8,rg8,rgba32ui", *options)

    hung = [case for case in run.results.cases if case.status == "timeout"]
    assert hung == [case for case in run.results.cases if case.format == "rg8"]
    assert sum("limit was short" not in case.diagnosis for case in hung) <= 7 < len(hung)
    assert {case.rerun for case in hung} == {"timeout", None}
    assert sum(step == "rg8/2d" for _, step in project.steps) >= len(hung)
    assert (run.code, run.results.complete) == (1, True)


def test_a_case_runs_again_with_its_own_time_limit(project):
    project.misbehave({"r8/*": "dawdle"})
    project.write("flakes.txt", "nothing\n")
    hurry(project, R8)
    run = project.gpu(only(R8, RG8), "--gpu-flakes=flakes.txt")
    assert (run.cases[R8].status, run.cases[R8].rerun) == ("timeout", "timeout")


def test_a_hang_on_one_target_is_not_taken_for_the_formats(project):
    project.misbehave({"r8/2d": "hang"})
    hurry(project, "fake/r8/2d/*")
    run = project.gpu(*SMOKE, "--gpu-format=r8")
    assert {(case.target, case.status) for case in run.results.cases} == {
        ("2d", "timeout"),
        ("renderbuffer", "pass"),
    }
