"""A case that tries each modifier, on a route that has several."""

import shutil
from pathlib import Path

import pytest

from tests.support import run_gpu

CASE = "array-cursor/rgba8/2d/array.copy-to-cursor.copy/modifiers"
ALL = "linear intel:0x2 intel:0x4"


@pytest.fixture
def run(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "routes/host_memory_route.py", tmp_path / "conftest.py")

    def with_modifiers(names, *options, fault=None):
        variables = {"HOST_MODIFIERS": names, "HOST_FAULT": fault}
        return run_gpu(tmp_path, f"--gpu-case={CASE}", *options, env=variables)

    return with_modifiers


def test_a_failure_names_its_modifier_and_the_others_are_still_tried(run):
    case = run(ALL, fault="second-modifier").cases[CASE]
    assert case.status == "mismatch"
    assert case.diagnosis.startswith("with the modifier intel:0x2,")
    assert case.modifiers == ["linear", "intel:0x4"]


def test_a_baseline_notices_a_modifier_that_is_no_longer_listed(run):
    assert run(ALL, "--gpu-save-baseline=baseline.txt").code == 0
    assert run(f"{ALL} intel:0x9", "--gpu-baseline=baseline.txt").code == 0
    poorer = run("linear intel:0x4", "--gpu-baseline=baseline.txt")
    case = poorer.cases[CASE]
    assert (poorer.code, case.gate, case.lost_modifiers) == (1, "lost-modifier", ["intel:0x2"])
    assert "intel:0x2" in poorer.output
