"""Faults that need an order of steps or a race, and how they are shown."""

import re
import shlex

import pytest

from pytest_gpuinterop.emulator.faults import FAULTS
from tests.faults.proof import TORN, run_emulated

ORDERED = [name for name, fault in FAULTS.items() if "sequence." in fault.cases]
RACES = [name for name, fault in FAULTS.items() if fault.effect == "no-wait"]


def replayed_case(text):
    return shlex.split(re.search(r"replay: (.*)", text)[1])[-1]


@pytest.mark.parametrize("name", ORDERED)
def test_a_fault_of_order_shrinks_to_a_few_steps_that_replay_it(name, tmp_path):
    fault = FAULTS[name]
    case_id = f"{fault.route}/{fault.cases.split()[0]}"
    run = run_emulated(tmp_path, fault.route, f"--gpu-case={case_id}", fault=fault)
    assert run.results.run.routes[fault.route].emulated
    steps = [line for line in run.cases[case_id].details if re.match(r" +\d+\. ", line)]
    assert 2 <= len(steps) <= 8, run.output
    assert all(step in run.output for step in steps)

    shortest = replayed_case(run.output)
    but_the_last = shortest.rpartition(".")[0]
    run = run_emulated(tmp_path, fault.route, f"--gpu-case={shortest},{but_the_last}", fault=fault)
    assert run.statuses == {shortest: fault.status, but_the_last: "pass"}


@pytest.mark.slow_setup("seeds")
@pytest.mark.parametrize("name", RACES)
def test_an_ignored_wait_is_caught_every_time(name, tmp_path):
    fault = FAULTS[name]
    chosen = f"--gpu-case={fault.route}/{fault.cases.split()[0]}"
    for seed in range(20):
        run = run_emulated(tmp_path, fault.route, chosen, f"--gpu-seed={seed}", fault=fault)
        causes = {case.cause for case in run.cases.values()}
        assert causes <= {"stale", "lost-write", *TORN}, run.output
        assert {case.blame for case in run.cases.values()} == {fault.blame}, run.output


def explored(folder, *options, fault=None):
    one_case = "--gpu-case=vk-gl/rgba8/2d/gl.upload-to-vk.copy"
    return run_emulated(folder, "vk-gl", one_case, *options, fault=fault and FAULTS[fault])


def test_exploring_finds_a_fault_that_no_selected_case_has(tmp_path):
    run = explored(tmp_path, "--gpu-explore=4", fault="vk-second-texture-cleared")
    assert run.code == 1
    assert set(run.statuses.values()) == {"pass"}
    assert "RUN FAILED: Exploring vk-gl (emulated) found a failure" in run.output
    assert re.search(r"^ +\d+\. OpenGL makes a new view of", run.output, re.MULTILINE)
    assert "new-view" in replayed_case(run.output)


def test_exploring_leaves_out_what_a_skips_file_names(tmp_path):
    (tmp_path / "skips.txt").write_text("^vk-gl/scenario/sequence.*new-view\n")
    options = ("--gpu-explore=2", "--gpu-skips=skips.txt")
    run = explored(tmp_path, *options, fault="vk-second-texture-cleared")
    assert run.code == 0, run.output
    assert re.search(
        r"Explored vk-gl \(emulated\): of ([1-9]\d*) new sequences, \1 passed", run.output
    )


def test_exploring_that_ran_nothing_is_not_green(tmp_path):
    (tmp_path / "skips.txt").write_text("^vk-gl/scenario/sequence\n")
    run = explored(tmp_path, "--gpu-explore=0.2", "--gpu-skips=skips.txt")
    assert run.code == 1
    assert "RUN FAILED: Explored vk-gl: of 0 new sequences" in run.output


@pytest.mark.parametrize("seconds", ["0", "soon", "nan"])
def test_exploring_needs_a_time(tmp_path, seconds):
    run = explored(tmp_path, f"--gpu-explore={seconds}")
    assert (run.code, "--gpu-explore needs a number of seconds" in run.output) == (4, True)
