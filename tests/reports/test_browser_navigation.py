"""Finding one's way about the pages: addresses, Back, filters, the keyboard and a narrow screen."""

from dataclasses import replace
from pathlib import Path

import pytest

from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.rules import Gate
from tests.cli.running import gpuinterop
from tests.results.samples import A, B, C, judged, many, route, unavailable

expect = pytest.importorskip("playwright.sync_api").expect

PHONE = {"width": 420, "height": 700}
LISTING = Path(__file__).parents[1] / "capabilities" / "data" / "v1-listing.json"
HALF = "vk-gl/rgba16f/3d/gl.upload-to-vk.copy"
BACK = B.replace("gl.upload-to-vk.copy", "vk.copy-to-gl.download")
EVERY = [f"vk-gl/{name}/{target}/gl.upload-to-vk.copy" for name in FORMATS for target in TARGETS]
RUN = judged(dict.fromkeys(EVERY, "pass") | {B: "crash", BACK: "pass", HALF: "refused"})
IS_ON_TOP = """node => {
  const box = node.getBoundingClientRect();
  const corners = [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]];
  return corners.every(corner => node.contains(document.elementFromPoint(...corner)));
}"""


def listed(page):
    return page.locator("#case-list summary code")


def assert_in_view(locator):
    assert locator.evaluate(IS_ON_TOP)


@pytest.mark.parametrize(
    ("address", "text"), [(f"#case={EVERY[-1]}", EVERY[-1]), ("#fault=vk-gl-refused", "refused")]
)
def test_an_address_opens_shows_and_focuses_its_goal_and_can_be_copied(show, address, text):
    page = show(RUN, address, permissions=["clipboard-read"])
    focused = page.locator("details[open] > summary:focus")
    expect(focused).to_contain_text(text)
    assert_in_view(focused)
    focused.locator("..").get_by_role("button", name="Copy link").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == page.url


def test_a_section_link_keeps_the_filters_and_back_undoes_one_step_at_a_time(show):
    page = show(RUN)
    page.get_by_label("Format", exact=True).select_option("r8")
    page.get_by_role("link", name="Matrix").click()
    expect(page.locator("#matrix")).to_be_focused()
    assert page.url.endswith("#format=r8&section=matrix")
    page.get_by_role("button", name="r8, 2d:").click()
    expect(listed(page)).to_have_text([B, BACK])
    page.go_back()
    expect(page.get_by_label("Target", exact=True)).to_have_value("")
    expect(page.get_by_role("button", name="r8, 2d:")).to_be_focused()
    page.go_back()
    expect(page.get_by_label("Format", exact=True)).to_have_value("r8")
    page.go_back()
    expect(page.get_by_role("status")).to_have_text(f"{len(RUN.cases)} cases")


@pytest.mark.parametrize("leave", ["link", "filter"])
def test_back_returns_to_what_was_open_focused_and_in_view(show, leave):
    page = show(judged({A: "refused", **many(30, "crash")}))
    fault = page.locator("#fault-vk-gl-crash")
    fault.locator("summary").click()
    fault.get_by_role("button", name="Show more").click()
    last = fault.locator(".case > summary").last
    last.click()
    before = last.bounding_box()
    if leave == "link":
        page.get_by_role("link", name="Cases").press("Enter")
        expect(page.locator("#cases")).to_be_focused()
        expect(fault.locator(".case[open]")).to_have_count(2)
    else:
        page.get_by_label("Result").select_option("refused")
        expect(fault).to_have_count(0)
    page.go_back()
    expect(last).to_be_focused()
    expect(fault.locator(".case[open]")).to_have_count(2)
    assert last.bounding_box() == before


def test_back_shows_the_cell_that_was_left_in_a_matrix_that_scrolls(show):
    page = show(RUN, viewport=PHONE)
    page.locator("#matrices button").last.click()
    expect(page.locator("#cases")).to_be_focused()
    page.go_back()
    assert_in_view(page.locator("#matrices button:focus"))


def test_a_section_link_leaves_a_linked_case_open_and_a_closed_fault_closed(show):
    page = show(judged(dict.fromkeys(EVERY, "pass") | {B: "crash"}), f"#case={EVERY[-1]}")
    page.locator(".fault[open] > summary").click()
    page.get_by_role("link", name="Matrix").click()
    expect(page.locator("#matrix")).to_be_focused()
    expect(page.locator("#case-list .case[open]")).to_contain_text(EVERY[-1])
    expect(page.locator(".fault[open]")).to_have_count(0)


@pytest.mark.parametrize("name", ["format", "case", "fault"])
def test_what_an_address_asks_for_in_vain_is_named_in_view(show, name):
    page = show(RUN, "#section=cases")
    page.goto(f"{page.url}&{name}=nv12")
    expect(page.get_by_role("alert")).to_contain_text(f"no {name} “nv12”")
    assert_in_view(page.get_by_role("alert"))


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 700}])
def test_a_link_into_a_run_that_was_cut_off_shows_that_it_was(show, viewport):
    page = show(replace(RUN, end=None), "#section=matrix", viewport=viewport)
    assert_in_view(page.get_by_text("Cut off").last)
    page.locator("#matrices button").first.focus()
    for _ in range(40):
        page.keyboard.press("ArrowDown")
        assert_in_view(page.locator("button:focus"))
    expect(show(RUN).get_by_text("Cut off")).to_have_count(0)


def test_a_fault_that_the_filters_hide_is_one_click_away(show):
    page = show(RUN, "#fault=vk-gl-refused&format=r8")
    expect(page.get_by_role("alert")).to_contain_text("The filters hide the fault “vk-gl-refused”")
    page.get_by_role("alert").get_by_role("link").click()
    expect(page.locator("#fault-vk-gl-refused[open] > summary")).to_be_focused()
    expect(page.locator("[role=alert]")).to_be_empty()


def test_a_copy_button_gets_its_label_back(show):
    page = show(RUN, "#fault=vk-gl-refused")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    button = page.locator(".fault[open] button").first
    button.click()
    expect(button).to_have_text("Copied")
    page.clock.run_for(5000)
    expect(button).to_have_text("Copy")


def test_a_cell_shows_its_failures_whatever_the_filters_and_they_narrow_the_matrix(show):
    page = show(RUN, "#result=pass&format=r8&target=2d")
    expect(page.locator("#matrices button")).to_have_text(["✗1 ✓1"])


@pytest.mark.parametrize("name", ["GL_RGBA16F", "VK_FORMAT_R16G16B16A16_SFLOAT"])
def test_a_format_is_found_by_an_apis_name_for_it(show, name):
    page = show(RUN)
    page.get_by_role("searchbox").fill(f"{name} GL_TEXTURE_3D")
    expect(listed(page)).to_have_text([HALF])


def test_a_gated_report_says_what_is_new_against_which_driver_and_what_was_left_out(show):
    before = judged({A: "pass", B: "pass", C: "pass"}, routes={"vk-gl": route(version="7.7")})
    page = show(judged({A: "pass", B: "crash"}, Gate(Baseline.of(before), named=["vk-gl"])))
    expect(page.locator("#fault-list")).to_contain_text("1 new failure")
    page.locator("#gate summary").click()
    expect(page.get_by_text("vk-gl is from opengl: 7.7 on X1")).to_be_visible()
    expect(page.locator("#gate")).to_contain_text("though the baseline holds them: cl-gl")
    expect(show(RUN).locator("#gate")).to_have_count(0)


def test_a_comparison_names_the_format_of_a_closed_group(show, tmp_path):
    old = judged(dict.fromkeys(EVERY, "pass"))
    new = judged({each: "crash" if "/rgba16f/" in each else "pass" for each in EVERY})
    page = show(gpuinterop(tmp_path, "compare", old, new, "--output=html").out)
    expect(page.locator("details:not([open]) > summary")).to_contain_text("affects: rgba16f")


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1000, "height": 600}])
def test_a_focused_cell_and_its_names_are_never_hidden(show, viewport):
    page = show(RUN, "#section=matrix", viewport=viewport)
    page.locator("#matrices tbody tr").nth(40).locator("button").last.focus()
    for key in ["ArrowUp"] * 30 + ["ArrowLeft"] * 10 + ["ArrowRight"] * 10:
        page.keyboard.press(key)
        assert_in_view(page.locator("button:focus"))
    assert_in_view(page.locator("tr:focus-within > th"))
    assert_in_view(page.locator("#matrices thead th").last)


def test_a_narrow_screen_shows_whole_ids(show):
    case = replace(RUN.cases[0], id=f"{B}/a-variant-with-a-long-name")
    page = show(replace(RUN, cases=[case], end=None), "#section=cases", viewport=PHONE)
    assert_in_view(listed(page))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_narrow_screen_shows_the_new_fault_at_once(show):
    version = "4.5 (Core Profile) Mesa 22.3.6 on llvmpipe (LLVM 15.0.6, 256 bits)"
    routes = {"vk-gl": route(version=version, software=["opengl"], emulated=True)}
    before = judged(dict.fromkeys(EVERY, "pass") | {HALF: "refused"}, routes=routes)
    statuses = {each.id: each.status for each in before.cases} | {B: "crash"}
    page = show(judged(statuses, Gate(Baseline.of(before)), routes), viewport=PHONE)
    new = page.locator(".fault > summary").first
    expect(new).to_contain_text("1 new failure")
    assert_in_view(new)
    assert_in_view(page.locator(".caveats"))


def test_a_narrow_screen_shows_all_of_why_a_route_is_unavailable(show):
    routes = {"vk-cl": unavailable("OpenCL lacks cl_khr_external_memory_opaque_fd " * 3)}
    page = show(judged({A: "pass"}, routes=routes), "#section=drivers", viewport=PHONE)
    assert_in_view(page.locator("#routes td", has_text="Unavailable"))
    assert_in_view(page.locator("#routes td.number").first)


def test_the_keyboard_reaches_the_reasons_of_the_formats_page(show, tmp_path):
    page = show(gpuinterop(tmp_path, "formats", f"--from={LISTING}", "--output=html").out)
    reasons = page.locator(".reasons").first
    expect(reasons).to_be_hidden()
    page.locator(".matrix summary").first.press("Enter")
    expect(reasons).to_be_visible()
    expect(reasons).to_contain_text("claimed: ")


@pytest.mark.parametrize("width", [900, 1280, 1920])
def test_the_map_shows_its_last_column(show, tmp_path, width):
    text = gpuinterop(tmp_path, "formats", "--map", "--output=html").out
    table = show(text, viewport={"width": width, "height": 700}).locator(".scroll")
    assert table.evaluate("node => node.scrollWidth <= node.clientWidth")
