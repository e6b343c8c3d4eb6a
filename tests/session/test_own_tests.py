"""The user's own tests in the results file, the gate and the reports."""

from xml.etree import ElementTree

import pytest

from tests.cli.running import gpuinterop
from tests.session.ids import R8, only
from tests.support import RESULTS, run_gpu

ALONE = "--gpu-no-suite"
GATED = (ALONE, "--gpu-baseline=base.txt")
A, B = "test_it.py::test_a", "test_it.py::test_b"
PREAMBLE = """
import os, numpy as np, pytest
from pytest_gpuinterop import assert_texels_equal, make_pattern
pytestmark = pytest.mark.gpu_interop
noise = make_pattern("rgba8", (9, 5))
"""
PASS, FLIP = "pass", "assert_texels_equal(noise[::-1], noise)"


def write_tests(project, more="", **bodies):
    functions = "".join(f"def test_{name}(): {body}\n" for name, body in bodies.items())
    project.write("test_it.py", PREAMBLE + functions + more)
    for stale in project.folder.glob("__pycache__/test_it*"):
        stale.unlink()


def saved(project, **bodies):
    write_tests(project, **bodies)
    run = project.gpu(ALONE, "--gpu-save-baseline=base.txt")
    assert run.code == 0, run.output
    return run


def command(project, *arguments):
    return gpuinterop(project.folder, *arguments)


def test_each_ending_has_its_status(project):
    more = """
@pytest.fixture
def broken(): raise OSError("no file")
@pytest.fixture
def messy():
    yield
    assert 0
def test_setup(broken): pass
def test_teardown(messy): pass
@pytest.mark.xfail
def test_xfail(): assert 0
@pytest.mark.xfail(strict=True)
def test_strict(): pass
"""
    write_tests(project, more, a=PASS, b=FLIP, c="assert 1 == 2", d="{}[0]", e="pytest.skip('no')")
    run = project.gpu(ALONE)
    found = {it.id[17:]: (it.status, it.cause, it.outcome) for it in run.results.cases}
    assert found == {
        "a": ("pass", None, "passed"),
        "b": ("mismatch", "rows-flipped", "failed"),
        "c": ("mismatch", "assertion", "failed"),
        "d": ("refused", "exception", "failed"),
        "e": ("unsupported", None, "skipped"),
        "setup": ("error", None, "error"),
        "teardown": ("error", None, "error"),
        "xfail": ("mismatch", "assertion", "xfailed"),
        "strict": ("error", None, "error"),
    }
    assert set(run.cases[B].pictures) == {"expected", "actual", "difference"}
    assert (run.code, run.results.complete, run.results.passed) == (1, True, False)


@pytest.mark.parametrize(
    "other",
    [
        "import pytest\n@pytest.mark.gpu_interop\ndef test_gpu(): assert 0",
        "def test_plain(): assert 0",
        "import nothing_of_that_name",
    ],
    ids=["own", "plain", "collection"],
)
def test_no_report_passes_a_run_in_which_anything_failed(project, other):
    project.write("test_other.py", other)
    run = project.gpu(only(R8), "--gpu-html=r.html", "--continue-on-collection-errors", ".")
    assert (run.code, run.statuses[R8], run.results.passed) == (1, "pass", False)
    assert "Passed" not in project.read("r.html")
    assert "GPU interop: Failed" in command(project, "report", RESULTS, "--output=markdown").out
    assert ",Fail" in command(project, "report", RESULTS, "--output=failures-csv").out
    assert command(project, "merge", RESULTS).code != 0


def test_an_output_file_adds_the_suite_and_says_how_to_leave_it_out(project):
    write_tests(project, a=PASS)
    both = project.gpu("--gpu-route=fake", "--collect-only", "test_it.py")
    assert "--gpu-results adds the generated suite. --gpu-no-suite" in both.output
    assert project.gpu(ALONE, "test_it.py").statuses == {A: "pass"}
    assert project.steps == []
    assert project.gpu(ALONE, only(R8)).code == 4


@pytest.mark.parametrize("body", [None, "pytest.skip()"])
def test_alone_they_must_test_something(project, body):
    project.write("test_plain.py", "def test_plain(): pass")
    write_tests(project, **({"a": body} if body else {}))
    run = project.gpu(ALONE)
    assert (run.code, run.results.passed, "Nothing was tested" in run.output) == (1, False, True)


@pytest.mark.parametrize(
    ("before", "after", "word", "code"),
    [
        (FLIP, FLIP, None, 0),
        (FLIP, PASS, "fixed", 0),
        (FLIP, "assert 0", "changed-failure", 1),
        (FLIP, "{}[0]", "changed-failure", 1),
        (PASS, FLIP, "new-failure", 1),
        (PASS, "pytest.skip()", "now-unsupported", 1),
        (PASS, "pytest.xfail()", "new-failure", 1),
    ],
)
def test_a_baseline_holds_them(project, before, after, word, code):
    saved(project, a=PASS, b=before)
    (project.folder / RESULTS).rename(project.folder / "old.jsonl")
    write_tests(project, a=PASS, b=after)
    run = project.gpu(*GATED)
    assert (run.cases[B].gate, run.code, run.results.passed) == (word, code, not code)
    assert project.gpu(*GATED, "--gpu-strict").code == bool(word)
    for old in ("old.jsonl", "base.txt"):
        compared = command(project, "compare", old, RESULTS)
        assert (word or "0 regressions") in compared.out


def test_a_comparison_fails_on_a_failing_test_that_the_old_run_lacks(project):
    write_tests(project, a=PASS)
    project.pytest("--gpu", ALONE, "--gpu-results=old.jsonl")
    write_tests(project, a=PASS, b=FLIP)
    project.gpu(ALONE)
    assert command(project, "compare", "old.jsonl", RESULTS).code == 1
    assert "a test of your own" in command(project, "repro", B).err


def test_a_baseline_holds_a_run_that_only_names_paths(project):
    saved(project, a=PASS, b=FLIP)
    project.write("pytest.ini", "[pytest]\ngpu_baseline = base.txt")
    assert "1 passed, 1 xfailed" in project.pytest("--gpu", "-x", "test_it.py").last_line


def test_a_pass_that_vanishes_fails_until_the_baseline_is_updated(project):
    saved(project, a=PASS, b=PASS)
    assert project.gpu(*GATED, A).code == project.gpu(*GATED, "-k", "test_a").code == 0
    write_tests(project, a=PASS)
    run = project.gpu(*GATED)
    assert (run.code, "no longer collects 1 GPU test" in run.output) == (1, True)
    assert command(project, "baseline", RESULTS, "--file=base.txt").code == 0
    assert B not in project.read("base.txt")
    assert project.gpu(*GATED).code == 0


def test_a_baseline_of_the_suite_alone_asks_for_no_line(project):
    assert project.gpu(only(R8), "--gpu-save-baseline=base.txt").code == 0
    for body, code in ((PASS, 0), (FLIP, 1)):
        write_tests(project, a=body)
        run = project.gpu(only(R8), "--gpu-baseline=base.txt", "--gpu-strict", "test_it.py")
        assert run.code == code, run.output


def test_any_id_survives_a_baseline_and_stays_text(project):
    ids = ["a,b # c", "=1+1", "<script>", "100%41", "A", "a", "é\n;\t'\"", "x::y/z", "k" * 5000]
    more = f"@pytest.mark.parametrize('x', {ids!r})\ndef test_odd(x): assert x == 'a'"
    first = saved(project, more=more)
    run = project.gpu(*GATED, "--gpu-strict", "--gpu-html=r.html")
    assert (run.code, "1 passed, 8 xfailed" in run.last_line) == (0, True), run.output
    assert run.statuses == first.statuses
    assert "[<script>]" not in project.read("r.html")
    rows = command(project, "report", RESULTS, "--output=results-csv").out.splitlines()
    assert [row.count(",") for row in rows if "test_odd" in row] == [2] * len(ids)


def test_flakes_and_skips_files_name_them_by_node_id(project):
    write_tests(project, a=PASS, b=FLIP)
    project.write("list.txt", f"FAILED {B}\n")
    assert project.gpu(ALONE, "--gpu-skips=list.txt").statuses == {A: "pass"}
    run = project.gpu(ALONE, "--gpu-flakes=list.txt")
    assert (run.code, run.cases[B].gate) == (0, "known-flake")
    project.write("list.txt", "test_b\n")  # With no "::", it is about the suite.
    assert project.gpu(ALONE, "--gpu-flakes=list.txt").code == 1


def test_a_retry_undoes_no_failure(project):
    once = "assert os.path.exists('ran') or open('ran', 'w').close()"
    write_tests(project, a=PASS, b=once)
    run = project.gpu(ALONE, "--reruns=1")
    assert (run.code, run.cases[B].status, run.cases[B].gate) == (1, "mismatch", "flake")


def test_shards_divide_them_and_merge(project):
    write_tests(project, a=PASS, b=FLIP, c=PASS)
    for shard in (1, 2):
        project.pytest("--gpu", ALONE, f"--gpu-shard={shard}/2", f"--gpu-results={shard}.jsonl")
    merged = command(project, "merge", "1.jsonl", "2.jsonl", "--file=all.jsonl")
    assert (merged.code, "1 test failed, 2 passed" in merged.err) == (1, True)


def test_history_follows_them(project):
    (project.folder / "nights").mkdir()
    for night, body in enumerate((PASS, FLIP)):
        write_tests(project, a=PASS, b=body)
        project.pytest("--gpu", ALONE, f"--gpu-results=nights/{night}.jsonl")
    told = command(project, "history", "nights").out
    assert "rows-flipped, 1 test" in told
    assert B in told


def test_resuming_blames_the_test_that_took_pytest_down(project):
    write_tests(project, a="open('ran', 'x').close()", b="os.abort()", c=PASS)
    assert run_gpu(project.folder, ALONE).code < 0
    run = run_gpu(project.folder, ALONE, "--gpu-resume")
    assert list(run.statuses.values()) == ["pass", "crash", "pass"]
    assert (run.code, "1 failed, 2 passed" in run.last_line) == (1, True)


def test_under_xdist_a_dead_worker_leaves_a_record(project):
    write_tests(project, a=PASS, b="os.abort()", c=FLIP)
    run = run_gpu(project.folder, ALONE, "-n1")
    assert sorted(run.statuses.values()) == ["crash", "mismatch", "pass"]
    assert (run.code, run.results.complete) == (1, True)


def test_their_drivers_are_recorded_and_held(project):
    project.write("test_it.py", "def test_a(interop_route): interop_route('fake')")
    options = (ALONE, "--junitxml=junit.xml")
    run = run_gpu(project.folder, *options, "--gpu-save-baseline=base.txt")
    assert run.cases[A].ran_on["fake"].drivers[0]["vendor"] == "Acme"
    drivers = ElementTree.parse(project.folder / "junit.xml").find(".//property[@name='drivers']")
    assert "Acme" in drivers.get("value")

    other = run_gpu(project.folder, *GATED, env={"FAKE_VENDOR": "Other"})
    assert (other.code, other.statuses[A], "Acme" in other.output) == (1, "pass", True)

    project.misbehave({"open": "unavailable"})
    lost = run_gpu(project.folder, *GATED)
    assert (lost.code, lost.cases[A].gate) == (1, "now-unsupported")
