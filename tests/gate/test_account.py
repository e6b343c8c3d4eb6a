"""A run is green only if each thing that it owes ends with a good word. None starts pytest."""

import copy
import json
import random
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.records import SESSION, CaseRecord, Debt, Remark, Scope
from pytest_gpuinterop.gate.baseline import load_baseline
from pytest_gpuinterop.gate.baseline_update import save_baseline
from pytest_gpuinterop.gate.judge import judge
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import to_lines
from pytest_gpuinterop.suite.scenarios.rounds import NEVER_BUSY
from tests.cli.running import gpuinterop
from tests.results.samples import A, B, C, case, judged, route

TEST = "tests/test_a.py::test_blur"
STEPS = [SESSION, "vk-gl/opening", "vk-gl/teardown", "cl-gl/opening", "cl-gl/teardown", "exploring"]
SOFT = route(software=["opengl"])
GPU = ["/dev/dri/renderD128"]


def own(status="pass", **fields):
    return CaseRecord.named(TEST, status, **fields)


def green(gate=None):
    statuses = {A: "pass", B: "unsupported", C: "pass", TEST: own()}
    results = judged(statuses, gate, debt=Debt(STEPS, ["vk-gl", "cl-gl"], 4))
    assert results.passed
    return results


def kinds(results):
    return [problem.kind for problem in results.failings]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.txt"


def gate_from(path, statuses, **options):
    save_baseline(path, judged(statuses, Gate(saving=True), **options))
    return Gate.load([path])


ACCIDENTS = {
    "a case has no record": (lambda it: it.cases.pop(1), ["unfinished"], False),
    "a record is there twice": (lambda it: it.cases.append(it.cases[0]), ["unfinished"], False),
    "a record was not owed": (lambda it: it.owed.remove(B), ["unfinished"], False),
    "a route was never closed": (lambda it: it.steps.pop("vk-gl/teardown"), ["unfinished"], False),
    "a worker never ended": (lambda it: it.steps.update(gw0="begun"), ["unfinished"], False),
    "pytest never ended": (lambda it: it.steps.pop(SESSION), [], False),
    "pytest was stopped": (lambda it: it.steps.update({SESSION: "stopped"}), [], False),
    "another plugin failed it": (lambda it: it.steps.update({SESSION: "failed"}), [], True),
    "a plain test failed": (lambda it: it.steps.update({"t.py::test": "failed"}), [], True),
    "an outcome is unknown": (lambda it: setattr(it.cases[0], "outcome", "rerun"), [], True),
    "a driver crashed on closing": (lambda it: it.remarks.append(Remark("t", "")), ["fault"], True),
    "a route had no case": (lambda it: it.run.debt.routes.append("cuda-gl"), ["untested"], True),
}


@pytest.mark.parametrize("name", ACCIDENTS)
def test_each_accident_has_its_kind_of_problem(name):
    befall, expected, whole = ACCIDENTS[name]
    results = replace(green(), end=None)
    befall(results)
    results.end = judge(results, Gate())
    assert (results.end.passed, kinds(results), results.complete) == (False, expected, whole)


def test_a_recorded_failure_stands_under_a_laxer_gate(path):
    results = judged({A: "pass", B: "pass"}, replace(gate_from(path, {A: "pass"}), strict=True))
    assert not judge(results, Gate()).passed
    assert not judge(results).passed


def damaged(chance, lines):
    """The lines, with one thing that the run owes dropped, cut, repeated or renamed."""
    lines, at = [*lines], chance.randrange(1, len(lines))
    data = json.loads(lines[at])
    match chance.choice(["drop", "cut", "repeat", "rename"]):
        case "drop":
            del lines[at]
        case "cut":
            lines[at:] = [lines[at][: chance.randrange(len(lines[at]) - 1)]]
        case "repeat":
            lines[at] = chance.choice([each for each in lines if each != lines[at]])
        case "rename" if data["type"] == "owed":
            data["ids"][chance.randrange(len(data["ids"]))] += "x"
            lines[at] = json.dumps(data) + "\n"
        case "rename":
            data[{"case": "id", "step": "name"}.get(data["type"], "type")] += "x"
            lines[at] = json.dumps(data) + "\n"
    return lines


@pytest.mark.parametrize("seed", range(8))
def test_no_command_passes_a_run_that_lost_anything_it_owed(tmp_path, path, seed):
    chance, file = random.Random(seed), tmp_path / "run.jsonl"
    save_baseline(path, green())
    whole = green(Gate.load([path]))
    shard = copy.deepcopy(whole)
    shard.run.shard = [1, 1]

    def greens(damage):
        file.write_text("".join(damage(list(to_lines(shard)))))
        merged = gpuinterop(tmp_path, "merge", file).code
        file.write_text("".join(damage(list(to_lines(whole)))))
        page = gpuinterop(tmp_path, "report", file, "--output=markdown").out
        compared = gpuinterop(tmp_path, "compare", path, file).code
        saved = gpuinterop(tmp_path, "baseline", file, f"--file={path}", "--dry-run").code
        return {merged == 0, "interop: Passed" in page, compared == 0, saved == 0}

    assert greens(lambda lines: lines) == {True}
    for _ in range(25):
        assert greens(lambda lines: damaged(chance, lines)) == {False}


@pytest.mark.parametrize(
    ("was", "now", "word"),
    [
        ("zeros", "lost-write", "changed-cause"),
        ("zeros", "unexplained", "changed-cause"),
        ("wrong-pitch", "rows-flipped", "changed-cause"),
        ("unexplained", "tiled", "changed-cause"),
        ("wrong-pitch", "wrong-descriptor", "changed-failure"),
        ("unexplained", "wrong-descriptor", "changed-failure"),
        ("channels-permuted", "zeros", "changed-failure"),
        ("channels-permuted", "unexplained", "changed-failure"),
        ("stale", "context-lost", "changed-failure"),
        ("memory-leak", "descriptor-leak", "changed-failure"),
    ],
)
def test_a_known_failure_hides_no_fault_of_another_family(path, was, now, word):
    gate = gate_from(path, {A: case(A, "mismatch", cause=was)})
    results = judged({A: case(A, "mismatch", cause=now)}, gate)
    assert (results.cases[0].gate, results.passed) == (word, word == "changed-cause")


@pytest.mark.parametrize(("why", "passes"), [(NEVER_BUSY, True), ("it has no fences", False)])
def test_a_race_that_chance_left_unraced_is_no_lost_pass(path, why, passes):
    gate = gate_from(path, {A: "pass", B: "pass"})
    assert judged({A: "pass", B: case(B, "unsupported", diagnosis=why)}, gate).passed == passes


@pytest.mark.parametrize(("subtests", "passes"), [(1, False), (2, True), (3, True)])
def test_a_test_keeps_its_passing_subtests(path, subtests, passes):
    gate = gate_from(path, {TEST: own(subtests=2)})
    assert judged({TEST: own(subtests=subtests)}, gate).passed == passes


@pytest.mark.parametrize(
    ("facts", "passes"),
    [
        ({}, True),
        ({"gpus": GPU}, False),
        ({"routes": {"vk-gl": SOFT, "cl-gl": route()}}, False),
        ({"gpus": GPU, "routes": {"vk-gl": route(software=["vulkan"])}}, True),
        ({"gpus": GPU, "environment": {"LIBGL_ALWAYS_SOFTWARE": "0"}}, False),
        ({"gpus": GPU, "environment": {"LIBGL_ALWAYS_SOFTWARE": "1"}}, True),
        ({"gpus": GPU, "environment": {"GALLIUM_DRIVER": "llvmpipe"}}, True),
        ({"gpus": GPU, "environment": {"VK_ICD_FILENAMES": "lvp_icd.json"}}, False),
        ({"gpus": GPU, "again": ["--gpu-device=0"]}, False),
        ({"gpus": GPU, "again": ["--gpu-device=llvmpipe"]}, True),
        ({"gpus": GPU, "gate": Gate(any_renderer=True)}, True),
        ({"gpus": GPU, "gate": Gate(saving=True)}, False),
    ],
)
def test_software_beside_a_gpu_must_have_been_chosen(facts, passes):
    results = judged({A: "pass"}, **{"routes": {"vk-gl": SOFT}} | facts)
    assert kinds(results) == ([] if passes else ["other-driver"])


def test_a_baseline_of_software_has_chosen_it(path):
    gate = gate_from(path, {A: "pass"}, routes={"vk-gl": SOFT})
    assert judged({A: "pass"}, gate, {"vk-gl": SOFT}, gpus=GPU).passed


def test_a_gate_that_holds_nothing_of_the_run_does_not_pass_it(path):
    gate, debt = gate_from(path, {A: "pass"}), Debt([SESSION], must_meet_baseline=True)
    assert kinds(judged({C: "pass"}, gate, debt=debt)) == ["outdated"]
    assert judged({A: "pass", C: "pass"}, gate, debt=debt).passed


LATER = f"{A}/later"


@pytest.mark.parametrize(
    ("case_id", "release", "scope", "is_new"),
    [
        (LATER, "99.0.0", Scope(), True),
        (LATER, "99.0.0", Scope("smoke"), True),
        (LATER, None, Scope(), False),
        (LATER, "99.0.0", Scope("full"), False),
        (LATER, "99.0.0", Scope(cases=[LATER]), False),
        (f"{B}/later", "99.0.0", Scope(), False),
        ("vk-gl/scenario/sequence.walk.6", "99.0.0", Scope(), False),
        ("vk-gl/scenario/sequence.steps.make_a", "99.0.0", Scope(), False),
    ],
)
def test_only_what_a_later_release_added_within_the_scope_is_new(
    path, case_id, release, scope, is_new
):
    gate = gate_from(path, {A: "pass"}, scope=Scope(formats=["rgba*", "scenario"]))
    gate.run = replace(gate.run, tool=release or gate.run.tool, level=scope.level, scope=scope)
    assert judged({A: "pass", case_id: "crash"}, gate).passed == is_new


@pytest.mark.parametrize("status", ["crash", "unsupported"])
def test_a_deleted_line_is_no_new_case(path, status):
    gate_from(path, {A: "pass", B: "pass"}, scope=Scope())
    path.write_text(path.read_text().replace(f"{B},Pass,pass\n", ""))
    gate = Gate.load([path])
    gate.run.tool = "99.0.0"
    assert not judged({A: "pass", B: status}, gate).passed
    assert judged({A: "pass", B: "pass"}, gate).passed


def test_a_scope_is_recorded_only_if_each_of_its_cases_has_a_line(path):
    gate_from(path, {A: "pass", B: "error"}, scope=Scope())
    gate_from(path, {A: "pass"}, scope=Scope(cases=[A]))
    assert load_baseline([path]).scopes == []
    gate_from(path, {A: "pass", B: "pass"}, scope=Scope(routes=["vk-*"]))
    assert load_baseline([path]).scopes == [Scope(routes=["vk-*"])]


def test_a_correction_excuses_no_line_that_this_release_wrote(path):
    rounds = "vk-gl/scenario/rounds.finish.2d.vk-to-gl"
    raced = {A: "pass", rounds: case(rounds, "mismatch", blame="synchronisation")}
    gate_from(path, {A: "pass", B: "pass", rounds: "pass"})
    title, rest = path.read_text().split("\n", 1)
    path.write_text(f"{title.partition('release=')[0]}release=0.2.0\n{rest}")
    assert judged(raced, Gate.load([path])).passed
    assert not judged(raced, gate_from(path, {A: "pass", rounds: "pass"})).passed


@pytest.mark.parametrize(
    ("now", "routes", "loses"),
    [
        ({A: "crash", B: "crash"}, None, True),
        ({A: "unsupported", B: "crash"}, None, True),
        ({A: "pass", B: "crash"}, {"vk-gl": SOFT}, True),
        ({A: "pass", B: "refused", C: "crash"}, None, False),
    ],
)
def test_saving_loses_no_pass_and_no_driver_unless_that_is_accepted(path, now, routes, loses):
    gate_from(path, {A: "pass", B: "crash"})
    before, results = path.read_text(), judged(now, Gate(saving=True), routes)
    assert save_baseline(path, results)[0].fails_run == loses
    assert (path.read_text() == before) == loses
    assert not save_baseline(path, results, accept=True)[0].fails_run
    assert path.read_text() != before


def test_a_narrowed_run_says_so_in_every_report(tmp_path, path):
    results = judged({A: "pass"}, gate_from(path, {A: "pass", B: "pass", C: "pass"}))
    for form in ("terminal", "markdown", "html", "results-csv"):
        assert "partial: 1 of 3" in gpuinterop(tmp_path, "report", results, f"--output={form}").out
    assert "partial: 1 of 3" in gpuinterop(tmp_path, "compare", results, results).out


def test_a_comparison_fails_if_the_new_run_failed_its_own_gate(tmp_path, path):
    statuses = {A: "pass", B: "crash"}
    old, gated = judged(statuses), judged(statuses, gate_from(path, {A: "pass", B: "pass"}))
    assert gpuinterop(tmp_path, "compare", old, old).code == 0
    ran = gpuinterop(tmp_path, "compare", old, gated)
    assert (ran.code, "against its baseline" in ran.out) == (1, True)


@pytest.mark.parametrize(("release", "code"), [("0.2.0", 0), (None, 1)])
def test_a_case_that_a_later_release_moved_is_not_lost_between_runs(tmp_path, release, code):
    old = judged({A: "pass", B: "pass"}, **{"tool": release} if release else {})
    assert gpuinterop(tmp_path, "compare", old, judged({A: "pass"}, scope=Scope())).code == code
