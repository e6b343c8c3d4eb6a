from dataclasses import replace

from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import Expectation
from pytest_gpuinterop.gate.lists import CaseList
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.reports.deqp import failures_csv, results_csv
from tests.results.samples import A, B, judged, unavailable

# A variant's name, what the baseline lists, what happened, and deqp-runner's word.
TABLE = [
    ("a", "pass", "pass", "Pass"),
    ("b", "pass", "mismatch", "Fail"),
    ("c", "mismatch", "mismatch", "ExpectedFail"),
    ("d", "mismatch", "pass", "UnexpectedImprovement(Pass)"),
    ("e", "refused", "crash", "Crash"),
    ("f", "unsupported", "unsupported", "Skip"),
    ("g", "pass", "unsupported", "Skip"),
    ("h", "pass", "timeout", "KnownFlake"),
    ("i", "pass", "error", "Missing"),
]
GATE = Gate(
    Baseline({f"{A}/{row[0]}": Expectation(row[1]) for row in TABLE}), CaseList(patterns=["/h$"])
)
RESULTS = judged({f"{A}/{row[0]}": row[2] for row in reversed(TABLE)}, GATE)


def test_results_has_every_case_in_order():
    assert results_csv(RESULTS).splitlines() == [f"{A}/{r[0]},{r[3]},0.000000" for r in TABLE]


def test_failures_has_what_was_unexpected():
    unexpected = [f"{A}/{row[0]},{row[3]}" for row in TABLE if row[0] in "bdegi"]
    assert failures_csv(RESULTS).splitlines() == unexpected


def test_failures_is_empty_only_for_a_whole_and_sound_run():
    good = judged({A: "pass"})
    lost = judged({B: "unsupported"}, Gate(named=["vk-gl"]), {"vk-gl": unavailable()})
    assert failures_csv(good) == ""
    assert failures_csv(replace(good, end=None)).endswith("\ngpuinterop.run-is-complete,Missing\n")
    assert failures_csv(lost).endswith("\ngpuinterop.run-is-sound,Fail\n")
