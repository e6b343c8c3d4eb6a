import pickle
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.gate.baseline_update import save_baseline
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.reports.summary import partial
from tests.results.samples import A, B, C, case, judged, many, route, unavailable


@pytest.fixture
def gate_of(tmp_path):
    """A gate from a recorded run or a baseline's text, as a remote worker would receive it."""

    def load(baseline, routes=None, flakes="", **options):
        path = tmp_path / "baseline.txt"
        path.unlink(missing_ok=True)
        if isinstance(baseline, str):
            path.write_text(baseline)
        else:
            save_baseline(path, judged(baseline, Gate(saving=True), routes))
        (tmp_path / "flakes.txt").write_text(flakes)
        gate = Gate.load([path], [tmp_path / "flakes.txt"], **options)
        return pickle.loads(pickle.dumps(gate))

    return load


@pytest.mark.parametrize(
    ("before", "now", "word", "outcome"),
    [
        ("pass", "pass", None, "passed"),
        ("pass", "mismatch", "new-failure", "failed"),
        ("pass", "unsupported", "now-unsupported", "failed"),
        ("unsupported", "unsupported", None, "skipped"),
        ("unsupported", "crash", "new-failure", "failed"),
        ("unsupported", "pass", "now-supported", "passed"),
        ("refused", "refused", None, "xfailed"),
        ("refused", "mismatch", "changed-failure", "failed"),
        ("mismatch", "crash", "changed-failure", "failed"),
        ("crash", "timeout", "changed-failure", "failed"),
        ("mismatch", "pass", "fixed", "xpassed"),
        ("mismatch", "unsupported", "withdrawn", "skipped"),
        ("crash", "error", None, "error"),
    ],
)
def test_each_change_of_a_case(gate_of, before, now, word, outcome):
    results = judged({A: now, B: "pass"}, gate_of({A: before, B: "pass"}))
    assert (results.cases[0].gate, results.cases[0].outcome) == (word, outcome)
    assert results.passed == (outcome not in ("failed", "error"))
    strict = judged({A: now, B: "pass"}, gate_of({A: before, B: "pass"}, strict=True))
    assert strict.passed == (before == now)


@pytest.mark.parametrize(
    ("now", "passes"), [("refused", True), ("mismatch", True), ("crash", False)]
)
def test_a_bare_fail_allows_a_refusal_or_wrong_data(gate_of, now, passes):
    assert judged({A: now}, gate_of(f"{A},Fail", named=["vk-gl"])).passed == passes


@pytest.mark.parametrize(("now", "passes"), [("unsupported", True), ("refused", False)])
def test_an_unlisted_case_must_not_fail(gate_of, now, passes):
    assert judged({A: "pass", B: now}, gate_of({A: "pass"})).passed == passes


@pytest.mark.parametrize("text", ["", f"{A},Fail"])
def test_a_fails_file_needs_named_routes(gate_of, text):
    with pytest.raises(BadInput, match="--gpu-route"):
        gate_of(text)


def test_saving_excuses_failures_only_where_no_baseline_judges_them(gate_of):
    assert judged({A: "crash"}, Gate(saving=True)).passed
    assert not judged({A: "pass", B: "error"}, Gate(saving=True)).passed
    assert not judged({A: "crash"}, gate_of({A: "pass"}, saving=True)).passed


@pytest.mark.parametrize(
    ("rerun", "word"),
    [
        ("pass", "flake"),
        ("mismatch", "new-failure"),
        ("crash", "new-failure"),
        ("error", "new-failure"),
    ],
)
def test_a_failure_fails_whether_or_not_it_repeats(gate_of, rerun, word):
    results = judged({A: case(A, "mismatch", rerun=rerun)}, gate_of({A: "pass"}))
    assert (results.cases[0].gate, results.passed) == (word, False)


def test_a_fix_that_does_not_repeat_is_a_flake(gate_of):
    results = judged({A: case(A, "pass", rerun="crash")}, gate_of({A: "crash"}))
    assert results.cases[0].gate == "flake"


@pytest.mark.parametrize("now", ["mismatch", "crash", "unsupported", "error"])
def test_a_listed_flake_excuses_all_but_an_error(gate_of, now):
    gate = gate_of({A: "pass", B: "pass"}, flakes=A, strict=True)
    assert judged({A: now, B: "pass"}, gate).passed == (now != "error")


@pytest.mark.parametrize("flakes", ["", "vk-gl"])
def test_a_lost_route_is_one_message(gate_of, flakes):
    gate = gate_of(many(50, "pass"), flakes=flakes)
    results = judged(many(50, "unsupported"), gate, {"vk-gl": unavailable()})
    (problem,) = results.problems
    assert "vk-gl must be tested, but is unavailable: GL lacks GL_EXT_memory_object" in problem
    assert not any(each.fails_run for each in results.cases)
    assert not results.passed


def test_routes_lost_for_one_reason_share_a_message(gate_of):
    down = {"vk-gl": unavailable("No GL"), "cl-gl": replace(unavailable("No GL"), remedy="Fix it")}
    results = judged({A: "unsupported", C: "unsupported"}, gate_of({A: "pass", C: "pass"}), down)
    (problem,) = results.problems
    assert problem.startswith("cl-gl, vk-gl must be tested")


@pytest.mark.parametrize("now", ["unsupported", "refused"])
def test_flakes_cannot_hide_a_route_that_opens_but_shares_nothing(gate_of, now):
    gate = gate_of(many(50, "pass") | {C: "pass"}, flakes="vk-gl")
    (problem,) = judged(many(50, now) | {C: "pass"}, gate).problems
    assert "vk-gl" in problem


def test_flakes_cannot_hide_the_loss_of_every_pass_behind_known_failures(gate_of):
    gate = gate_of(many(50, "pass") | {A: "mismatch"}, flakes="vk-gl")
    assert not judged(many(50, "unsupported") | {A: "mismatch"}, gate).passed


def test_a_route_that_was_unavailable_may_stay_so_or_appear(gate_of):
    down = {"vk-gl": unavailable()}
    gate = gate_of({A: "unsupported", C: "pass"}, down)
    assert gate.window("vk-gl") is None
    assert judged({A: "unsupported", C: "pass"}, gate, down).passed
    assert judged({A: "pass", C: "pass"}, gate).passed
    assert not judged({A: "crash", C: "pass"}, gate).passed


@pytest.mark.parametrize("routes", [{}, {"vk-gl": unavailable()}])
def test_a_named_route_must_test_something(routes):
    statuses = {A: "unsupported", C: "pass"}
    assert judged(statuses, Gate(), routes).passed
    assert not judged(statuses, Gate(named=["vk-gl", "cl-gl"]), routes).passed


@pytest.mark.parametrize("statuses", [{}, {A: "unsupported"}])
def test_a_run_must_test_something(statuses):
    (problem,) = judged(statuses, Gate(saving=True)).problems
    assert problem.startswith("Nothing was tested")


def test_a_selected_case_that_did_not_run_fails(gate_of):
    (problem,) = judged({A: "pass"}, gate_of({A: "pass", B: "pass"}), selected=[A, B]).problems
    assert f"1 selected case ({B}) did not run" in problem


def test_a_selection_may_leave_out_listed_cases_and_routes(gate_of):
    gate = gate_of({A: "pass", B: "unsupported", C: "pass"}, strict=True)
    assert partial(judged({C: "pass"}, gate)) == "partial: 1 of 3"
    assert judged({B: "unsupported", C: "pass"}, gate).passed
    assert not judged({B: "unsupported", C: "pass"}, gate, {"vk-gl": unavailable()}).passed


def test_a_held_route_that_is_no_longer_installed_fails(gate_of):
    recorded = {A: "pass", "hip-gl/r8/2d/gl.upload-to-hip.copy": "pass"}
    assert "hip-gl is not installed" in judged({A: "pass"}, gate_of(recorded)).problems[0]


@pytest.mark.parametrize("strict", [False, True])
def test_stale_entries_are_reported_and_fail_when_strict(gate_of, strict):
    text = f"{A},Pass\n{A}/gone,Fail\nspec@other@suite,Crash"
    results = judged({A: "pass"}, gate_of(text, flakes=f"{B}/gone", strict=strict))
    assert results.passed != strict
    assert any(
        "Stale entries" in line and " 3 " in line for line in results.problems + results.notes
    )


@pytest.mark.parametrize(
    ("before", "now", "message"),
    [
        (route(), route("Other"), 'vendor changed from "Acme + Acme" to "Other + Other"'),
        (route(), route(""), "vendor changed"),
        (route(), route(software=["opengl"]), "fell back to a software driver for opengl"),
        (route(software=["vulkan"]), route(software=["opengl", "vulkan"]), "driver for opengl."),
        (route(), route(emulated=True), "now emulated"),
        (route(), route(version="2.0"), None),
        (route("Mesa/X.org"), route("Mesa"), None),
        (route(software=["opengl"], emulated=True), route(), None),
    ],
)
def test_the_drivers_must_be_the_baselines(gate_of, before, now, message):
    gate = gate_of({A: "pass"}, {"vk-gl": before}, flakes=".*")
    results = judged({A: "pass"}, gate, {"vk-gl": now})
    assert [message in problem for problem in results.problems] == ([True] if message else [])


def test_the_gate_knows_the_baselines_window_system(gate_of):
    gate = gate_of({A: "pass"}, {"vk-gl": route(window="glfw")})
    assert gate.window("vk-gl") == "glfw"
    assert "recorded on glfw" in judged({A: "pass"}, gate).notes[0]


@pytest.mark.parametrize(("blame", "passes"), [("synchronisation", True), ("sharing", False)])
def test_a_listed_race_excuses_whichever_cases_lose_it(gate_of, blame, passes):
    gate = gate_of({A: "pass", B: "pass"}, flakes="vk-gl/synchronisation")
    assert judged({A: case(A, "mismatch", blame=blame), B: "pass"}, gate).passed == passes


@pytest.mark.parametrize(("before", "passes"), [("refused", True), ("pass", False)])
def test_a_route_that_shares_nothing_is_lost_only_if_it_once_shared(gate_of, before, passes):
    gate = gate_of({A: before, C: "pass"})
    barren = replace(unavailable("it opens, and shares nothing"), shares_nothing=True)
    results = judged({A: "unsupported", C: "pass"}, gate, {"vk-gl": barren})
    assert results.passed == passes
