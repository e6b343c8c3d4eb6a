"""The HTML report in a real Chromium."""

from dataclasses import replace
from pathlib import Path

import pytest

from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import Expectation
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.reports import html
from pytest_gpuinterop.results.file import read_results, write_results
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, C, case, judged, nights, route

expect = pytest.importorskip("playwright.sync_api").expect

REAL_RUN = Path(__file__).parents[1] / "results" / "data" / "v1-results.jsonl"
FLIPPED = case(B, "mismatch", cause="rows-flipped", blame="sharing", diagnosis="rows are flipped")
SMALL = judged({A: "pass", B: FLIPPED, C: "unsupported"}, routes={"vk-gl": route(emulated=True)})


def test_the_first_failure_is_open_with_all_that_its_engineer_needs(show):
    failure = show(SMALL).locator("#fault-list .case[open]")
    for text in ("rows are flipped", "each API passes alone", "X1, 1.0", "emulated"):
        expect(failure).to_contain_text(text)
    commands = [f"pytest --gpu --gpu-case {B}", f"gpuinterop repro {B}"]
    expect(failure.locator(".command")).to_have_text(commands)


def test_a_fault_names_each_of_its_routes_with_its_marks(show):
    twin = B.replace("gl", "gles")
    page = show(judged({B: "crash", twin: "crash"}, routes={"vk-gles": route(emulated=True)}))
    expect(page.locator("#fault-list > .fault > summary")).to_contain_text("vk-glvk-glesemulated")


def test_a_fault_says_what_it_affects_and_spares(show):
    page = show(judged({A: "pass", B: "pass", f"{A}/offset": "crash", f"{B}/offset": "crash"}))
    for text in ("vk-gl-crash", "affects: /offset", "spares: no variant"):
        expect(page.locator("#fault-list > .fault > summary")).to_contain_text(text)


def test_a_fault_of_known_failures_shows_its_note_as_text(show):
    note = "<b>bug</b> 7"
    known = Baseline({A: Expectation("pass"), B: Expectation("mismatch", note=note)})
    page = show(judged({A: "pass", B: FLIPPED}, Gate(known)))
    expect(page.locator("#fault-list > .group > summary")).to_contain_text(f"note: {note}")


def test_the_history_draws_a_fault_over_the_runs_that_had_it(show, tmp_path):
    nights(tmp_path, {B: "..ccc..."})
    fault = show(gpuinterop(tmp_path, "history", tmp_path, "--output=html").out).locator("#fault-1")
    whole, bar = (fault.locator(part).bounding_box() for part in ("svg", ".failed"))
    drawn = [(bar["x"] - whole["x"]) / whole["width"], bar["width"] / whole["width"]]
    assert drawn == pytest.approx([2 / 8, 3 / 8], abs=0.01)
    fault.locator("summary").first.click()
    expect(fault.get_by_text("began: 2026-01-03 (build 3)")).to_be_visible()


def test_the_history_does_not_tick_a_fault_that_hid_as_unsupported(show, tmp_path):
    nights(tmp_path, {B: "cc--"})
    page = show(gpuinterop(tmp_path, "history", tmp_path, "--output=html").out)
    expect(page.locator("#fault-1 .tag")).to_have_text("? ended as unsupported")


def test_the_history_plots_costs_beside_a_scale_or_says_why_not(show, tmp_path):
    fields = {"vk-gl/scenario/cost.share": "small:10", "vk-vk/scenario/cost.share": "small:2+noisy"}
    measured = {name: case(name, "pass", cost=Cost.of_field(it)) for name, it in fields.items()}
    for night in "12":
        write_results(tmp_path / f"{night}.jsonl", judged(measured))
    page = show(gpuinterop(tmp_path, "history", tmp_path, "--output=html").out)
    line, label = page.locator("polyline"), page.locator(".scale span").nth(2)
    middles = [box["y"] + box["height"] / 2 for box in (line.bounding_box(), label.bounding_box())]
    assert middles[0] == pytest.approx(middles[1], abs=2)
    expect(page.get_by_text("No run has a ratio that is free of noise")).to_have_count(1)


def test_a_real_runs_pictures_are_shown(show):
    page = show(read_results(REAL_RUN), "#result=mismatch")
    page.locator("#case-list summary").first.click()
    expect(page.locator("#case-list figcaption")).to_contain_text(["expected", "actual", "diff"])
    for image in page.locator("#case-list img").all():
        expect(image).not_to_have_js_property("naturalWidth", 0)


def test_pictures_over_the_budget_are_said_to_be_left_out(show, monkeypatch):
    monkeypatch.setattr(html, "PICTURE_BUDGET", 3)
    page = show(judged({B: replace(FLIPPED, pictures={"actual": "AAAA"})}))
    expect(page.locator("#fault-list")).to_contain_text("run this case again for its pictures")


def test_filters_narrow_the_page_and_survive_a_reload(show):
    page = show(SMALL)
    page.get_by_label("Result").select_option("pass")
    page.reload()
    expect(page.locator("#case-list summary code")).to_have_text([A])
    expect(page.locator("#fault-list")).to_have_text("No failure matches the filters.")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("status")).to_have_text("3 cases")


def test_the_keyboard_alone_leads_from_the_matrix_to_a_case(show):
    page = show(SMALL)
    page.get_by_role("link", name="Matrix").press("Enter")
    expect(page.locator("#matrix")).to_be_focused()
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#case-list summary code")).to_have_text([A])
    page.keyboard.press("Tab")
    expect(page.locator("#case-list summary")).to_be_focused()
    page.keyboard.type("/flipped")
    expect(page.get_by_role("searchbox")).to_have_value("flipped")
    expect(page.locator("#case-list")).to_have_text("No case matches.")


def test_marks_differ_without_colour(show):
    marks = show(SMALL).locator("#matrices button").all_inner_texts()
    marks += (
        show(judged({A: "crash"}, Gate(saving=True))).locator("#matrices button").all_inner_texts()
    )
    assert marks == ["✗1", "✓", "–", "(1)"]  # noqa: RUF001


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(show, scheme):
    def luminance(colour):
        parts = [int(each) / 255 for each in colour[4:-1].split(",")]
        linear = [((each + 0.055) / 1.055) ** 2.4 for each in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    page = show(SMALL, color_scheme=scheme)
    colours = "nodes => nodes.map(n => getComputedStyle(n)).map(s => [s.color, s.backgroundColor])"
    pairs = page.locator("body, .banner, .mark, .tag.warn").evaluate_all(colours)
    assert (luminance(pairs[0][1]) < 0.5) == (scheme == "dark")
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair


def test_a_drivers_text_stays_text(show):
    texts = dict.fromkeys(("diagnosis", "cause", "blame", "format", "target", "id"), HOSTILE)
    failure = replace(FLIPPED, **texts, details=[HOSTILE], pictures={"actual": HOSTILE})
    routes = {"vk-gl": route(HOSTILE, HOSTILE)}
    results = judged({B: failure}, routes=routes, again=[HOSTILE], environment={"A": HOSTILE})
    page = show(results)
    expect(page.locator("#fault-list pre")).to_contain_text("</script><img src=x")
    expect(page.locator("#routes")).to_contain_text("</script><img src=x")
    expect(page.locator("img")).to_have_count(0)


def test_without_javascript_the_verdict_and_the_failures_still_show(show):
    text = show(SMALL, java_script_enabled=False).locator("main").inner_text()
    assert "Failed" in text
    assert "rows are flipped" in text


def test_50000_cases_make_a_small_document_that_still_finds_each(show):
    cells = [f"vk-gl/{name}/{target}" for name in FORMATS for target in TARGETS]
    ids = [f"{cells[n % len(cells)]}/gl.upload-to-vk.copy/v{n}" for n in range(50_000)]
    page = show(judged({each: "pass" if n % 3 else "crash" for n, each in enumerate(ids)}))
    expect(page.get_by_role("status")).to_have_text("50,000 cases")
    assert page.locator("*").count() < 5000
    page.locator("#case-list .more").click()
    expect(page.locator("#case-list .case")).to_have_count(200)
    page.get_by_role("searchbox").fill(f"gpuinterop::{ids[-1]}")
    expect(page.locator("#case-list summary code")).to_have_text([ids[-1]])


def test_own_tests_have_their_own_section_drivers_and_command(show):
    test = CaseRecord.named(f"t.py::test_it[{HOSTILE}]", "mismatch", cause="assertion")
    test.route, test.ran_on = "own-tests:vk-gl", {"vk-gl": route(emulated=True)}
    Gate().settle(test)
    page = show(replace(SMALL, cases=[test], end=None))
    expect(page.locator("#own-list summary")).to_contain_text("t.py")
    expect(page.locator("#matrix")).to_be_hidden()
    failure = page.locator("#fault-list .case[open]")
    for text in ("X1, 1.0", "emulated", "pytest --gpu t.py::test_it"):
        expect(failure).to_contain_text(text)
    expect(show(SMALL).locator("#own")).to_be_hidden()
