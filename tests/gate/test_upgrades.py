"""A newer release of this package turns no gate red on the same driver, and blinds none."""

import shutil
from pathlib import Path

import pytest

import pytest_gpuinterop
from pytest_gpuinterop.base.records import Scope
from pytest_gpuinterop.gate.baseline import load_baseline
from pytest_gpuinterop.gate.baseline_update import save_baseline
from pytest_gpuinterop.gate.corrections import CORRECTIONS
from pytest_gpuinterop.gate.releases import arrivals, in_order
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import read_results
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.version import VERSION
from tests.cli.running import gpuinterop
from tests.results.samples import A, B, C, case, judged, route, statuses_in
from tests.support import run_gpu

DATA = Path(__file__).parents[1] / "results" / "data"
LATER = "cl-gl/scenario/declined-format"  # It came with 0.2.0.
CORRECTED = "cl-gl/scenario/delete-gl-first"
A_FAILING_CASE = """
from pytest_gpuinterop.base.errors import Refused
from pytest_gpuinterop.routes.base import Variant

def share(route, spec, before=None, share=EGLImageRoute.share):
    if spec.variant == "later":
        raise Refused("it says no")
    return share(route, spec, before)

EGLImageRoute.share = share
EGLImageRoute.variants += (Variant("later", ("2d",), every_format=True),)
"""


def first_format(*lines, routes=("cl-gl",), software="no"):
    header = f"window=egl software={software} emulated=no vendor=Acme + Acme"
    return "\n".join([*(f"# gpuinterop-route {name} {header}" for name in routes), *lines, ""])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.txt"


def gated(path, statuses, routes=None, **options):
    return judged(statuses, Gate.load([path], **options), routes)


def test_a_first_release_baseline_is_green_after_a_failing_case_is_added(tmp_path):
    package = shutil.copytree(
        Path(pytest_gpuinterop.__file__).parent, tmp_path / "pytest_gpuinterop"
    )
    with (package / "routes" / "gl" / "egl_image.py").open("a") as source:
        source.write(A_FAILING_CASE)
    shutil.copy(DATA / "v1-egl-image.txt", tmp_path / "base.txt")
    stem = "egl-image/rg8/2d/gl.upload-to-gl2.download"
    gate = (f"--gpu-case={stem}*", "--gpu-baseline=base.txt")

    run = run_gpu(tmp_path, *gate)
    added = run.cases[f"{stem}/later"]
    assert (run.code, added.status, added.gate) == (0, "refused", "new")
    assert f"Among the new cases: 1 failure ({added.id})" in run.output
    assert run_gpu(tmp_path, *gate, "--gpu-strict").code == 1


def test_the_stored_files_of_each_format_open_whole():
    run = read_results(DATA / "v1-results.jsonl")
    first, second = (load_baseline([DATA / f"v{n}-baseline.txt"]) for n in (1, 2))
    statuses = statuses_in(DATA / "v1-baseline.txt")
    assert statuses == {each.id: each.status for each in run.cases}
    assert len(second.cases) == 4
    assert statuses_in(DATA / "v2-baseline.txt").items() <= statuses.items()
    assert (first.releases, second.releases) == ({"vk-gl": "0.1.0"}, {"vk-gl": "0.2.0"})
    assert [held.note for held in second.cases.values() if held.note] == ["bug 7, filed"] * 2
    assert "Mesa 22.3.6" in second.routes["vk-gl"].drivers[0]


def test_a_stored_baseline_of_format_3_opens_whole():
    third = load_baseline([DATA / "v3-baseline.txt"])
    assert third.scopes == [Scope(cases=["vk-gl/r8/2d/gl.upload-to-vk.copy*"])]
    assert (third.releases, third.lost_lines) == ({"vk-gl": "0.6.0"}, False)
    assert {held.status for held in third.cases.values()} >= {"pass", "mismatch"}


def test_a_first_release_baseline_accepts_its_own_run(tmp_path):
    baseline, results = DATA / "v1-baseline.txt", DATA / "v1-results.jsonl"
    run = read_results(results)
    gate = Gate.load([baseline], strict=True)
    again = judged({each.id: each for each in run.cases}, gate, run.run.routes)
    assert (again.passed, gate.window("vk-gl")) == (True, "egl")
    assert {each.outcome for each in again.cases} >= {"passed", "xfailed"}
    assert gpuinterop(tmp_path, "compare", baseline, results).code == 0


def test_no_released_id_is_lost():
    ids = {case.id for each in BUILTIN_ROUTES for case in cases(each, "full")}
    assert arrivals().keys() <= ids


def test_no_correction_is_from_a_release_to_come():
    assert max(in_order(each.release) for each in CORRECTIONS) <= in_order(VERSION)


@pytest.mark.parametrize("new", [LATER, "mine/r8/2d/gl.upload-to-my.copy"], ids=["case", "route"])
def test_what_is_new_is_reported_and_counts_once_saved_or_under_strict(path, new):
    path.write_text(first_format(f"{C},Pass,pass"))
    run = gated(path, {C: "pass", new: "crash"})
    assert (run.passed, run.cases[1].gate) == (True, "new")
    assert f"Among the new cases: 1 failure ({new})." in run.notes
    assert not gated(path, {C: "pass", new: "crash"}, strict=True).passed

    save_baseline(path, gated(path, {C: "pass", new: "pass"}))
    assert gated(path, {C: "pass", new: "crash"}).cases[1].gate == "new-failure"


@pytest.mark.parametrize("old", ["cl-gl/r8/2d/gl.upload-to-cl.copy", B], ids=["case", "route"])
def test_what_the_baselines_release_had_is_not_new(path, old):
    path.write_text(first_format(f"{C},Pass,pass"))
    run = gated(path, {C: "pass", old: "crash"})
    assert (run.passed, run.cases[1].gate) == (False, "new-failure")


def test_a_baseline_of_the_release_that_added_a_case_holds_it(path):
    save_baseline(path, judged({C: "pass"}))
    assert not gated(path, {C: "pass", LATER: "crash"}).passed


def test_a_fails_file_still_allows_only_what_it_lists(path):
    path.write_text(f"{B},Crash\n")
    assert gated(path, {A: "pass", B: "crash"}, named=["vk-gl"]).passed
    assert not gated(path, {A: "pass", B: "crash", LATER: "crash"}, named=["vk-gl"]).passed


def test_new_cases_alone_do_not_pass_a_gate(path):
    path.write_text(first_format(f"{C},Pass,pass"))
    assert "Nothing was tested that the baseline holds" in gated(path, {LATER: "crash"}).problems[0]


def test_a_corrected_verdict_is_ours_until_the_baseline_is_saved_again(path, tmp_path):
    stricter = case(C, "refused", diagnosis="cannot render, although it can to a new, unshared one")
    kept = "cl-gl/r8/2d/gl.upload-to-cl.copy"
    lines = (f"{kept},Pass,pass", f"{C},Skip,unsupported", f"{CORRECTED},Fail,mismatch")
    path.write_text(first_format(*lines))
    statuses = {kept: "pass", C: stricter, CORRECTED: "pass"}
    run = gated(path, statuses)
    assert (run.passed, [each.gate for each in run.cases]) == (True, [None, *["corrected"] * 2])
    assert sum("by this package and not the driver" in note for note in run.notes) == 2
    compared = gpuinterop(tmp_path, "compare", path, run)
    assert (compared.code, compared.out.count("not the driver's change")) == (0, 2)
    assert not gated(path, statuses, strict=True).passed
    assert not gated(path, statuses | {C: "refused"}).passed
    assert not gated(path, statuses | {kept: case(kept, "refused", diagnosis="no")}).passed

    save_baseline(path, gated(path, statuses | {C: "unsupported"}))
    assert gated(path, statuses).cases[1].gate == "new-failure"


def test_a_partial_save_does_not_make_the_rest_of_an_upgrade_look_like_regressions(path):
    path.write_text(first_format(f"{A},Pass,pass", f"{C},Pass,pass", routes=("vk-gl", "cl-gl")))
    notes = save_baseline(path, gated(path, {A: "pass"}))
    assert "stays a baseline of 0.1.0" in notes[-1].text
    assert gated(path, {A: "pass", C: "pass", LATER: "crash"}).passed


def test_opencl_that_is_now_known_to_be_software_has_not_fallen_back(path):
    soft = route(software=["opengl", "vulkan"])
    soft.drivers[1]["api"] = "opencl"
    for software, passed in (("opengl", True), ("no", False)):
        path.write_text(first_format(f"{C},Pass,pass", software=software))
        assert gated(path, {C: "pass"}, {"cl-gl": soft}).passed == passed
