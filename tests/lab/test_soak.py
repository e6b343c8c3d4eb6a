"""`--gpu-repeat`."""

import re
import shlex

import pytest

from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.runner import soak
from tests.session.ids import R8, RG8, RGBA8, only
from tests.support import run_gpu

# It spoils one pattern in four, and always the same ones.
BY_THE_PATTERN = """
from pytest_gpuinterop.suite import verdict

def picky(seed, name, derive=verdict.derive_seed):
    if name.startswith("fake/rg8") and seed % 4 == 3:
        raise EXCEPTIONS["mismatch"]
    return derive(seed, name)

verdict.derive_seed = picky
"""


def test_an_intermittent_failure_gets_its_rate_and_a_seed_that_shows_it(project):
    project.write("conftest.py", project.read("conftest.py") + BY_THE_PATTERN)
    project.misbehave({"rgba8/2d": "decline"})
    run = run_gpu(project.folder, only(R8, RG8, RGBA8), "--gpu-repeat=100")
    steady, varied, declined = (run.cases[it] for it in (R8, RG8, RGBA8))
    assert (run.code, steady.runs, steady.failures, declined.runs) == (1, 100, 0, 1)
    assert (varied.gate, varied.runs, varied.seed % 4) == ("flake", 100, 3)
    assert 0 < varied.failures < 60
    assert f"{RG8} failed in {varied.failures} of 100 runs ({varied.failures}%)" in run.output
    for command in re.findall(r"again: +pytest --gpu (.*)", run.output):
        assert run_gpu(project.folder, *shlex.split(command)).statuses == {RG8: "mismatch"}
    assert command


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(soak.time, "monotonic", lambda: now[0])
    return now


def playing(clock, *statuses):
    """Each run takes a second, and the last status repeats."""
    left = list(statuses)

    def run(seed):
        clock[0] += 1
        status = left.pop(0) if left[1:] else left[0]
        return CaseRecord.named(R8, status, sticky=status == "crash")

    return run


def test_a_time_is_divided_between_the_cases_and_what_one_leaves_goes_to_the_rest(clock):
    soaking = soak.Soak(2, 31, lambda case, status: False)
    soaking.cases_left = 3
    stories = ("unsupported", "pass", "pass")
    assert [soaking.repeat(playing(clock, it), 0).runs for it in stories] == [1, 15, 15]


def test_a_known_failure_does_not_hide_a_rare_crash_and_crashes_end_the_repeats(clock):
    soaking = soak.Soak(50, 0, lambda case, status: status == "mismatch")
    record = soaking.repeat(playing(clock, "mismatch", "crash", "mismatch"), 0)
    assert (record.status, record.failures, record.runs) == ("crash", 50, 50)
    assert soaking.repeat(playing(clock, "pass", "crash"), 0).runs == 4


@pytest.mark.parametrize(
    ("text", "code"), [("0.1s", 0), ("0", 4), ("0s", 4), ("1.5", 4), ("2d", 4)]
)
def test_it_takes_a_count_or_a_time(project, text, code):
    run = project.gpu(only(R8), f"--gpu-repeat={text}")
    assert run.code == code
    assert run.cases[R8].runs > 1 if code == 0 else "90s, 30m or 8h" in run.output
