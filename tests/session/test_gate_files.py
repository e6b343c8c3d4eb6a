"""Mistakes in a gate's files, and a gate that the ini file sets up."""

import pytest

from tests.session.ids import R8, RG8, RGBA8, RGBA16F, SMOKE, only
from tests.support import run_pytest

CASES = only(R8, RG8, RGBA8, RGBA16F)
BUG = (
    *("--gpu-emulate", "--gpu-fault=cl-swap-red-blue"),
    "--gpu-case=cl-gl/rgba16/2d/gl.upload-to-cl.*",
)
INI = "[pytest]\ngpu_baseline = base.txt\ngpu_route = fake\ngpu_level = smoke\n"


@pytest.mark.parametrize("flag", ["--gpu-flakes", "--gpu-skips"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("||||||| 39e5b9f", "would match every case"),
        ("cl-gl/r8*", "would also match"),
        ("cl-gl/r8/|", "would match every case"),
        ("<<<<<<< HEAD", "conflict"),
    ],
)
def test_a_line_that_matches_more_than_it_seems_to_is_refused(project, flag, line, message):
    project.write("list.txt", f"# Seen in March.\n{line}\n")
    run = project.gpu(*BUG, f"{flag}=list.txt")
    assert run.code == 4
    assert f"list.txt:2: {line!r}" in run.output
    assert message in run.output


def test_the_expression_that_the_glob_meant_excuses_nothing_else(project):
    project.write("flakes.txt", "cl-gl/r8.*\n")
    assert project.gpu(*BUG, "--gpu-flakes=flakes.txt").code == 1


def test_a_run_says_what_each_line_matched(project):
    project.write("flakes.txt", "/rg(ba)?8/\nfake/teardown\n/rgb9_e5/\n")
    project.write("skips.txt", f"/r8/\n{RG8}")
    run = project.gpu(CASES, "--gpu-flakes=flakes.txt", "--gpu-skips=skips.txt")
    assert run.code == 0
    assert {
        "flakes.txt:1: /rg(ba)?8/ matches 2 of the selected cases.",
        "flakes.txt:2: fake/teardown matches fake/teardown.",
        "flakes.txt: no selected case matches 1 line (3: /rgb9_e5/).",
        "skips.txt:1: /r8/ matches 1 of the selected cases.",
    } <= set(run.results.notes)
    assert "no selected case matches" in run.output


def test_a_slow_expression_is_named_before_any_driver_loads(project, monkeypatch):
    monkeypatch.setattr("pytest_gpuinterop.gate.lists._SECONDS_AN_ID", 0)
    project.write("skips.txt", "(.|.)*[0-9]x$\n")
    run = project.gpu(CASES, "--gpu-skips=skips.txt")
    assert (run.code, project.steps) == (4, [])
    assert "skips.txt:1: '(.|.)*[0-9]x$' was still trying" in run.output


def test_a_baseline_that_lost_lines_does_not_pass_what_became_unsupported(project):
    project.gpu(CASES, "--gpu-save-baseline=base.txt")
    lines = project.read("base.txt").splitlines(keepends=True)
    project.misbehave({"rgba8/*": "decline"})

    def gated(kept, *options):
        project.write("base.txt", "".join(kept))
        return project.gpu(CASES, "--gpu-baseline=base.txt", *options)

    assert gated(lines).code == 1
    cut = gated(lines[:4])
    assert (cut.code, "base.txt is cut off" in cut.output) == (4, True)
    without_its_line = [line for line in lines if RGBA8 not in line]
    assert "Lines have been deleted" in gated(without_its_line).results.problems[0]
    assert "has no line for 4 cases" in " ".join(gated([]).results.notes)
    assert gated([], "--gpu-strict").code == 1


@pytest.fixture
def gated_project(project):
    project.write("pytest.ini", INI)
    project.write("own/test_own.py", "def test_gl(gl_context): assert gl_context")
    project.misbehave({"r8/*": "mismatch"})
    first = project.pytest("--gpu", "--gpu-save-baseline=base.txt")
    assert (first.code, "did not exist" in first.output) == (0, True)
    return project


def test_the_projects_folder_as_a_path_runs_its_gate(gated_project):
    gated_project.misbehave({"rgba8/*": "mismatch"})
    run = gated_project.pytest("--gpu", ".")
    assert (run.code, "8 new failures" in run.output) == (1, True)


@pytest.mark.parametrize("words", [["own"], ["own/test_own.py::test_gl"], [".", "-k", "test_gl"]])
def test_one_own_test_passes_and_says_that_the_gate_did_not_run(gated_project, words):
    run = run_pytest(gated_project.folder, "--gpu", *words)
    assert (run.code, "1 passed" in run.last_line) == (0, True)
    assert run.output.count("The GPU gate did not run") == run.output.count("partial: 1 of") == 1


def test_a_bisection_calls_a_known_failure_bad(gated_project):
    assert gated_project.pytest("--gpu", only(R8)).code == 0
    assert gated_project.pytest("--gpu", only(R8), "--gpu-bisect").code == 1
    assert gated_project.pytest("--gpu", only(R8, RGBA8), "--gpu-bisect").code == 1
    typed = ("--gpu", "--gpu-baseline=base.txt", "--gpu-bisect")
    assert gated_project.pytest(*typed, only(R8)).code == 1
    assert gated_project.pytest(*typed).code == 0
    gated_project.misbehave({})
    assert gated_project.pytest("--gpu", only(R8), "--gpu-bisect", "--gpu-strict").code == 0


def test_a_typed_baseline_that_is_missing_is_no_first_save(project):
    assert project.gpu(*SMOKE, "--gpu-baseline=b", "--gpu-save-baseline=b").code == 4


def test_a_note_and_the_label_show_in_every_report(project):
    project.write("base.txt", f"{R8},Fail,mismatch,zeros # bug 7\n{RG8},Pass")
    project.misbehave({"r8/*": "mismatch"})
    options = ("--gpu-baseline=base.txt", "--gpu-label=build 41", "-rx", "-vv")
    run = project.gpu(only(R8, RG8), *options, "--gpu-html=report.html", "--junitxml=junit.xml")
    assert run.code == 0
    assert any("XFAIL" in line and "note: bug 7" in line for line in run.output.splitlines())
    for text in (run.output, project.read("report.html"), project.read("junit.xml")):
        assert "build 41" in text
        assert "bug 7" in text

    project.misbehave({})
    fixed = project.gpu(only(R8, RG8), *options)
    assert 'Fixed: 1 of the cases with the note "bug 7"' in fixed.output


@pytest.mark.parametrize("line", ["my lists/a b.txt", '"my lists/a b.txt"', "one.txt two.txt"])
def test_a_path_in_the_ini_file_may_have_spaces(project, line):
    for name in ("my lists/a b.txt", "one.txt", "two.txt"):
        project.write(name, "" if name == "one.txt" else R8)
    project.write("pytest.ini", f"[pytest]\ngpu_skips = {line}")
    assert project.gpu(only(R8, RG8)).statuses == {RG8: "pass"}
