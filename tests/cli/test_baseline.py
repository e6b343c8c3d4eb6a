"""`gpuinterop baseline`: from a red run to a reviewed file, a cause at a time."""

import re
from dataclasses import replace

import pytest

from pytest_gpuinterop.gate.baseline import load_baseline
from pytest_gpuinterop.gate.rules import Gate, explain
from pytest_gpuinterop.reports.html import html_report
from pytest_gpuinterop.reports.run import markdown_report
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, C, case, judged, route, unavailable

BUG = "https://bugs.example.invalid/7#note_1"
D = "vk-gl/rg8/3d/gl.upload-to-vk.copy"
BEFORE = {A: "pass", B: "pass", C: "pass", D: "refused"}
AFTER = {A: case(A, "mismatch", cause="rows-flipped"), B: "crash", C: "pass", D: "pass"}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "baseline.txt"
    ran = gpuinterop(tmp_path, "baseline", judged(BEFORE), f"--file={path}")
    assert (ran.code, "REGRESSION" in ran.out) == (0, False)
    return path


def upgraded(path, statuses=AFTER, **options):
    return judged(statuses, Gate.load([path], **options), {"vk-gl": route(version="2.0")})


def accept(path, results, *options):
    return gpuinterop(path.parent, "baseline", results, f"--file={path}", *options)


def test_a_written_baseline_accepts_its_run(path):
    assert judged(BEFORE, Gate.load([path], strict=True)).passed


def test_one_cause_is_accepted_and_the_gate_stays_red_for_the_rest(path):
    before = path.read_text().splitlines()
    ran = accept(path, upgraded(path), "--cause=rows-flipped", f"--note={BUG}")
    assert (ran.code, "Still to review: 2." in ran.out) == (0, True)
    added = [line for line in path.read_text().splitlines() if line not in before]
    assert added == [f"{A},Fail,mismatch,rows-flipped # {BUG}"]
    assert [each.id for each in upgraded(path).cases if each.fails_run] == [B]

    accept(path, upgraded(path), "--change=new-failure")
    assert "opengl: 2.0" not in path.read_text()
    accept(path, upgraded(path), "--change=fixed")
    assert "vk-gl opengl: 2.0" in path.read_text()
    assert upgraded(path, strict=True).passed


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ([], {A, B, D}),
        (["--route=vk-*", "--format=r8,rg8"], {B, D}),
        (["--target=3d"], {D}),
        ([f"--case={B}"], {B}),
        (["--dry-run"], set()),
    ],
)
def test_selections(path, options, changed):
    assert accept(path, upgraded(path), *options).code == 0
    now = load_baseline([path]).expected
    assert {each for each, status in BEFORE.items() if now(each) != status} == changed


def test_a_note_shows_with_its_failure_and_is_flagged_when_that_is_fixed(path):
    accept(path, upgraded(path), "--note=bug 7")
    known = upgraded(path)
    assert explain(known.cases[0]) == "a known failure (note: bug 7)"
    assert all("bug 7" in report(known) for report in (markdown_report, html_report))

    fixed = upgraded(path, AFTER | {A: "pass"})
    flag = 'Fixed: 1 of the cases with the note "bug 7" pass now, and 1 still fail.'
    assert flag in fixed.notes
    accept(path, fixed)
    assert [load_baseline([path]).cases[each].note for each in (A, B)] == ["was: bug 7", "bug 7"]


def test_a_changed_cause_is_reported_and_fails_only_a_strict_gate(path):
    accept(path, upgraded(path))
    other = AFTER | {A: case(A, "mismatch", cause="shifted")}
    run = upgraded(path, other)
    assert (run.passed, run.cases[0].gate) == (True, "changed-cause")
    assert "rows-flipped" in explain(run.cases[0])
    assert not upgraded(path, other, strict=True).passed
    told = gpuinterop(path.parent, "compare", path, run).out
    assert "changed-cause: vk-gl, mismatch (rows-flipped) -> mismatch (shifted)" in told


@pytest.mark.parametrize("note", [HOSTILE, f'x\n{C},Crash,crash\n"a",=1', "# gpuinterop-end"])
def test_a_note_stays_a_note(path, note):
    lines = len(path.read_text().splitlines())
    assert accept(path, upgraded(path), f"--note={note}").code == 0
    assert len(path.read_text().splitlines()) == lines
    assert upgraded(path, strict=True).passed
    assert "\x1b" not in path.read_text()


def test_a_fails_file_stays_one(path):
    path.write_text(f"# bug 3\n{D},Fail\n")
    accept(path, judged(AFTER))
    assert path.read_text().splitlines() == [
        "# bug 3",
        f"{B},Crash,crash",
        f"{A},Fail,mismatch,rows-flipped",
    ]


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        (replace(judged(AFTER), end=None), [], "is cut off"),
        (judged(AFTER, shard=[1, 2]), [], "is only a shard"),
        (judged(AFTER, Gate(named=["cuda-gl"]), {"cuda-gl": unavailable()}), [], "as a whole"),
        (judged({A: "unsupported"}), [], "Nothing was tested"),
        (judged(AFTER, label="build 1"), ["--label=build 2"], "is not from the run"),
        (judged(AFTER), ["--label="], "--label is empty"),
        (judged(AFTER), ["--cause=rows-fliped"], "nothing matches"),
        (judged(AFTER), ["--format=r8", "--target=3d"], "No case matches all"),
        (judged(AFTER), ["--change=fixed", "--note=bug"], "no failure to put it on"),
        (judged(AFTER), ["--note=" + "x" * 501], "1 to 500"),
    ],
)
def test_what_is_refused_leaves_the_file_as_it_was(path, results, options, message):
    before = path.read_text()
    ran = accept(path, results, *options)
    assert (ran.code, message in ran.err, path.read_text()) == (4, True, before)


def test_a_fault_is_accepted_whole_by_the_name_that_reports_give_it(tmp_path):
    causes = {"upload": "zeros", "draw": "zeros", "blit": "lost-write"}
    ids = {f"vk-gl/r8/3d/gl.{name}-to-vk.copy": cause for name, cause in causes.items()}
    path, before = tmp_path / "baseline.txt", dict.fromkeys([*ids, A, C], "pass")
    accept(path, judged(before))
    failing = {it: case(it, "mismatch", cause=cause, blame="sharing") for it, cause in ids.items()}
    results = upgraded(path, before | failing | {C: "crash"})
    [name] = re.findall(r"(\S+): 3 new failures", markdown_report(results))
    assert accept(path, results, f"--fault={name}", f"--note={BUG}").code == 0
    assert {it for it, held in load_baseline([path]).cases.items() if held.note} == set(ids)
    assert "The run has" in accept(path, results, "--fault=vk-gl-zero").err
