"""A week in a lab of three machines, each of which gates a new build of the driver every night."""

import json
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

from tests.cli.running import gpuinterop
from tests.lab.installing import id_of_build, install
from tests.session.ids import R8, RG8, RGBA8, only

MACHINES = ("rig-a", "rig-b", "rig-c")
NIGHTS = range(1, 8)
BAD_MACHINE, FAILED_INSTALLATION, RESET = "rig-b", (3, "rig-c"), (5, "rig-a")
CASES = only(R8, RG8, RGBA8)


def play_the_week(project, monkeypatch):
    monkeypatch.setenv("FAKE_GPU", "1")
    assert project.gpu(CASES, "--gpu-save-baseline=base.txt").code == 0
    runs, clock = {}, datetime(2027, 3, 1, tzinfo=timezone.utc)
    for night, machine in ((night, machine) for night in NIGHTS for machine in MACHINES):
        started = clock + timedelta(days=night - 1, minutes=MACHINES.index(machine))
        today = SimpleNamespace(now=lambda zone, started=started: started)
        monkeypatch.setattr("pytest_gpuinterop.plan.plan.datetime", today)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(project.folder / machine))
        if (night, machine) != FAILED_INSTALLATION:
            install(project.folder / machine, night)
        faults = {"r8/2d": "mismatch"} if machine == BAD_MACHINE else {}
        project.misbehave(faults | ({"rg8/2d": "reset-once"} if (night, machine) == RESET else {}))
        project.write("kernel.log", "")
        runs[night, machine] = project.pytest(
            *("--gpu", CASES, "--gpu-baseline=base.txt", "--gpu-kernel-log=kernel.log"),
            *(f"--gpu-machine={machine}", f"--gpu-label=build {night}"),
            f"--gpu-expect-driver={id_of_build(night)}",
            f"--gpu-results=nightly/{machine}/{night}.jsonl",
        )
    return runs


def test_the_gate_and_history_tell_each_trouble_for_what_it_is(project, monkeypatch):
    runs = play_the_week(project, monkeypatch)

    red = {when for when, run in runs.items() if run.code}
    assert red == {FAILED_INSTALLATION, RESET, *((night, BAD_MACHINE) for night in NIGHTS)}
    assert {runs[when].code for when in red} == {1}
    assert "RUN FAILED: fake is not on the expected build" in runs[FAILED_INSTALLATION].output
    assert f"RUN FAILED: The GPU faulted or was reset while {RG8} ran" in runs[RESET].output
    assert "1 failed, 3 passed" in runs[RESET].last_line
    assert "fake-zeros: 1 new failure" in runs[1, BAD_MACHINE].output

    text = " ".join(gpuinterop(project.folder, "history", "nightly").out.split())
    assert "1 fault: 1 in the latest runs, 0 flaky" in text
    assert "zeros, always, on rig-b, 1 case ······· rig-a ███████ rig-b ··?···· rig-c" in text
    assert "2027-03-03 (build 3 on rig-c): fake is not on the expected build" in text
    assert "on rig-c did not change before 1 run (2027-03-03 (build 3 on rig-c))" in text
    assert "2027-03-05 (build 5 on rig-a): The GPU faulted or was reset" in text

    data = json.loads(gpuinterop(project.folder, "history", "nightly", "--output=json").out)
    [fault] = data["faults"]
    assert (fault["only_on"], fault["flaky"], fault["cases"]) == (["rig-b"], False, [R8])
    assert fault["machines"]["rig-b"] == {"failed": 7, "tried": 7}
    assert [run["file"] for run in data["runs"] if run["same_build"]] == ["rig-c/3.jsonl"]
    assert [run["file"] for run in data["runs"] if run["problems"]] == [
        "rig-c/3.jsonl",
        "rig-a/5.jsonl",
    ]
