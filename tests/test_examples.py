"""The examples, and the code in the manual's pages for test writers, really work."""

import re
from pathlib import Path

import pytest

from tests.drivers.stand_in import stand_in_environment
from tests.support import run_gpu, run_pytest

ROOT = Path(__file__).parents[1]


def run_examples(*arguments, env=None):
    variables = stand_in_environment() | (env or {})
    return run_pytest(
        ROOT / "examples", "--gpu", "-p", "no:cacheprovider", *arguments, env=variables
    )


def code_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_examples_pass_or_say_which_binding_they_need(display):
    run = run_examples("--gpu-emulate", "--gpu-route=cl-gl,cuda-gl", "-rs", ".", env=display)
    assert " 37 passed, 5 skipped, 2 deselected in" in run.last_line, run.output
    assert "this pyopencl was built without GL" in run.output


@pytest.mark.parametrize(
    ("fault", "example", "diagnosis"),
    [
        ("cl-swap-red-blue", "test_image_filter.py", "rgba16: red and blue are swapped"),
        ("cuda-swap-red-blue", "test_cuda_formats.py", "rgba16: red and blue are swapped"),
    ],
)
def test_the_examples_fail_on_a_faulty_driver(fault, example, diagnosis):
    run = run_examples("--gpu-emulate", f"--gpu-fault={fault}", "--gpu-format=rgba16", example)
    assert " 1 failed" in run.last_line
    assert diagnosis in run.output


def test_the_fixture_reference(tmp_path):
    (tmp_path / "test_it.py").write_text("\n".join(code_in("fixtures.md") + code_in("costs.md")))
    run = run_pytest(tmp_path, "--gpu", "--gpu-emulate", "test_it.py", env=stand_in_environment())
    assert run.code == 0, run.output
    assert "skipped" not in run.last_line


def test_the_worked_route_runs_in_the_suite_and_under_the_fixtures(tmp_path):
    (tmp_path / "conftest.py").write_text(code_in("extending.md")[0])
    (tmp_path / "test_it.py").write_text(code_in("extending.md")[1])
    run = run_gpu(tmp_path, "--gpu-route=mapped", "--gpu-format=rgba8,scenario", "test_it.py")
    assert run.code == 0, run.output
    assert run.statuses["mapped/rgba8/buffer/host.copy-to-gl.vertex"] == "pass"
    assert "1 test: mapped (software) on egl" in run.output


def test_the_worked_route_without_opengl_runs(tmp_path):
    with_gl, _, without, _ = code_in("extending.md")
    (tmp_path / "conftest.py").write_text(f"{with_gl}\n{without}")
    run = run_gpu(tmp_path, "--gpu-route=alias", "--gpu-format=bgra8,scenario")
    assert run.code == 0, run.output
    assert run.statuses["alias/bgra8/2d/host.copy-to-alias.copy"] == "pass"
