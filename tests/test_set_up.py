"""These tests do not depend on the machine, or on how they were started."""

import signal
from pathlib import Path

from tests.support import run_gpu, run_pytest

ROOT = Path(__file__).parents[1]


def test_they_run_on_software_drivers(tmp_path):
    run = run_gpu(tmp_path, "--gpu-emulate", "--gpu-case=*/r8/2d/gl.upload-to-*.copy")
    drivers = [driver for route in run.results.run.routes.values() for driver in route.drivers]
    assert {driver["api"] for driver in drivers} >= {"opengl", "opencl", "vulkan"}
    assert all(driver["software"] for driver in drivers)


def test_ctrl_c_can_be_tested_in_a_background_job():
    run = run_pytest(
        ROOT,
        "tests/capabilities/test_faults.py::test_ctrl_c_does_not_wait_for_a_hung_driver",
        *("--timeout=120", "-p", "no:cacheprovider"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    assert run.code == 0, run.output
