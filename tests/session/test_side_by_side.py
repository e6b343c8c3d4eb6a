"""Software drivers get more of the processor at once. A GPU has one child at work."""

import os
from collections import Counter
from unittest.mock import ANY

import pytest

from pytest_gpuinterop.session import route_pool
from tests.session.ids import R8, RG8, RGBA8, RGBA16F, only

CASES = only(R8, RG8, RGBA8, RGBA16F)


@pytest.fixture
def dividing(project, monkeypatch):
    """Even a few cases of the fake route are worth two children."""
    monkeypatch.setattr(route_pool, "_WORTH_DIVIDING", 1)
    monkeypatch.setattr(route_pool, "BUILTIN_ROUTES", [ANY])
    monkeypatch.setattr(os, "cpu_count", lambda: 64)  # The machine's, around a container.
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    return project


def cases_by_child(project):
    return sorted(Counter(pid for pid, step in project.steps if "/" in step).values())


@pytest.mark.parametrize("on_a_gpu", [False, True])
def test_a_later_route_starts_at_once_unless_it_is_on_a_gpu(project, monkeypatch, on_a_gpu):
    if on_a_gpu:
        monkeypatch.setenv("FAKE_GPU", "1")
    project.misbehave({"r8/*": "dawdle"})
    assert project.gpu(only(R8, RG8, RGBA8.replace("fake", "twice"))).code == 0
    last = [step for _, step in project.steps if "/" in step][-1]
    assert last == ("rgba8/2d" if on_a_gpu else "rg8/2d")


def test_two_children_run_each_case_once_and_both_close(dividing):
    run = dividing.gpu(CASES)
    assert (run.code, [*run.cases]) == (0, [R8, RG8, RGBA8, RGBA16F])
    assert cases_by_child(dividing) == [2, 2]
    assert len({pid for pid, step in dividing.steps if step == "close"}) == 2


@pytest.mark.parametrize("why", ["a GPU", "one core", "an added route", "resuming"])
def test_one_child_runs_everything_for(dividing, monkeypatch, why):
    if why == "a GPU":
        monkeypatch.setenv("FAKE_GPU", "1")
    if why == "one core":
        monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0})
    if why == "an added route":
        monkeypatch.setattr(route_pool, "BUILTIN_ROUTES", [])
    assert dividing.gpu(CASES, *(["--gpu-resume"] if why == "resuming" else [])).code == 0
    assert cases_by_child(dividing) == [4]


@pytest.mark.parametrize("crashing", [R8, RG8])
def test_a_crash_in_either_child_counts_though_it_does_not_repeat(dividing, crashing):
    dividing.misbehave({f"{crashing.split('/')[1]}/*": "crash-once"})
    run = dividing.gpu(CASES)
    assert run.code == 1
    assert run.statuses == dict.fromkeys([R8, RG8, RGBA8, RGBA16F], "pass") | {crashing: "crash"}


def test_a_driver_that_serves_one_process_at_a_time_still_runs_everything(dividing):
    dividing.misbehave({"open": "lock"})
    run = dividing.gpu(CASES)
    assert (run.code, [*run.statuses.values()]) == (0, ["pass"] * 4)
