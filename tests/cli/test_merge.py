from dataclasses import replace

import pytest

from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import read_results
from tests.cli.running import gpuinterop
from tests.results.samples import A, B, C, judged, route, unavailable


def shard(number, statuses, gate=None, routes=None, **changes):
    results = judged(statuses, gate, routes, shard=[number, 2], selection="abc")
    results.run = replace(results.run, **{"selected": 3, **changes})
    return results


FIRST = shard(1, {A: "pass", C: "pass"})


@pytest.fixture
def merge(tmp_path):
    def run(*shards):
        path = tmp_path / "all.jsonl"
        ran = gpuinterop(tmp_path, "merge", *shards, f"--file={path}")
        return ran, read_results(path) if path.exists() else None

    return run


@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("unsupported", 0), ("crash", 1)])
def test_the_merged_file_is_one_run_with_one_verdict(merge, status, code):
    ran, merged = merge(shard(2, {B: status}), FIRST)
    assert (ran.code, merged.passed, merged.run.shard) == (code, code == 0, None)
    assert {each.id: each.status for each in merged.cases} == {A: "pass", B: status, C: "pass"}


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([], "Missing 1 of 2 shards: 2/2"),
        ([FIRST], "are both shard 1/2"),
        ([shard(2, {A: "pass"})], f"overlap: both hold {A}"),
        ([shard(2, {})], "hold 2 cases, but the run selected 3"),
        ([replace(shard(2, {B: "pass"}), end=None)], "is cut off"),
        ([judged({B: "pass"})], "is not a shard"),
        ([shard(2, {B: "pass"}, shard=[2, 3])], "the number of shards"),
        ([shard(2, {B: "pass"}, label="build 2")], "label"),
        ([shard(2, {B: "pass"}, seed=1)], "the seed: 0 against 1"),
        ([shard(2, {B: "pass"}, selection="def")], "the selection"),
        ([shard(2, {B: "pass"}, environment={"MESA_DEBUG": "1"})], "MESA_DEBUG=1"),
        ([shard(2, {B: "crash"}, Gate(saving=True))], "the gate's files and options"),
        ([shard(2, {B: "pass"}, routes={"vk-gl": route(version="2.0")})], "drivers of vk-gl"),
        ([shard(2, {B: "unsupported"}, routes={"vk-gl": unavailable()})], "against unavailable"),
    ],
)
def test_anything_but_one_whole_run_is_refused(merge, others, message):
    ran, merged = merge(FIRST, *others)
    assert (ran.code, merged) == (4, None)
    assert message in ran.err


def test_jobs_may_use_other_cards_and_folders(merge):
    variables = {"CUDA_VISIBLE_DEVICES": "1", "LD_LIBRARY_PATH": "/builds/2/lib"}
    assert merge(FIRST, shard(2, {B: "pass"}, environment=variables))[0].code == 0


@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("unsupported", 1)])
def test_a_named_route_must_test_something_in_some_shard(merge, status, code):
    gate = Gate(named=["vk-gl", "cl-gl"])
    first = shard(1, {A: "unsupported", C: "pass"}, gate)
    assert first.passed
    assert merge(first, shard(2, {B: status}, gate))[0].code == code


def test_a_route_lost_in_every_shard_is_one_message(merge):
    options = Gate(named=["vk-gl", "cl-gl"]), {"vk-gl": unavailable()}
    ran, merged = merge(
        shard(1, {A: "unsupported", C: "pass"}, *options), shard(2, {B: "unsupported"}, *options)
    )
    assert (ran.code, len(merged.problems)) == (1, 1)
