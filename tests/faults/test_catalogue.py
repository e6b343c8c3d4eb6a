"""The catalogue is complete and documented, and its proof can fail."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import pytest

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.fault import UNAVAILABLE
from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.faults import table
from tests.faults.proof import objections, run_emulated


@cache
def default_ids(name):
    (route,) = (route for route in BUILTIN_ROUTES if route.name == name)
    return [case.id for case in cases(route, "default")]


def test_every_cause_has_a_fault():
    assert {fault.cause for fault in FAULTS.values()} == set(Cause)


def test_the_docs_hold_the_catalogue():
    assert table.PAGE.read_text() == table.current_page(), "run: python -m tests.faults.table"


@pytest.mark.parametrize("name", [n for n, fault in FAULTS.items() if fault.status != UNAVAILABLE])
def test_a_fault_reaches_some_default_cases_and_is_narrow(name):
    fault = FAULTS[name]
    ids = default_ids(fault.route)
    assert 0 < sum(fault.cause_in(case_id) is not None for case_id in ids) < len(ids) / 20


def test_the_proof_accepts_a_caught_fault_and_nothing_else(tmp_path_factory):
    fault = FAULTS["cl-big-endian"]
    sound, faulty = (
        run_emulated(tmp_path_factory.mktemp("run"), "cl-gl", "--gpu-format=r32ui", fault=switch)
        for switch in (None, fault)
    )
    assert objections(fault, sound.cases, faulty) == []
    assert "exit code was 0" in objections(fault, sound.cases, sound)[0]
    for wrong in (
        replace(fault, cause=Cause.TILED),
        replace(fault, blame="opencl"),
        replace(fault, cases="r32ui/1d/*"),
        replace(fault, cases="r32ui/1d/cl.copy*"),
    ):
        assert objections(wrong, sound.cases, faulty)


def test_a_driver_that_shares_only_with_glx_is_tested_there(tmp_path):
    options = ("--gpu-route=cl-gl", "--gpu-level=smoke", "--gpu-emulate", "--gpu-fault=cl-glx-only")
    command = ["xvfb-run", "-a", sys.executable, "-m", "pytest", "--gpu", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "on glfw" in done.stdout


def test_a_fault_that_cannot_be_read_stops_the_process_instead_of_being_ignored():
    variables = os.environ | emulation_environment({}) | {"GPUINTEROP_FAULT": "swap, please"}
    script = "import pyopencl; pyopencl.get_platforms()[0].extensions"
    done = subprocess.run(
        [sys.executable, "-c", script], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "cannot read GPUINTEROP_FAULT" in done.stderr
