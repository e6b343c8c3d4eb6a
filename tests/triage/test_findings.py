"""Made-up faults, planted in a route's real ids, come out as themselves."""

import random
from fnmatch import fnmatchcase
from functools import cache

import pytest

from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.routes import CLGLRoute
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.triage.findings import findings_of
from tests.triage.truth import assert_true_of


@cache
def ids():
    return [case.id for case in cases(CLGLRoute, "default")]


def found(causes, **fields):
    """`causes` has one for each glob, and the last glob that fits a case counts."""
    failing = {
        each: CaseRecord.named(
            each, "crash" if cause == "crash" else "mismatch", cause=cause, **fields
        )
        for glob, cause in causes.items()
        for each in ids()
        if fnmatchcase(each, f"cl-gl/{glob}")
    }
    findings = findings_of(failing.values(), (each for each in ids() if each not in failing))
    assert sorted(case.id for each in findings for case in each.cases) == sorted(failing)
    return findings


@pytest.mark.parametrize(
    ("glob", "affected", "spared"),
    [
        ("r16ui/cube/*", "r16ui; cube", "other formats"),
        ("*/3d/cl.*/write-only", "3d; /write-only", "other targets"),
        ("*/2d/gl.*/wide", "wide size; gl to cl; seen only in 2d", "cl to gl"),
        ("depth*/2d/*/wide", "depth formats; wide size; seen only in 2d", "size"),
        ("scenario/sequence.*share-again*", "sequences with share-again", "sequences without"),
    ],
)
def test_one_fault_is_told_by_what_sets_it_apart(glob, affected, spared):
    (finding,) = found({glob: "zeros"})
    assert finding.affected == affected
    assert spared in finding.spared


def test_one_fault_may_show_under_several_causes_and_in_scenarios():
    (finding,) = found(
        {
            "*/3d/*": "wrong-pitch",
            "*/3d/*/partial": "tiled",
            "*/3d/gl.clear-*": "zeros",
            "scenario/sequence.tour.3d": "stale",
        }
    )
    assert finding.causes == ["wrong-pitch", "tiled", "zeros", "stale"]
    assert finding.example.id == "cl-gl/r8/3d/gl.upload-to-cl.copy"


@pytest.mark.parametrize(
    "causes",
    [
        {"r16f/*": "zeros", "rgba8/2d/*/swizzle": "zeros"},
        {"r16f/*": "bits-rotated", "r16i/*": "channels-permuted"},
        {"*/3d/*": "wrong-pitch", "r32f/1d/gl.upload-to-cl.copy": "wrong-pitch"},
        {"*/cube/*": "crash", "*/cube/gl.upload-to-cl.copy": "wrong-descriptor"},
        {"*/cube/*": "stale", "scenario/sequence.tour.buffer": "stale"},
        {"scenario/misuse.bad-flags": "wrong-error-code", "*/misuse.whole*": "wrong-error-code"},
    ],
)
def test_two_faults_stay_two(causes):
    assert len(found(causes)) == 2


@pytest.mark.parametrize("seed", range(3))
def test_failures_that_come_at_random_are_not_hundreds_of_faults(seed):
    unlucky = random.Random(seed).sample(ids(), 200)
    assert len(found({each.removeprefix("cl-gl/"): "stale" for each in unlucky})) <= 3


@pytest.mark.parametrize("seed", range(12))
def test_what_is_said_of_overlapping_faults_is_true(seed):
    chance, causes = random.Random(seed), {}
    for case_id in chance.sample([each for each in ids() if "/rgba8/" in each], 4):
        parts = [part if chance.random() < 0.5 else "*" for part in case_id.split("/")[1:]]
        causes["/".join(parts) + "*"] = chance.choice(["zeros", "tiled", "crash", "srgb-missed"])
    findings = found(causes)
    records = {each: CaseRecord.named(each, "pass") for each in ids()}
    records |= {case.id: case for each in findings for case in each.cases}
    for each in findings:
        assert_true_of(each, records.values())


def test_the_order_of_the_records_makes_no_difference():
    (finding,) = found({"*/renderbuffer/cl.*": "zeros"})
    failed = {case.id for case in finding.cases}
    passing = [each for each in reversed(ids()) if each not in failed]
    assert findings_of(reversed(finding.cases), passing) == [finding]


@pytest.mark.parametrize(("code", "count"), [("BAD_VALUE", 1), ("OUT_OF_MEMORY", 2)])
def test_two_calls_refuse_for_one_fault_only_with_one_error(code, count):
    def refused(case_id):
        call = "read failed with BAD_VALUE" if "-to-cl." in case_id else f"write failed with {code}"
        return CaseRecord.named(case_id, "refused", cause="refused", diagnosis=call)

    failing = [refused(each) for each in ids() if "/cube/" in each]
    assert len(findings_of(failing, (each for each in ids() if "/cube/" not in each))) == count
