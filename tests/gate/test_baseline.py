import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.gate.baseline import load_baseline
from pytest_gpuinterop.gate.baseline_update import check_saveable, save_baseline
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.version import VERSION
from tests.results.samples import HOSTILE, A, B, C, case, judged, route, statuses_in, unavailable


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.txt"


def save(path, statuses, **routes):
    routes = {name.replace("_", "-"): each for name, each in routes.items()}
    results = judged(statuses, Gate(saving=True), routes)
    return [each.text for each in save_baseline(path, results, accept=True)]


def test_a_saved_baseline_has_a_header_for_each_route_and_a_line_for_each_case(path):
    wrong = case(B, "mismatch", cause="rows-flipped")
    save(path, {A: "pass", B: wrong}, vk_gl=route("Acme, Inc.", "2.5", software=["vulkan"]))
    assert path.read_text().splitlines() == [
        f"# gpuinterop-baseline format=3 release={VERSION}",
        "# gpuinterop-route vk-gl window=egl software=vulkan emulated=no "
        "vendor=Acme Inc. + Acme Inc.",
        "# gpuinterop-driver vk-gl opengl: 2.5 on X1",
        "# gpuinterop-driver vk-gl vulkan: 2.5 on X1",
        f"{B},Fail,mismatch,rows-flipped",
        f"{A},Pass,pass",
        "# gpuinterop-end lines=2",
    ]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\n\n  \n,,\n"),
        lambda text: text.replace(",", " , ").replace("\n", "  \n  "),
        lambda text: text.replace(",", ";").replace("\n", ";;\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"') + '"',
        lambda text: text.replace("Fail,mismatch,zeros", "FAIL,Mismatch,Zeros "),
        lambda text: text.replace("\nvk-gl", "\ngpuinterop::vk-gl"),
        lambda text: "Name,Status,Detail\n" + text,
    ],
)
def test_the_way_that_a_file_was_typed_or_saved_changes_nothing(path, retype):
    save(path, {A: "pass", B: case(B, "mismatch", cause="zeros")})
    path.write_text(path.read_text().replace(",zeros", ",zeros # bug 12"))
    clean = load_baseline([path])
    assert clean.cases[B][:3] == ("mismatch", "zeros", "bug 12")
    path.write_bytes(retype(path.read_text()).encode())
    assert load_baseline([path]) == clean


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ("Fail", "fail"),
        ("Fail,mismatch", "mismatch"),
        ("Fail,0.25", "fail"),
        ("Pass,mismatch", "pass"),
        ("UnexpectedImprovement(Pass)", "pass"),
        ("Timeout", "timeout"),
    ],
)
def test_the_word_decides_and_the_detail_only_narrows_it(path, fields, status):
    path.write_text(f"{A},{fields}")
    assert statuses_in(path) == {A: status}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{B},Fial", "'fial' is not a status"),
        (B, "has no status"),
        (f"{A},Fail", "already listed on line 1"),
        (f"{B},Error", "no baseline excuses an error"),
        (f"{B},Flake", "--gpu-flakes"),
        (f"refused,Fail,{B}", "columns are in another order"),
        (",Fail", "has no status"),
        ("# gpuinterop-route vk-gl window=egl", "header is damaged"),
        ('{"type": "run"}', "this is JSON"),
    ],
)
def test_a_bad_line_is_named_with_its_file_and_number(path, line, message):
    path.write_text(f"{A},Pass\n\n{line}\n")
    with pytest.raises(BadInput, match=f"baseline.txt:3: .*{message}"):
        load_baseline([path])


def test_a_later_file_overrides_an_earlier_one(path):
    save(path, {A: "pass", B: "pass"})
    path.with_name("local").write_text(f"{B},Crash")
    assert statuses_in(path, path.with_name("local")) == {A: "pass", B: "crash"}


def test_saving_keeps_comments_in_place_and_cases_that_were_not_selected(path):
    path.write_bytes(f"# caf\xe9\n{B},Fail # bug 7\n\n# Old.\n{C},Crash\n".encode("latin-1"))
    save(path, {A: "pass", B: "timeout"})
    assert path.read_bytes().decode("latin-1").splitlines()[4:-1] == [
        "# caf\xe9",
        f"{B},Timeout,timeout # bug 7",
        "",
        "# Old.",
        f"{C},Crash",
        f"{A},Pass,pass",
    ]


def test_saving_the_same_run_again_changes_nothing(path):
    save(path, {A: "pass", C: "crash"}, vk_gl=route(HOSTILE))
    first = path.read_bytes()
    save(path, {C: "crash", A: "pass"}, vk_gl=route(HOSTILE))
    assert path.read_bytes() == first
    assert judged({A: "pass", C: "crash"}, Gate.load([path]), {"vk-gl": route(HOSTILE)}).passed


def test_saving_while_a_route_is_lost_does_not_teach_the_gate_to_accept_that(path):
    save(path, {A: "pass", C: "pass"})
    before = path.read_text()
    notes = save(path, {A: "unsupported", C: "pass"}, vk_gl=unavailable())
    assert path.read_text() == before
    assert "vk-gl is unavailable" in notes[1]


def test_saving_another_driver_over_a_baseline_says_so(path):
    save(path, {A: "pass"})
    assert "fell back to a software" in save(path, {A: "pass"}, vk_gl=route(software=["opengl"]))[1]


def test_a_run_that_tested_nothing_is_not_saved(path):
    assert "was not saved" in save(path, {A: "unsupported"})[0]
    assert not path.exists()


def test_an_error_gets_no_line(path):
    save(path, {A: "pass", B: "error"})
    assert statuses_in(path) == {A: "pass"}


def test_another_kind_of_file_is_not_saved_over(path):
    path.write_text("import os\n")
    with pytest.raises(BadInput, match=":1: "):
        check_saveable(path)


@pytest.mark.parametrize(
    ("line", "cause", "note"),
    [
        (f"{A},Fail,mismatch,zeros # bug 7, filed", "zeros", "bug 7, filed"),
        (f'"{A}","Fail","mismatch","zeros # bug 7"," filed",""', "zeros", "bug 7, filed"),
        (f"{A},Fail,mismatch,checked", None, None),
    ],
)
def test_a_lines_cause_and_note(path, line, cause, note):
    path.write_text(line)
    baseline = load_baseline([path])
    assert (baseline.cases[A].cause, baseline.cases[A].note) == (cause, note)
