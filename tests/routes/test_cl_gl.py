"""`cl-gl` over the emulator, on Mesa and PoCL."""

import os
import re
import subprocess
import sys

import pytest

from pytest_gpuinterop.base.records import FAILING
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.build import WRAPPED
from pytest_gpuinterop.emulator.fault import OF_THE_WRAPPER, QUIRKS
from pytest_gpuinterop.formats import FORMATS
from pytest_gpuinterop.results.file import read_results
from tests.capabilities.running import fault
from tests.support import RESULTS, run_gpu

ROUTE = ("--gpu-route=cl-gl", "--gpu-emulate")
NO_DISPLAY = {"DISPLAY": None, "WAYLAND_DISPLAY": None}


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    return run_gpu(tmp_path_factory.mktemp("cl-gl"), *ROUTE)


def test_the_emulators_sharing_fails_nothing(default_run):
    """The OpenCL driver under it may have faults of its own."""
    assert {case.blame for case in default_run.results.cases if case.status in FAILING} <= {
        "opencl"
    }


def test_correct_but_unusual_behaviour_brings_no_new_failure(default_run, tmp_path):
    quirks = ",".join(name for name in QUIRKS if name not in OF_THE_WRAPPER)
    unusual = run_gpu(tmp_path, *ROUTE, f"--gpu-quirk={quirks}")
    assert unusual.results.run.environment["GPUINTEROP_QUIRKS"] == quirks
    assert not unusual.results.problems
    changed = dict(unusual.statuses.items() - default_run.statuses.items())
    assert changed.pop("cl-gl/scenario/whole-chain") == "pass"  # A quirk brings its extension.
    # A driver whose release is asynchronous cannot offer cl_khr_gl_event.
    assert all(re.search(r"\.(implicit|gl-event)", case_id) for case_id in changed)
    assert set(changed.values()) == {"unsupported"}


def test_every_target_and_scenario_really_runs(default_run):
    cases = default_run.results.cases
    never = {c.target for c in cases} - {c.target for c in cases if c.status == "pass"}
    assert never == {"2d-ms", "whole-chain"}  # Both need an extension.
    assert all(case.emulated for case in cases)


def test_a_format_that_the_device_lacks_altogether_is_no_refusal(default_run):
    lacking = [c for c in default_run.results.cases if "even for ordinary" in (c.diagnosis or "")]
    assert any(FORMATS[case.format].cl_required for case in lacking)
    assert {case.status for case in lacking} == {"unsupported"}


def test_without_the_extension_the_route_is_unavailable_and_never_emulated(tmp_path):
    run = run_gpu(tmp_path, "--gpu-route=cl-gl", "--gpu-level=smoke")
    route = run.results.run.routes["cl-gl"]
    assert (run.code, route.available) == (1, False)
    assert "cl_khr_gl_sharing" in route.reason
    assert "--gpu-emulate" in route.remedy


def test_it_shares_with_glx_too(tmp_path):
    options = (*ROUTE, "--gpu-level=smoke", "--gpu-window=glfw", f"--gpu-results={RESULTS}")
    command = ["xvfb-run", "-a", sys.executable, "-m", "pytest", "--gpu", *options]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    results = read_results(tmp_path / RESULTS)
    assert results.run.routes["cl-gl"].window == "glfw"
    assert {case.status for case in results.cases} == {"pass"}


def test_the_table_does_not_call_a_format_ok_for_its_buffers_alone(default_run):
    (row,) = (line for line in default_run.output.splitlines() if line.startswith("buffer "))
    assert "rgb16" in row.split()


def with_fault(folder, when, effect, *case_ids):
    options = (f"--gpu-case={case_id}" for case_id in case_ids)
    return run_gpu(folder, "--gpu-emulate", *options, env=fault("cl", when, effect) | NO_DISPLAY)


@pytest.mark.parametrize(
    ("effect", "code"),
    [("crash", 1), ("error -9999", 1), ("error -59", 0), ("error -1000", 0)],
    ids=["crash", "unknown-error", "other-window-system", "other-gpu"],
)
def test_a_fault_while_opening_fails_the_run_though_the_route_was_not_named(tmp_path, effect, code):
    run = with_fault(tmp_path, "context", effect, "*/r8/2d/gl.upload-to-*.copy")
    assert not run.results.run.routes["cl-gl"].available
    assert "pass" in run.statuses.values()
    assert run.code == code, run.output


def test_a_buffer_size_that_is_rounded_up_fails_one_case(tmp_path):
    selection = ("cl-gl/r*8/buffer/*", "cl-gl/scenario/*buffer*")
    run = with_fault(tmp_path, "descriptor target=buffer", "round-size", *selection)
    assert len(run.statuses) > 50
    not_passed = {case.id: case.cause for case in run.results.cases if case.status != "pass"}
    assert not_passed == {"cl-gl/scenario/buffer-size": "wrong-descriptor"}


def test_an_image_that_is_described_as_too_wide_still_has_its_data_tested(tmp_path):
    run = with_fault(tmp_path, "descriptor", "widen 3", "cl-gl/r8i/1d/*")
    assert [*run.statuses.values()] == ["mismatch", "pass", "pass", "pass"]
    assert run.results.cases[0].diagnosis == "an image of 131 arrived as 134"


OPTIONAL, DECLINED = "cl-gl/rgb16/2d/gl.upload-to-cl.copy", "cl-gl/scenario/declined-format"


@pytest.mark.parametrize(
    ("when", "case", "status"),
    [
        ("create format=rgb16", OPTIONAL, "unsupported"),
        ("create format=rgba16", OPTIONAL.replace("rgb16", "rgba16"), "refused"),
        ("create format=r8_snorm target=3d", "cl-gl/r8_snorm/3d/gl.upload-to-cl.copy", "refused"),
        ("create format=other", DECLINED, "mismatch"),
    ],
    ids=["optional", "required", "taken-in-2d", "the-code"],
)
def test_a_refusal_is_judged_by_its_control_and_its_code_once(tmp_path, when, case, status):
    assert with_fault(tmp_path, when, "error -6", case).statuses == {case: status}


@pytest.mark.parametrize(
    ("effect", "status"),
    [("zero", "pass"), ("error -60", "pass"), ("error -5", "pass"), ("crash", "crash")],
    ids=["lost-data", "an-error", "a-lost-context", "a-crash"],
)
def test_use_after_deleting_the_gl_object_need_only_not_crash(tmp_path, effect, status):
    deletion, later = "cl-gl/scenario/delete-gl-first.2d.cl", "cl-gl/scenario/object-info"
    run = with_fault(tmp_path, "acquire use=2..", effect, deletion, later)
    assert run.statuses == {deletion: status, later: "pass"}


def test_a_wrapped_egl_makes_it_emulated_on_a_real_opencl_too():
    program = f"""
import os, pyopencl
from pytest_gpuinterop import Opening
from pytest_gpuinterop.routes import CLGLRoute
from pytest_gpuinterop.routes.opening import open_route
pyopencl.get_platforms()
del os.environ["OPENCL_LAYERS"]  # The layer is loaded, and now passes for the driver.
assert not open_route(CLGLRoute, Opening("egl")).emulated
os.environ["{WRAPPED}"] = "libEGL_mesa.so.0"
assert open_route(CLGLRoute, Opening("egl")).emulated
"""
    variables = os.environ | emulation_environment({})
    done = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
