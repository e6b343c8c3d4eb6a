"""A route with no OpenGL in it gets all that the built-in ones do, where there is no OpenGL."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import run_gpu, run_pytest

ROUTE = "--gpu-route=array-cursor"
OUT, BACK = "array.copy-to-cursor.copy", "cursor.copy-to-array.copy"
OWN_TESTS = """
import numpy as np
import pytest

from pytest_gpuinterop import assert_texels_equal


@pytest.mark.gpu_interop(routes="array-cursor", formats="rgba8, bgra8, bc1, nv12")
def test_both_ways(interop_route, interop_format):
    texture = interop_route("array-cursor").texture(interop_format, size=(10, 6))
    there, back = texture.pattern(), texture.pattern()
    texture.home.write(there)
    with texture.acquired():
        np.testing.assert_equal(texture.peer.read(), there)
        texture.peer.write(back)
    np.testing.assert_equal(texture.home.read(), back)
    shapes = {"bc1": (2, 3, 2), "nv12": ((6, 10, 1), (3, 5, 2))}
    assert texture.shape == shapes.get(interop_format.name, (6, 10, 4))


def test_memory_is_in_the_formats_order(interop_route):
    texture = interop_route("array-cursor").texture("bgra8", data=np.uint8([[[1, 2, 3, 4]]]))
    with texture.acquired() as memory:
        assert_texels_equal(memory, (3, 2, 1, 4))
        with pytest.raises(RuntimeError, match="use `.home` after"):
            texture.home.read()
"""


@pytest.fixture
def run(tmp_path):
    """Runs pytest in a project that is one file, where no GPU binding can be imported."""
    shutil.copy(Path(__file__).with_name("host_memory_route.py"), tmp_path / "conftest.py")
    missing = tmp_path / "missing"
    missing.mkdir()
    for binding in ("OpenGL", "glfw", "pyopencl", "vulkan"):
        (missing / f"{binding}.py").write_text("raise SystemExit('a binding was imported')")
    path = os.pathsep.join(filter(None, [str(missing), os.environ.get("PYTHONPATH")]))

    def run(*arguments, fault=None, how=run_gpu):
        variables = {"PYTHONPATH": path, "HOST_FAULT": fault}
        return how(tmp_path, "--gpu", ROUTE, *arguments, env=variables)

    return run


def failures(run):
    return {case.id.partition("/")[2]: case for case in run.cases.values() if case.fails_run}


def test_it_gets_cases_scenarios_reports_and_a_baseline_that_holds(run, tmp_path):
    first = run("--gpu-save-baseline=base.txt", "--gpu-html=report.html", "--gpu-window=glfw")
    assert first.code == 0, first.output
    assert set(first.statuses.values()) == {"pass"}
    names = {case_id.partition("/")[2] for case_id in first.statuses}
    for fmt in ("rgba8", "bgra8", "nv12", "bc1"):
        assert {f"{fmt}/2d-mip1/{OUT}", f"{fmt}/3d/{BACK}", f"{fmt}/2d/{OUT}/wide"} <= names
    assert f"rgba8/2d/{BACK}/partial" in names
    assert "nv12/2d/array.copy-to-cursor.values" in names
    assert not [name for name in names if name.startswith("bc1") and "values" in name]
    assert not [name for name in names if name.endswith("/mutable")]
    assert {name[9:].split(".")[0] for name in names if name.startswith("scenario/")} == {
        *("rounds", "several-objects", "large-image", "leak", "cost"),
        *("delete-array-first", "cursor-decoy", "cursor-state"),
    }
    assert "array-cursor: open, SOFTWARE" in first.output
    assert "nv12" in (tmp_path / "report.html").read_text()
    assert "array-cursor window=none software=arrays+cursors" in (tmp_path / "base.txt").read_text()

    gate = ("--gpu-baseline=base.txt", "--gpu-format=bgra8")
    same = run(*gate)
    assert same.code == 0, same.output
    assert "baseline does not say" not in same.output
    worse = run(*gate, fault="order-ignored")
    assert worse.code == 1
    assert {case.gate for case in worse.cases.values()} == {"new-failure"}


@pytest.mark.parametrize(
    ("fault", "select", "failing", "blame", "diagnosis"),
    [
        ("order-ignored", "rgba8/2d/*y,bgra8/2d/*y", [f"bgra8/2d/{OUT}", f"bgra8/2d/{BACK}"],
         "sharing", "red and blue are swapped"),
        ("halved-values", "rgba8/2d/*y,rgba8/2d/*es", ["rgba8/2d/array.copy-to-cursor.values"],
         "cursors", ""),
        ("one-plane", "rgba8/2d/*y,nv12/2d/*y", [f"nv12/2d/{OUT}", f"nv12/2d/{BACK}"],
         "sharing", "in plane 1, "),
        ("state-reset", "*.2d.array-to-cursor", ["scenario/cursor-state.2d.array-to-cursor"],
         "sharing", "handing over changed the step from 7 to 1"),
        ("bound-cleared", "*.2d.array-to-cursor", ["scenario/cursor-decoy.2d.array-to-cursor"],
         "sharing", "the bound object, which was not shared, changed"),
    ],
)  # fmt: skip
def test_a_fault_fails_only_its_cases_and_is_blamed(run, fault, select, failing, blame, diagnosis):
    chosen = ",".join(f"array-cursor/{glob}" for glob in select.split(","))
    result = run(f"--gpu-case={chosen}", fault=fault)
    found = failures(result)
    assert list(found) == failing, result.output
    assert "pass" in result.statuses.values()
    for case in found.values():
        assert (case.status, case.blame) == ("mismatch", blame)
        assert case.diagnosis.startswith(diagnosis)


def test_it_has_fixtures(run, tmp_path):
    (tmp_path / "test_own.py").write_text(OWN_TESTS)
    result = run("test_own.py", "-rs", how=run_pytest)
    assert result.code == 0, result.output
    assert " 5 passed in" in result.last_line
    assert "5 tests: array-cursor (software)\n" in result.output
