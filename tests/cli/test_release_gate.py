"""Gating real drivers: `pytest --gpu` on Mesa and PoCL, then the `gpuinterop` command."""

from xml.etree import ElementTree

import pytest

from tests.cli.running import gpuinterop
from tests.other_drivers import newer_mesa
from tests.support import RESULTS, Run, run_gpu

SELECTION = (
    *("--gpu-format=r16f,rgba4,rgba16", "--gpu-target=2d", "-k", "vk-gl/ or cl-gl/rgba16"),
    *("--gpu-emulate", "--gpu-fault=cl-swap-red-blue"),  # So that some fail on any driver.
)
NO_SHARING = {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_memory_object -GL_EXT_memory_object_fd"}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    run = run_gpu(tmp_path_factory.mktemp("old"), *SELECTION, "--gpu-save-baseline=baseline.txt")
    assert run.code == 0, run.output
    assert {"pass", "mismatch"} <= set(run.statuses.values())
    return run


@pytest.fixture
def gated(recorded, tmp_path):
    def run(*arguments, baseline=recorded.folder / "baseline.txt", env=None):
        return run_gpu(tmp_path, *SELECTION, f"--gpu-baseline={baseline}", *arguments, env=env)

    return run


def compared(old, new):
    return gpuinterop(new.folder, "compare", old.folder / RESULTS, new.folder / RESULTS)


def test_a_baseline_flags_nothing_on_its_own_driver(recorded, gated):
    run = gated("--gpu-strict", "--gpu-seed=7")
    assert run.code == 0, run.output
    assert {case.gate for case in run.results.cases} == {None}
    assert "xfailed" in run.last_line
    assert compared(recorded, run).code == 0


def test_hiding_the_extension_fails_with_one_message(recorded, gated, tmp_path):
    (tmp_path / "flakes.txt").write_text(".*\n")
    run = gated("--gpu-flakes=flakes.txt", "--junitxml=junit.xml", env=NO_SHARING)
    (problem,) = run.results.problems
    assert run.code == 1
    assert "GL_EXT_memory_object" in problem
    assert run.output.count("must be tested") == 1
    assert " 1 failed," in run.last_line
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//failure")) == 1
    assert compared(recorded, run).code == 1


def test_a_changed_failure_fails_and_a_fix_does_not(recorded, gated, tmp_path):
    first = {status: case_id for case_id, status in reversed(recorded.statuses.items())}
    lines = [f"{first['mismatch']},Fail,refused", f"gpuinterop::{first['pass']},crash"]
    (tmp_path / "layer.txt").write_text("\n".join(lines))
    run = gated("--gpu-baseline=layer.txt")
    news = {case.id: (case.gate, case.outcome) for case in run.results.cases if case.gate}
    assert run.code == 1
    assert news == {
        first["mismatch"]: ("changed-failure", "failed"),
        first["pass"]: ("fixed", "xpassed"),
    }


def test_a_gpus_baseline_fails_on_the_software_driver(recorded, gated, tmp_path):
    text = (recorded.folder / "baseline.txt").read_text()
    (tmp_path / "gpu.txt").write_text(text.replace("software=opengl+vulkan", "software=no"))
    run = gated(baseline="gpu.txt")
    assert run.code == 1
    assert "fell back to a software driver" in run.output


def test_failures_csv_serves_as_a_fails_file(gated, tmp_path):
    run_gpu(tmp_path, *SELECTION)
    gpuinterop(tmp_path, "report", tmp_path / RESULTS, f"--file={tmp_path / 'failures.csv'}")
    assert gated("--gpu-route=vk-gl,cl-gl", "--gpu-strict", baseline="failures.csv").code == 0


def test_merged_shards_equal_the_whole_run(recorded, gated, tmp_path):
    shards = [tmp_path / "1.jsonl", tmp_path / "2.jsonl"]
    for number, path in enumerate(shards, 1):
        assert gated(f"--gpu-shard={number}/2").code == 0
        (tmp_path / RESULTS).rename(path)
    assert gpuinterop(tmp_path, "merge", shards[0]).code == 4
    assert gpuinterop(tmp_path, "merge", *shards, f"--file={tmp_path / RESULTS}").code == 0
    assert Run(tmp_path, 0, "").statuses == recorded.statuses


@pytest.mark.slow_setup("drivers")
def test_a_baseline_from_mesa_22_flags_what_changed_in_mesa_26(tmp_path_factory):
    old, new = map(tmp_path_factory.mktemp, ("old", "new"))
    chosen = ("--gpu-route=vk-gl,egl-image", "--gpu-format=r16f,rgba4", "--gpu-target=2d")
    recorded = run_gpu(old, *chosen, "--gpu-save-baseline=baseline.txt")
    run = run_gpu(new, *chosen, f"--gpu-baseline={old / 'baseline.txt'}", env=newer_mesa())
    failed = [case for case in run.results.cases if case.fails_run]
    assert (run.code, run.results.problems) == (1, [])
    # That build has no OpenGL ES. It lays rgba4 out as the older one does.
    assert {("gles." in case.id, case.gate) for case in failed} == {(True, "now-unsupported")}
    comparison = compared(recorded, run)
    assert comparison.code == 1
    assert f"{len(failed)} regressions" in comparison.out
    assert "the drivers changed" in comparison.out
