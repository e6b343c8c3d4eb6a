"""What the report says, and which of its words the search finds."""

import shlex
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.reports.html import html_report
from tests.results.samples import A, B, C, case, judged, many, route, unavailable

expect = pytest.importorskip("playwright.sync_api").expect

CUBE, MIP, LOST = (A.replace("2d", target) for target in ("cube", "2d-mip0", "2d-mip1"))
ZEROS = case(LOST, "mismatch", cause="zeros", blame="sharing", details=["wrong within x 0..36"])
MIXED = judged(
    {A: "pass", CUBE: "pass", MIP: "pass", LOST: ZEROS, C: "unsupported"},
    routes={"cl-gl": route(emulated=True)},
)


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("mipmap", [MIP, LOST]),
        ("failed", [LOST]),
        ("unsupported", [C]),
        ("Mismatch", [LOST]),
        ("passes alone", [LOST]),
        ("within", [LOST]),
        ("emulated", [C]),
        ("a level above 0", [LOST]),
    ],
)
def test_the_search_finds_the_words_that_the_page_shows(show, words, found):
    page = show(MIXED)
    page.get_by_role("searchbox").fill(words)
    expect(page.locator("#case-list summary code")).to_have_text(found)


def test_what_a_fault_spares_finds_the_fault_but_not_its_cases(show):
    page = show(MIXED, "#text=several")
    expect(page.locator(".fault > summary")).to_contain_text("level 0 of several")
    expect(page.locator("#case-list")).to_have_text("No case matches.")


def test_what_a_fault_affects_finds_only_the_cases_that_it_is_true_of(show):
    page = show(judged({A: "crash", CUBE: "crash", A.replace("2d", "3d"): "pass"}), "#text=cube")
    expect(page.locator(".fault > summary")).to_contain_text("cube")
    expect(page.locator("#case-list summary code")).to_have_text([CUBE])


@pytest.mark.parametrize(("saving", "mark"), [(False, "✗1"), (True, "(1)")])
def test_a_cell_in_which_some_pass_differs_from_one_in_which_none_does(show, saving, mark):
    statuses = {A: "crash", f"{A}/offset": "unsupported", B: "crash", **many(2, "pass")}
    cells = show(judged(statuses, Gate(saving=saving))).locator("#matrices button")
    expect(cells).to_have_text([f"{mark} ✓2", mark])
    assert len({*cells.evaluate_all("all => all.map(it => getComputedStyle(it).boxShadow)")}) == 2


def test_the_legend_explains_a_blank(show):
    page = show(judged({B: "pass", CUBE: "pass"}))
    expect(page.locator("#matrices tbody td:empty")).to_have_count(2)
    expect(page.locator(".legend")).to_contain_text("blank: the run has no such case")


def test_the_verdict_says_what_was_not_tested(show):
    gate = Gate(Baseline.of(judged({A: "pass", C: "pass"})), named=["vk-gl"])
    results = judged({A: "pass", **many(2, "unsupported")}, gate, {"vk-cl": unavailable()})
    expect(show(results).locator(".verdict")).to_contain_text(
        "1 passed. Not tested: 2 unsupported cases; 1 unavailable route (vk-cl); "
        "1 route of the baseline (cl-gl)."
    )
    expect(show(judged({A: "pass"})).locator(".verdict")).not_to_contain_text("Not tested")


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
