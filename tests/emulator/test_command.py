"""`gpuinterop emulate`, on a C program and on the shell."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

EMULATE = [sys.executable, "-m", "pytest_gpuinterop", "emulate"]


def emulate(*words, env=None, **options):
    variables = os.environ | (env or {})
    command = [*EMULATE, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=variables, **options)


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    program = tmp_path_factory.mktemp("c") / "frames"
    source = Path(__file__).with_name("frames.c")
    subprocess.run(["cc", source, "-o", program, "-lOpenCL", "-lEGL", "-lGL"], check=True)
    return program


@pytest.mark.parametrize(("options", "sync"), [([], "explicit"), (["--gl-event"], "implicit")])
def test_a_correct_program_is_clean_and_is_said_to_be_emulated(frames, options, sync):
    ran = emulate(*options, "--", frames, "nothing")
    assert (ran.returncode, ran.stdout) == (0, f"frame 2, {sync}\n")
    assert ran.stderr.count("\n") == 1
    assert "is emulated" in ran.stderr


@pytest.mark.parametrize(
    ("left_out", "kind", "words"),
    [
        ("finish", "missing-finish", "takes GL buffer 1 while glBufferSubData may still be"),
        ("acquire", "missing-acquire", "clEnqueueWriteBuffer is given GL buffer 1"),
        ("release", "missing-release", "glGetBufferSubData uses GL buffer 1 while it is acquired"),
        ("the-rest", "missing-release", "the program ends while GL buffer 1 is acquired"),
        ("wait", "missing-wait", "glGetBufferSubData uses GL buffer 1 while its release"),
    ],
)
def test_misuse_is_named_and_fails_a_program_that_exits_0(frames, left_out, kind, words):
    ran = emulate("--", "sh", "-c", f"{frames} {left_out} 2>/dev/null; true")
    assert ran.returncode == 1
    assert kind in re.findall(r"missing-\w+", ran.stderr)[0]
    assert words in ran.stderr


def test_misuse_can_be_allowed(frames):
    assert emulate("--allow=missing-wait", frames, "wait").returncode == 0
    assert emulate("--allow=missing-wait", frames, "finish").returncode == 1


def test_it_says_so_if_it_cannot_follow_gl(frames):
    ran = emulate(frames, "finish", env={"MESA_GL_VERSION_OVERRIDE": "3.3"})
    assert ran.returncode == 0
    assert "unwatched: GL's calls cannot be followed" in ran.stderr


def test_a_fault_and_a_quirk_reach_the_driver(frames):
    assert emulate("--fault=cl-context-refused", frames, "nothing").returncode == 3
    assert "explicit" in emulate("--gl-event", "--quirk=async*", frames, "nothing").stdout


def test_arguments_streams_and_status_pass_through():
    script = 'cat; echo "$1" >&2; exit 7'
    ran = emulate("--", "sh", "-c", script, "--", "--fault", input="typed")
    assert (ran.returncode, ran.stdout) == (7, "typed")
    assert "\n--fault\n" in ran.stderr
    assert "nothing was checked" in ran.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGPIPE])
def test_it_dies_as_the_command_did(number):
    assert emulate("sh", "-c", f"kill -{int(number)} $$").returncode == -number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command(number):
    script = f"trap 'exit 9' {int(number)}; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*EMULATE, "sh", "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == 9


def test_a_pythons_own_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customised')")
    folders = os.pathsep.join([str(tmp_path), *sys.path])
    ran = emulate(sys.executable, "-c", "", env={"PYTHONPATH": folders})
    assert ran.stdout == "customised\n" * 2  # Once in the command, and once in `emulate`.
    assert "Error" not in emulate(sys.executable, "-c", "").stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--"], "Name the program"),
        (["no-such-program"], "Cannot run no-such-program: No such file"),
        (["--fault=cl-swap", "true"], "The nearest is cl-"),
        (["--quirk=brga", "true"], "The nearest is bgra"),
    ],
)
def test_bad_input(words, message):
    ran = emulate(*words)
    assert (ran.returncode, message in ran.stderr) == (4, True)


def test_a_missing_compiler_is_explained(tmp_path):
    ran = emulate("true", env={"CC": "no-such-compiler", "XDG_CACHE_HOME": str(tmp_path)})
    assert (ran.returncode, "apt-get install gcc" in ran.stderr) == (4, True)


@pytest.mark.parametrize("program", [["-c", "pass"], ["-m", "pytest", "test_it.py"]])
def test_a_program_that_shares_nothing_does_not_pass(tmp_path, program):
    (tmp_path / "test_it.py").write_text("def test_it(): pass")
    command = [sys.executable, "-m", "pytest_gpuinterop", "emulate", "--", sys.executable, *program]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, "nothing was checked" in ran.stderr) == (5, True)
