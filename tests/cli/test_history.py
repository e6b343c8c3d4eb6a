"""`gpuinterop history`, on made-up nights."""

import re
from dataclasses import replace

import pytest

from pytest_gpuinterop.results.file import write_results
from pytest_gpuinterop.routes.gl.vk_gl import VKGLRoute
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.triage.history import Spell, find_faults, read_timeline
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, C, case, judged, many, nights, route


def faults_in(folder):
    return [(it.cause, it.spell, it.flaky, it.rate) for it in find_faults(read_timeline(folder))]


@pytest.mark.parametrize(
    ("story", "faults"),
    [
        ("....", []),
        ("----", []),
        ("..cc..", [("crash", Spell(1, 2, 3, 4), False, (2, 2))]),
        ("cc", [("crash", Spell(None, 0, 1, None), False, (2, 2))]),
        (".?c?c?.", [("crash", Spell(0, 2, 4, 6), False, (2, 2))]),
        (".cec", [("crash", Spell(0, 1, 3, None), False, (2, 2))]),
        ("-.--", [("now-unsupported", Spell(1, 2, 3, None), False, (2, 2))]),
        ("..c.", [("crash", Spell(1, 2, 2, 3), True, (1, 2))]),
        (".cc.c.cc..", [("crash", Spell(0, 1, 7, 8), True, (5, 9))]),
        (
            ".ccrr",
            [
                ("refused", Spell(2, 3, 4, None), False, (2, 2)),
                ("crash", Spell(0, 1, 2, 3), False, (2, 2)),
            ],
        ),
    ],
)
def test_where_a_fault_began_and_ended_and_how_often_it_flakes(tmp_path, story, faults):
    nights(tmp_path, {B: story})
    assert faults_in(tmp_path) == faults


def test_cases_that_fail_alike_are_one_fault_though_a_run_left_some_out(tmp_path):
    nights(tmp_path, dict.fromkeys(many(9, ""), ".cc.") | {B: ".?c."})
    [fault] = find_faults(read_timeline(tmp_path))
    assert (len(fault.ids), fault.spell) == (10, Spell(0, 1, 2, 3))


def test_a_fault_that_hid_as_unsupported_is_not_called_mended(tmp_path):
    nights(tmp_path, {B: "cc--cc."})
    text = gpuinterop(tmp_path, "history", tmp_path).out
    assert "ended, as unsupported: 2026-01-03" in text
    assert "ended: 2026-01-07" in text
    assert text.count("██··██·") == 2


def test_support_that_is_lost_in_one_night_is_one_fault(tmp_path):
    ids = [it.id for it in cases(VKGLRoute, "default") if not it.scenario]
    lost = {it for it in ids if "gl.draw" in it or "/cube/" in it}
    nights(tmp_path, {it: ".-" if it in lost else ".." for it in ids if it != A})
    [fault] = find_faults(read_timeline(tmp_path))
    assert (fault.cause, set(fault.ids)) == ("now-unsupported", lost)


def test_many_cases_in_one_night_are_no_flake(tmp_path):
    nights(tmp_path, dict.fromkeys(many(9, ""), ".c."))
    assert faults_in(tmp_path) == [("crash", Spell(0, 1, 1, 2), False, (1, 1))]


def test_a_case_that_passed_when_its_run_tried_again_is_flaky(tmp_path):
    write_results(tmp_path / "a.jsonl", judged({A: case(A, "crash", rerun="pass")}))
    assert faults_in(tmp_path) == [("crash", Spell(None, 0, 0, None), True, (1, 1))]


def test_machines_do_not_make_each_others_faults_look_flaky(tmp_path):
    nights(tmp_path / "one", {B: "cccc"})
    nights(tmp_path / "two", {B: "...."}, emulated=True)
    [fault] = find_faults(read_timeline(tmp_path))
    assert (fault.device, fault.flaky, fault.rate) == ("X1", False, (4, 4))


def test_the_account_names_the_runs_and_the_driver_that_came_with_the_fault(tmp_path):
    nights(tmp_path, {B: ".cc."}, emulated=True)
    ran = gpuinterop(tmp_path, "history", tmp_path)
    text = " ".join(ran.out.split())
    assert ran.code == 0
    assert "vk-gl on X1, emulated: crash, 1 case ·██·" in text
    assert (
        "began: 2026-01-02 (build 2), after 2026-01-01 (build 1). New there: OpenGL: X1, 2" in text
    )
    assert "ended: 2026-01-04 (build 4), after 2026-01-03 (build 3)" in text


def test_files_that_are_not_whole_runs_are_named(tmp_path):
    nights(tmp_path, {B: ".."})
    write_results(tmp_path / "cut.jsonl", replace(judged({C: "pass"}), end=None))
    (tmp_path / "other.json").write_text("[]")
    text = " ".join(gpuinterop(tmp_path, "history", tmp_path).out.split())
    assert "(cut.jsonl): It was cut off." in text
    assert f"Left out: {tmp_path / 'other.json'}" in text


@pytest.mark.parametrize(("name", "message"), [(".", "has no results file"), ("x", "not a folder")])
def test_a_folder_with_no_runs_is_refused(tmp_path, name, message):
    ran = gpuinterop(tmp_path, "history", tmp_path / name)
    assert (ran.code, message in ran.err) == (4, True)


@pytest.mark.parametrize(
    ("output", "forbidden"), [("terminal", "\x1b"), ("html", "<img"), ("markdown", " [b](")]
)
def test_a_drivers_text_stays_text(tmp_path, output, forbidden):
    hostile = {"vk-gl": route(HOSTILE)}
    hostile["vk-gl"].drivers[0]["device"] = HOSTILE
    results = judged({A: case(A, "mismatch", cause=HOSTILE)}, routes=hostile, label=HOSTILE)
    results.cases[0].note = HOSTILE
    write_results(tmp_path / "a.jsonl", results)
    ran = gpuinterop(tmp_path, "history", tmp_path, f"--output={output}")
    assert ("onerror" in ran.out, forbidden in ran.out) == (True, False)


def lab(folder, stories):
    """Each night, each machine in turn. A story has a mark for each night."""
    for machine, story in stories.items():
        for night, mark in enumerate(story, 1):
            statuses = {A: "pass", B: "crash" if mark == "c" else "pass"}
            started = f"2026-01-{night:02}T0{[*stories].index(machine)}:00:00Z"
            results = judged(statuses, started=started, machine=machine, label=f"build {night}")
            write_results(folder / f"{machine}-{night}.jsonl", results)
    return [(it.flaky, it.only_on, it.rate) for it in find_faults(read_timeline(folder))]


@pytest.mark.parametrize(
    ("stories", "faults"),
    [
        (("cccc", "....", "...."), [(False, ["m0"], (4, 4))]),
        (("..cc", "....", ".ccc"), [(False, ["m0", "m2"], (5, 5))]),
        ((".cccc", "...cc", "..ccc"), [(False, [], (9, 12))]),  # The new driver came by stages.
        ((".c..", ".c..", ".c.."), [(False, [], (3, 3))]),
        (("c.c.c", ".....", "....."), [(True, ["m0"], (3, 5))]),
        (("c.c..", ".c..c", "...c."), [(True, [], (5, 15))]),
        (("c", ".", "c", ".", "c", "."), [(True, [], (3, 6))]),  # A new host name each time.
    ],
)
def test_a_fault_of_some_machines_is_no_flake(tmp_path, stories, faults):
    assert lab(tmp_path, {f"m{n}": story for n, story in enumerate(stories)}) == faults


def test_the_pages_axis_has_the_runs_labels_and_each_machine_has_its_bars(tmp_path):
    lab(tmp_path, {"m0": "ccc", "m1": "..."})
    page = gpuinterop(tmp_path, "history", tmp_path, "--output=html").out
    assert re.findall(r"<span>(build \d)<br>", page) == ["build 1", "build 2", "build 3"]
    assert re.findall(r'(m\d)</span>\s*<svg.*\n<rect class="(\w+)"', page) == [
        ("m0", "failed"),
        ("m1", "clean"),
    ]
