"""What the report says, and which of its words the search finds."""

import shlex
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.reports.html import html_report
from tests.results.samples import A, B, case, judged

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("", []),
        ("out/r.jsonl", ["out/r.jsonl"]),
        ("Bob's $run </script>.jsonl", ["Bob's $run </script>.jsonl"]),
        ("-r.jsonl", ["./-r.jsonl"]),
    ],
)
def test_the_command_that_files_a_fault_names_the_results_file(show, path, words):
    command = show(html_report(judged({B: "crash"}), path)).locator(".fault .command").first
    assert shlex.split(command.inner_text()) == ["gpuinterop", "bug", "vk-gl-crash", *words]


def test_a_cases_pictures_say_which_run_they_are_from_and_an_own_test_has_only_one(show):
    failure = case(B, "mismatch", pictures={"actual": "AAAA"})
    pictures = show(judged({B: failure})).locator("#fault-list .pictures")
    expect(pictures).to_contain_text("from a second run of the case")
    test = CaseRecord.named("t.py::test_it", "mismatch", pictures=failure.pictures)
    page = show(replace(judged({A: "pass"}), cases=[test], end=None))
    expect(page.locator("#fault-list .pictures")).to_have_text("actual")
