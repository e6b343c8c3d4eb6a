"""The example applications, which share by themselves, through bindings that are built with GL."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.drivers.stand_in import stand_in_environment
from tests.emulator.test_command import emulate
from tests.support import run_pytest

pytestmark = pytest.mark.slow_setup("bindings")

EXAMPLES = Path(__file__).parents[1] / "examples"
THREE_FRAMES = """
import glfw, runpy, sys
frames = [True, False, False, False]
glfw.window_should_close = lambda window: frames.pop()
runpy.run_path(sys.argv[1], run_name="__main__")
print("frames left:", len(frames))
"""


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "examples")


@pytest.fixture
def run_tests(project, display):
    def run(*arguments):
        env = stand_in_environment() | display
        return run_pytest(project, "--gpu", "--gpu-emulate", *arguments, env=env)

    return run


def show(project, display, name):
    env = stand_in_environment() | {"DISPLAY": display["DISPLAY"]}
    return emulate(sys.executable, "-c", THREE_FRAMES, project / name / f"{name}.py", env=env)


@pytest.mark.parametrize("options", [[], ["--gpu-window=glfw"], ["--gpu-isolate", "--gpu-quirk=*"]])
def test_their_tests_pass(run_tests, options):
    run = run_tests("particles", "renderer", "post_process", *options)
    assert " 7 passed in" in run.last_line, run.output


@pytest.mark.parametrize(
    ("name", "fault", "outcome", "diagnosis"),
    [
        ("particles", "cl-lost-tail", "1 failed", "rgba32f: "),
        ("renderer", "cl-swap-red-blue", "2 failed, 2 passed", "rgba32f: red and blue are swapped"),
        ("post_process", "cuda-swap-red-blue", "1 failed", "rgba16: red and blue are swapped"),
    ],
)
def test_each_fails_on_a_faulty_driver(run_tests, name, fault, outcome, diagnosis):
    run = run_tests(name, f"--gpu-fault={fault}")
    assert outcome in run.last_line, run.output
    assert f"WrongTexels: {diagnosis}" in run.output


@pytest.mark.parametrize("name", ["particles", "renderer", "post_process"])
def test_each_runs_as_a_program(project, display, name):
    ran = show(project, display, name)
    assert (ran.returncode, ran.stdout) == (0, "frames left: 0\n"), ran.stderr


@pytest.mark.parametrize(
    ("name", "line", "misuse"),
    [
        ("particles", "GL.glFinish()", "missing-finish"),
        ("particles", "self.queue.finish()", "missing-wait"),
        ("renderer", "cl.enqueue_acquire_gl_objects(self.queue, self.images)", "missing-acquire"),
        ("renderer", "cl.enqueue_release_gl_objects(self.queue, self.images)", "missing-release"),
    ],
)
def test_a_line_that_is_left_out_is_named(project, display, run_tests, name, line, misuse):
    source = project / name / f"{name}.py"
    source.write_text(source.read_text().replace(line, "pass"))
    run, ran = run_tests(name), show(project, display, name)
    assert (run.code, ran.returncode) == (1, 1)
    assert re.search(f"::test_.*: {misuse}: ", run.output)
    assert f"gpuinterop emulate: {misuse}: " in ran.stderr
