"""A run with many failures fits a CI log."""

from xml.etree import ElementTree

import pytest

from tests.support import run_gpu

SWAP = ("--gpu-route=cl-gl", "--gpu-emulate", "--gpu-fault=cl-swap-red-blue")


@pytest.mark.parametrize("workers", [(), ("-n1",)])
def test_many_failures_are_printed_as_one_fault_and_each_keeps_its_entry(tmp_path, workers):
    options = (*SWAP, "--gpu-format=rgb*", "--gpu-case=*/2d/*,*/1d/*", "--junitxml=j.xml", *workers)
    run = run_gpu(tmp_path, *options, env={"CI": "true"})
    failed = [case for case in run.cases.values() if case.fails_run]
    assert len(run.cases) > 1000
    assert len(ElementTree.parse(tmp_path / "j.xml").findall(".//failure")) == len(failed) > 5
    assert f"{len(failed)} failed" in run.last_line
    assert run.output.count("red and blue are swapped") == 1
    assert "F" in "".join(line for line in run.output.splitlines() if line.endswith("%]"))
    assert len(run.output.splitlines()) < 60
    assert "gpuinterop repro --gpu-emulate --gpu-fault=cl-swap-red-blue cl-gl/" in run.output


def test_verbose_prints_each_failure(tmp_path):
    run = run_gpu(tmp_path, *SWAP, "--gpu-case=*/rgba16/2d/gl.*", "-v")
    assert run.output.count("again: pytest") >= len(run.cases) > 5
