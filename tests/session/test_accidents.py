"""Slips in a pipeline. None gives a green run that owed more, or loses a file."""

import pytest

from pytest_gpuinterop.version import VERSION
from tests.cli.running import gpuinterop
from tests.session.ids import R8, RG8, RGBA8, SMOKE, only
from tests.support import RESULTS, run_gpu, run_pytest

INI = """[pytest]
testpaths = tests
gpu_baseline = base.txt
gpu_case = fake/r*8/2d/gl.upload-to-gl2.download
"""
OWN = "import pytest\npytestmark = pytest.mark.gpu_interop\ndef test_a(): {}\ndef test_b(): pass\n"
A = "tests/test_own.py::test_a"
ALONE = "--gpu-no-suite"


@pytest.fixture
def gated(project):
    """A project whose ini file holds three cases and two own tests."""
    project.write("pytest.ini", INI)
    project.write("tests/test_own.py", OWN.format("pass"))
    assert "5 passed" in project.gpu("--gpu-save-baseline=base.txt").last_line
    return project


@pytest.mark.parametrize(
    ("addopts", "typed", "code"),
    [
        ('-m "not gpu_interop"', [], 1),
        ("-k 'not rg8'", [], 1),
        (f"--deselect={A}", [], 1),
        (f"--deselect=gpuinterop::{R8}", ["-k", "not rg8"], 1),
        ("--ignore=tests/test_own.py", [], 1),
        ("--collect-only", [], 4),
        ("-m 'not slow'", ["-k", "not rg8"], 0),
        ("", [f"--deselect={A}"], 0),
        ("", ["--ignore=tests/test_own.py"], 0),
    ],
)
def test_only_the_command_line_narrows_a_run(gated, addopts, typed, code):
    gated.write("pytest.ini", f"{INI}addopts = {addopts}")
    run = gated.gpu(*typed, "--junitxml=junit.xml")
    assert run.code == code, run.output
    if not code:
        assert all("partial: " in text for text in (run.output, gated.read("junit.xml")))


@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_collection_modifyitems(items): items.pop()",
        "def pytest_collection(): __import__('pytest').exit('enough', 0)",
        "def pytest_sessionstart(): __import__('pytest').exit('enough', 0)",
        "def pytest_sessionfinish(session): session.exitstatus = 0",
    ],
)
def test_no_hook_turns_a_run_green(gated, hook):
    gated.misbehave({"rgba8/*": "mismatch"})
    gated.write("hooks.py", hook)
    assert run_gpu(gated.folder, "-p", "hooks").code == 1


def test_the_failures_of_another_selection_do_not_narrow_it(project):
    project.gpu(only(R8, RG8), "-p", "no:cacheprovider", "--gpu-save-baseline=b")
    project.misbehave({"r8/*": "mismatch"})
    project.gpu(only(R8))
    project.misbehave({"rg8/*": "mismatch"})
    assert project.gpu(only(R8, RG8), "--gpu-baseline=b", "--lf").code == 1


def test_neither_a_path_nor_lf_in_addopts_narrows_it(gated):
    gated.misbehave({"r8/*": "mismatch"})
    gated.gpu()
    gated.write("pytest.ini", f"{INI}addopts = --lf tests")
    gated.misbehave({"rg8/*": "mismatch"})
    assert "1 failed, 4 passed" in gated.pytest("--gpu").last_line


@pytest.mark.parametrize(
    "ini", [INI, INI.replace("testpaths = tests\n", "")], ids=["paths", "none"]
)
def test_held_tests_run_from_any_folder(gated, ini):
    gated.write("pytest.ini", ini.replace("fake/", "egl-image/"))
    gated.write("tests/test_own.py", OWN.format("assert 0"))
    run = run_gpu(gated.write("build/.keep", "").parent)
    assert (run.code, run.statuses[A]) == (1, "mismatch")


def test_a_renamed_folder_loses_its_tests_lines_only_if_that_is_accepted(gated):
    (gated.folder / "tests").rename(gated.folder / "gpu_tests")
    run = gated.gpu(ALONE, "gpu_tests")
    assert (run.code, "no longer collects 2 GPU tests" in run.output) == (1, True)
    gated.gpu(ALONE, "gpu_tests", "--gpu-save-baseline=base.txt", "--gpu-accept")
    assert gated.gpu(ALONE, "gpu_tests").code == 0


@pytest.mark.parametrize("key", ["gpu-baseline", "gpu_baselines", "gpu_save_baseline"])
def test_a_misspelt_ini_key_stops_the_run(project, key):
    project.write("pytest.ini", f"[pytest]\n{key} = base.txt\ngpu_memory_of_ours = 1")
    run = project.gpu(only(R8))
    assert (run.code, f"unknown key {key}" in run.output) == (4, True)


def test_a_second_baseline_after_a_space_is_no_test(gated):
    gated.write("other.txt", gated.read("base.txt"))
    run = gated.gpu("--gpu-baseline", "base.txt", "other.txt")
    assert (run.code, "Write --gpu-baseline=other.txt" in run.output) == (4, True)


def test_a_held_line_is_run_at_whatever_level_it_has(project):
    full_only = f"{RG8}/1x1"
    gate = ("--gpu-case=fake/rg8/2d/gl.upload-to-gl2.download*", "--gpu-baseline=b")
    assert project.gpu(gate[0], "--gpu-save-baseline=b").code == 0
    assert project.gpu(only(full_only), "--gpu-save-baseline=b").code == 0
    run = project.gpu(*gate)
    assert (run.code, run.statuses[full_only], "partial" in run.output) == (0, "pass", False)
    assert gpuinterop(project.folder, "compare", "b", RESULTS).code == 0


def test_a_lower_level_that_is_asked_for_narrows_the_run(project):
    project.gpu(f"--gpu-case={R8}*", "--gpu-save-baseline=b")
    run = project.gpu(f"--gpu-case={R8}*", "--gpu-baseline=b", "--gpu-level=smoke")
    assert (run.code, [*run.cases], "partial: 1 of" in run.output) == (0, [R8], True)


def test_saving_over_a_baseline_hides_no_regression(project):
    save = (only(R8, RGBA8), "--gpu-save-baseline=b")
    project.gpu(*save)
    before = project.read("b")
    project.misbehave({"r8/*": "mismatch"})
    run = project.gpu(*save)
    assert (run.code, run.results.passed, project.read("b")) == (1, False, before)
    assert project.gpu(*save, "--gpu-accept").code == 0
    assert f"{R8},Fail" in project.read("b")


@pytest.mark.parametrize("release", [VERSION, "0.5.0"])
def test_no_baseline_excuses_what_exploring_finds(project, release):
    chosen = ("--gpu-emulate", "--gpu-case=cl-gl/rgba8/2d/gl.upload-to-cl.copy")
    run_gpu(project.folder, *chosen, "--gpu-save-baseline=b")
    project.write("b", project.read("b").replace(VERSION, release))
    fault = ("--gpu-fault=cl-second-handle-lost", "--gpu-explore=6")
    run = run_gpu(project.folder, *chosen, *fault, "--gpu-baseline=b")
    assert (run.code, "these steps are enough" in run.output) == (1, True)


def test_no_output_replaces_a_file_of_another_kind(project):
    outputs = {"results": "r", "html": "h", "save-baseline": "b", "trace": "t"}
    flags = [f"--gpu-{flag}={name}" for flag, name in outputs.items()]
    for _ in range(2):
        assert project.pytest("--gpu", only(R8), *flags).code == 0
    files = {name: project.read(name) for name in (*outputs.values(), "conftest.py")}
    for flag, own in outputs.items():
        for name in files.keys() - {own}:
            assert project.pytest("--gpu", only(R8), f"--gpu-{flag}={name}").code == 4
    project.write("new.jsonl", files["r"])
    files["flakes"] = project.write("flakes", "# Seen once.\nfake/teardown\n").read_text()
    for name in files:
        markdown = ("report", "new.jsonl", "--output=markdown", f"--file={name}")
        assert gpuinterop(project.folder, *markdown).code == 4
    assert files == {name: project.read(name) for name in files}


@pytest.mark.parametrize("slip", ["--gpu-baseline=missing.txt", "--no-such-option"])
def test_the_last_runs_page_and_results_do_not_outlive_a_usage_error(project, slip):
    options = (only(R8), "--gpu-html=report.html", "--junitxml=report.xml")
    assert project.gpu(*options).code == 0
    assert project.gpu(*options, slip).code == 4
    assert not list(project.folder.glob("report.*"))
    assert "Failed" in gpuinterop(project.folder, "report", RESULTS).out


def test_an_emulated_run_is_resumed(project):
    options = (*SMOKE, "--gpu-emulate", "--gpu-resume")
    whole = run_gpu(project.folder, *options).statuses
    lines = project.read(RESULTS).splitlines(keepends=True)
    project.write(RESULTS, "".join(lines[: len(lines) // 2]))
    resumed = run_gpu(project.folder, *options)
    assert (resumed.code, resumed.statuses) == (0, whole)


@pytest.mark.parametrize(
    "way_out", ["ctypes.CDLL(None).exit(0)", "os._exit(0)", "pytest.exit('', 0)"]
)
def test_a_test_that_exits_with_0_does_not_end_the_run_green(project, way_out):
    project.write("test_it.py", "import ctypes, os\n" + OWN.format(way_out))
    assert run_pytest(project.folder, "--gpu", "test_it.py").code == 1


def test_a_forked_process_may_exit_with_0(project):
    body = "assert not os.waitpid(os.fork() or ctypes.CDLL(None).exit(0), 0)[1]"
    project.write("test_it.py", "import ctypes, os\n" + OWN.format(body))
    assert run_pytest(project.folder, "--gpu", "test_it.py").code == 0


def test_a_crash_while_a_worker_exits_fails_the_run(project):
    crash = "atexit.register(ctypes.string_at, 0)"
    project.write("test_it.py", "import atexit, ctypes\n" + OWN.format(crash))
    run = run_gpu(project.folder, ALONE, "-n1")
    assert (run.code, "crashed as it exited" in run.output) == (1, True)


@pytest.mark.parametrize("isolate", [(), ("--gpu-isolate",)], ids=["plain", "isolated"])
def test_a_group_of_xdist_renames_no_test(gated, isolate):
    gated.write(
        "tests/test_own.py", OWN.format("pass") + "test_a = pytest.mark.xdist_group('g')(test_a)"
    )
    run = run_gpu(gated.folder, "--gpu-strict", "-n2", "--dist=loadgroup", *isolate)
    assert (run.code, run.statuses[A]) == (0, "pass"), run.output


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest has no subtests")
def test_a_subtest_that_now_skips_fails_the_gate(project):
    source = """
import os, pytest
@pytest.mark.gpu_interop
def test_it(subtests):
    for name in "ab":
        with subtests.test(name):
            if os.path.exists(name): pytest.skip()
"""
    project.write("test_it.py", source)
    assert project.gpu(ALONE, "--gpu-save-baseline=base.txt").code == 0
    assert project.gpu(ALONE, "--gpu-baseline=base.txt").code == 0
    project.write("b", "")
    run = project.gpu(ALONE, "--gpu-baseline=base.txt")
    assert (run.code, run.results.cases[0].gate) == (1, "lost-subtest")


def test_software_beside_a_gpu_fails_unless_it_is_chosen(project, monkeypatch):
    monkeypatch.setattr("pytest_gpuinterop.session.debt._GPU_FILES", ["/dev/null"])
    monkeypatch.delenv("LIBGL_ALWAYS_SOFTWARE")
    run = project.gpu(only(R8))
    assert (run.code, "although the machine has a GPU" in run.output) == (1, True)
    renderer = run.results.run.routes["fake"].drivers[0]["device"].split()[0]
    assert project.gpu(only(R8), f"--gpu-expect-renderer={renderer}").code == 0
