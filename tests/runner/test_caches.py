"""A cache that cannot be written must not become a verdict on a driver."""

import os
import subprocess
import sys

import pytest

from pytest_gpuinterop.base.disks import spare_caches
from tests.support import RESULTS, Run, run_gpu

EMULATED = ("--gpu-emulate", "--gpu-route=cl-gl")
FIRST, OTHER = (f"cl-gl/rgba8/{target}/gl.upload-to-cl.kernel" for target in ("2d", "3d"))
OWN_TEST = """
import pyopencl
def test_kernel(cl_gl_context):
    pyopencl.Program(cl_gl_context.context, "kernel void idle() {}").build(cache_dir=False)
"""
# Root may write anywhere, until it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def test_a_cache_that_works_or_can_be_made_is_kept(tmp_path):
    assert spare_caches({"XDG_CACHE_HOME": str(tmp_path / "not" / "yet")}) == {}


def test_only_the_cache_that_cannot_be_made_is_replaced(tmp_path):
    (tmp_path / "pocl").touch()
    [(name, folder)] = spare_caches({"XDG_CACHE_HOME": str(tmp_path)}).items()
    assert (name, os.access(folder, os.W_OK)) == ("POCL_CACHE_DIR", True)


def test_a_user_with_no_home_and_no_name_can_run_it(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import pwd\npwd.getpwuid = {}.__getitem__")
    (tmp_path / "test_it.py").write_text(OWN_TEST)
    nobody = dict.fromkeys(["HOME", "USER", "LOGNAME", "XDG_CACHE_HOME"]) | {"PYTHONPATH": tmp_path}
    run = run_gpu(tmp_path, *EMULATED, f"--gpu-case={FIRST}", "test_it.py", env=nobody)
    assert run.statuses == {FIRST: "pass", "test_it.py::test_kernel": "pass"}, run.output
    assert not (tmp_path / "~").exists()


@pytest.mark.parametrize("part", ["", "pocl/kcache"], ids=["whole", "part"])
def test_kernels_are_compiled_although_the_cache_is_read_only(tmp_path, monkeypatch, part):
    cache = tmp_path / "cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    assert run_gpu(tmp_path, *EMULATED, f"--gpu-case={FIRST}").code == 0
    (tmp_path / "test_it.py").write_text(OWN_TEST)
    subprocess.run(["chmod", "-R", "a-w", cache / part], check=True)
    command = [sys.executable, "-m", "pytest", "--gpu", f"--gpu-results={RESULTS}", *EMULATED]
    done = subprocess.run(
        [*(AS_A_USER if os.geteuid() == 0 else []), *command, f"--gpu-case={OTHER}", "test_it.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    subprocess.run(["chmod", "-R", "u+w", cache], check=True)
    statuses = Run(tmp_path, done.returncode, done.stdout).statuses
    assert statuses == {OTHER: "pass", "test_it.py::test_kernel": "pass"}, done.stdout
