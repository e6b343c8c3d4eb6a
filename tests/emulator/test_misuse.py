"""Users' own tests under the emulator: misuse fails them, and they are marked emulated."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.emulator.test_command import emulate
from tests.support import RESULTS, Run, run_pytest

WATCHED = Path(__file__).with_name("watched")
EMULATED = ("--gpu", "--gpu-emulate")


def test_right_and_wrong_sharing_are_told_apart():
    run = run_pytest(WATCHED, *EMULATED, "--gpu-window=egl", "check_order.py", "check_uses.py")
    assert (run.code, "skipped" in run.last_line) == (0, False), run.output


def test_the_same_on_glx():
    options = (*EMULATED, "--gpu-window=glfw", "-k", "has_ or vertices")
    command = (sys.executable, "-m", "pytest", *options, "check_order.py", "check_uses.py")
    ran = emulate("xvfb-run", "-a", *command, cwd=WATCHED)
    assert (ran.returncode, "skipped" in ran.stdout) == (0, False), ran.stdout
    assert "OpenGL (software) on glfw" in ran.stdout
    assert "own sharing (emulated)" in ran.stdout


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """Each test's JUnit element. The run has no --gpu-emulate, which `emulate` stands for."""
    junit = tmp_path_factory.mktemp("verdicts") / "junit.xml"
    options = ("--gpu", f"--junitxml={junit}", "check_verdicts.py")
    ran = emulate(sys.executable, "-m", "pytest", *options, cwd=WATCHED)
    assert (ran.returncode, "FAILED: the program" in ran.stderr) == (1, False)
    found = {}
    for case in ElementTree.parse(junit).iter("testcase"):
        found.setdefault(case.get("name").removeprefix("test_"), []).extend(case)
    return found


@pytest.mark.parametrize(
    ("test", "outcome", "words"),
    [
        ("misuses", "failure", "missing-finish: clEnqueueAcquireGLObjects takes GL texture"),
        ("misuses_and_skips", "failure", "missing-finish"),
        ("leaves_it_acquired", "error", "missing-release: the test ends while"),
        ("frees_what_another_test_left", None, ""),
        ("fails_before_its_release", "failure", "its own failure"),
        ("expects_in_vain", "error", "expects missing-wait, and the emulator saw none"),
        ("expects_another_kind", "failure", "missing-finish"),
        ("expects_an_unknown_kind", "error", "unknown misuse 'missing-flush'"),
        ("shares_by_itself", None, ""),
    ],
)
def test_misuse_fails_the_test_in_which_it_happened(verdicts, test, outcome, words):
    found = [each for each in verdicts[test] if each.tag != "properties"]
    assert [each.tag for each in found] == ([outcome] if outcome else [])
    assert all(words in each.get("message") for each in found)


@pytest.mark.parametrize(
    ("test", "emulated"), [("shares_by_itself", "true"), ("shares_nothing", "false")]
)
def test_a_test_is_emulated_if_it_shared(verdicts, test, emulated):
    properties = [each for part in verdicts[test] for each in part.iter("property")]
    assert {it.get("value") for it in properties if it.get("name") == "emulated"} == {emulated}


def test_a_test_that_expects_misuse_does_not_run_on_a_real_driver():
    run = run_pytest(WATCHED, "--gpu", "-rs", "check_verdicts.py::test_expects_in_vain")
    assert "SKIPPED" in run.output
    assert "only the emulator names" in run.output


def test_plain_pytest_under_the_command_is_marked_and_judged(tmp_path):
    mistake = "missing-wait: imitated"
    (tmp_path / "test_it.py").write_text(
        "import os\n"
        "def test_a_child_misuses():\n"
        f"    os.system('echo {mistake} >> $GPUINTEROP_MISUSE_LOG')\n"
    )
    ran = emulate(sys.executable, "-m", "pytest", cwd=tmp_path)
    assert (ran.returncode, mistake in ran.stdout) == (1, True)
    assert "Emulated: " in ran.stdout


def test_the_suite_under_the_command_gets_its_usual_driver(tmp_path):
    case = "cl-gl/scenario/rounds.implicit.2d.gl-to-cl"
    options = ("--gpu", f"--gpu-case={case}", f"--gpu-results={RESULTS}")
    ran = emulate(sys.executable, "-m", "pytest", *options, cwd=tmp_path)
    run = Run(tmp_path, ran.returncode, ran.stdout)
    assert (run.code, run.statuses, run.results.run.emulated) == (0, {case: "pass"}, True)
