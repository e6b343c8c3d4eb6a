import json
from dataclasses import replace

import pytest

from pytest_gpuinterop.gate.baseline_update import save_baseline
from pytest_gpuinterop.gate.rules import Gate
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, C, case, judged, many, route, unavailable

STATUSES = {A: "pass", B: "refused", C: "pass"}
OLD = judged(STATUSES)


@pytest.mark.parametrize("output", ["terminal", "markdown", "html"])
@pytest.mark.parametrize(
    ("new", "code", "text"),
    [
        (OLD, 0, "0 regressions"),
        (judged(STATUSES | {A: "crash"}), 1, "new-failure"),
        (judged(STATUSES | {A: "unsupported"}), 1, "now-unsupported"),
        (judged(STATUSES | {B: "mismatch"}), 1, "changed-failure"),
        (judged(STATUSES | {B: "error"}), 1, "1 regression"),
        (judged(STATUSES | {B: "pass"}), 0, "1 fixed"),
        (judged(STATUSES | {f"{A}/large": "crash"}), 1, "new-failure"),
        (judged(STATUSES | {f"{A}/large": "crash"}, Gate(saving=True)), 0, "added-failure"),
        (judged({B: "refused", C: "pass"}), 1, "not-run"),
        (judged({A: "pass", B: "refused"}), 1, "cl-gl must be tested, but none of its cases ran"),
        (judged(STATUSES, routes={"vk-gl": route("Other", "2.0")}), 0, "X1, 2.0 (Other)"),
        (judged(STATUSES, routes={"vk-gl": route(software=["opengl"])}), 1, "fell back"),
        (judged(STATUSES, routes={"vk-gl": route(emulated=True)}), 1, "now emulated"),
        (replace(OLD, end=None), 1, "cut off"),
        (judged(STATUSES, shard=[1, 2]), 1, "is only a shard"),
        (judged(STATUSES, Gate(named=["cuda-gl"])), 1, "failed its own run: cuda-gl"),
    ],
)
def test_what_is_a_regression(tmp_path, output, new, code, text):
    ran = gpuinterop(tmp_path, "compare", OLD, new, f"--output={output}")
    assert ran.code == code
    assert text in ran.out


def test_a_cut_off_old_file_fails_too(tmp_path):
    assert gpuinterop(tmp_path, "compare", replace(OLD, end=None), OLD).code == 1


def test_a_failure_is_told_though_the_page_goes_to_a_file(tmp_path):
    option = f"--file={tmp_path / 'page.html'}"
    assert gpuinterop(tmp_path, "compare", OLD, OLD, option).err == ""
    ran = gpuinterop(tmp_path, "compare", OLD, judged(STATUSES | {A: "crash"}), option)
    assert (ran.code, ran.err) == (1, f"The comparison failed: see {tmp_path / 'page.html'}.\n")


def test_runs_that_tested_nothing_do_not_pass(tmp_path):
    nothing = judged({A: "unsupported"})
    ran = gpuinterop(tmp_path, "compare", nothing, nothing)
    assert (ran.code, "Nothing was tested" in ran.out) == (1, True)


def test_every_new_file_is_held_to_the_old_one(tmp_path):
    ran = gpuinterop(tmp_path, "compare", OLD, judged(STATUSES | {A: "crash"}), OLD)
    assert (ran.code, ran.out.count("Failed:"), ran.out.count("Passed:")) == (1, 1, 1)


def test_a_lost_route_is_one_message(tmp_path):
    new = judged(many(99, "unsupported"), routes={"vk-gl": unavailable()})
    ran = gpuinterop(tmp_path, "compare", judged(many(99, "pass")), new)
    assert (ran.code, ran.out.count("GL_EXT_memory_object")) == (1, 1)
    assert "vk-gl/" not in ran.out


@pytest.mark.parametrize(
    ("output", "forbidden"),
    [("terminal", "\x1b"), ("html", "<img"), ("markdown", " [b]("), ("json", "\x1b")],
)
def test_a_drivers_text_stays_text(tmp_path, output, forbidden):
    failure = case(A, "mismatch", diagnosis=HOSTILE, cause=HOSTILE)
    new = judged(STATUSES | {A: failure}, routes={"vk-gl": route(HOSTILE)})
    ran = gpuinterop(tmp_path, "compare", OLD, new, f"--output={output}")
    assert "onerror" in ran.out
    assert forbidden not in ran.out


def saved(path, results):
    save_baseline(path, results)
    return path


@pytest.mark.parametrize("baselines", ["old", "new", "old new"])
@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("unsupported", 1), ("crash", 1)])
def test_either_side_may_be_a_baseline(tmp_path, baselines, status, code):
    new = judged(STATUSES | {A: status}, routes={"vk-gl": route(version="2.0")})
    sides = [
        saved(tmp_path / name, results) if name in baselines else results
        for name, results in (("old", OLD), ("new", new))
    ]
    ran = gpuinterop(tmp_path, "compare", *sides)
    assert ran.code == code
    assert all(text in ran.out for text in ("was opengl: 1.0 on X1", "now opengl: 2.0 on X1"))


def test_many_changes_are_told_as_a_few_events(tmp_path):
    flipped = {each: case(each, "mismatch", cause="rows-flipped") for each in many(200, "")}
    old = judged(many(200, "pass") | many(100, "crash", "cl-gl"), label="build 1")
    new = judged(flipped | many(100, "pass", "cl-gl"), label="build 2")
    assert len(gpuinterop(tmp_path, "compare", old, new).out.splitlines()) < 15

    ran = gpuinterop(tmp_path, "compare", old, new, "--output=json")
    data = json.loads(ran.out)
    [each] = data["comparisons"]
    assert (ran.code, data["passed"], each["new"]["label"]) == (1, False, "build 2")
    events = [(it["change"], it["route"], len(it["cases"])) for it in each["events"]]
    assert events == [("new-failure", "vk-gl", 200), ("fixed", "cl-gl", 100)]


@pytest.mark.parametrize(("status", "events"), [("pass", 2), ("unsupported", 1)])
def test_fixes_are_told_apart_by_their_causes_and_withdrawals_are_not(tmp_path, status, events):
    rest = STATUSES | many(1, "pass")
    old, new = judged(rest | {A: "crash"}), judged(rest | {A: status, B: status})
    assert gpuinterop(tmp_path, "compare", old, new).out.count(" such as ") == events


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [("", 4, "is empty"), (f"{B},Fail\n", 1, "lists only failures")],
)
def test_a_file_that_shows_no_pass_does_not_pass(tmp_path, text, code, message):
    (tmp_path / "new.txt").write_text(text)
    ran = gpuinterop(tmp_path, "compare", OLD, tmp_path / "new.txt")
    assert (ran.code, message in ran.out + ran.err) == (code, True)


@pytest.mark.parametrize(("label", "code"), [("build 2", 0), ("build 1", 4), ("", 4)])
def test_a_label_tells_this_builds_file_from_a_leftover(tmp_path, label, code):
    new = judged(STATUSES, label=label)
    assert gpuinterop(tmp_path, "compare", OLD, new, "--label=build 2").code == code
