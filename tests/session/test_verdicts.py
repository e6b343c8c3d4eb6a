"""How each status reaches the terminal, the results file and JUnit."""

import shlex
from xml.etree import ElementTree

from tests.session.ids import (
    EXCHANGE,
    R8,
    RG8,
    RGBA8,
    RGBA16F,
    RGBA32UI,
    SMOKE,
    SOUND,
    UNNAMED,
    only,
)


def test_each_status_has_its_outcome_everywhere(project):
    project.misbehave(
        {"r8/*": "mismatch", "rg8/*": "refuse", "rgba16f/*": "decline", "rgba32ui/*": "bug"}
    )
    run = project.gpu(only(R8, RG8, RGBA8, RGBA16F, RGBA32UI), "--junitxml=j.xml", "-v")

    assert run.code == 1
    assert "2 failed, 1 passed, 1 skipped, 1 error" in run.last_line
    assert f"gpuinterop::{RGBA8} PASSED" in run.output
    assert [*run.statuses.values()] == ["mismatch", "refused", "pass", "unsupported", "error"]
    assert run.results.complete
    assert not run.results.passed
    assert not (project.folder / "results.jsonl.running").exists()
    assert "\x1b" not in run.output

    suite = ElementTree.parse(project.folder / "j.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("5211")
    case = suite.find(f"testcase[@name='{R8}']")
    facts = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert (facts["status"], facts["blame"], facts["emulated"]) == ("mismatch", "sharing", "false")
    assert facts["diagnosis"].startswith("all is zero")
    assert "Acme" in facts["drivers"]


def test_the_again_line_and_a_pasted_node_id_run_that_case_alone(project):
    full_only = f"fake/rg8/2d/{EXCHANGE}/1x1"
    project.misbehave({"rg8/*": "refuse"})
    first = project.gpu(f"gpuinterop::{full_only}", "--gpu-seed=7", "--gpu-level=smoke")
    assert first.statuses == {full_only: "refused"}
    assert f"{full_only}: it says no\n  blame: sharing" in first.output

    [again] = {line.partition("again: ")[2] for line in first.output.splitlines()} - {""}
    second = project.gpu(*shlex.split(again)[1:])
    assert second.statuses == first.statuses
    assert second.results.run.seed == 7


def test_the_closing_section_comes_last_and_stays_short(project):
    project.misbehave({"rgba8/*": "mismatch", "rgba16f/*": "decline"})
    run = project.gpu("--gpu-route=fake", "--gpu-target=2d,3d", "-k", "not large and not mip", "-q")

    assert sum(status == "mismatch" for status in run.statuses.values()) > 50
    closing = run.output.partition("= GPU interop =")[2].splitlines()[1:-1]
    assert len(closing) < 19
    assert "gpuinterop repro" not in run.output, "it does not know a plugin's routes"
    assert "Acme" in closing[1]
    assert ("SOFTWARE" in closing[0]) == run.results.run.routes["fake"].software
    rows = [line.split() for line in closing]
    assert ["FAIL", "rgba8"] in rows
    assert ["-", "rgba16f"] in rows
    assert ["ok", "r8", "rg8", "rgba32ui"] in rows
    assert any(line.startswith("fake-zeros:") for line in closing)


def test_an_unavailable_route_is_skipped_unless_it_was_named(project):
    project.misbehave({"open": "unavailable"})
    unnamed = project.gpu(UNNAMED, SOUND, "--gpu-level=smoke")
    assert unnamed.code == 0
    assert unnamed.output.count("the fake driver is missing. Install the fake driver") == 1

    named = project.gpu("--gpu-route=fake,egl-image", UNNAMED, SOUND, "--junitxml=j.xml")
    assert named.code == 1
    assert named.output.count("Install the fake driver") == 1
    assert "1 failed" in named.last_line
    [failure] = ElementTree.parse(project.folder / "j.xml").iter("failure")
    assert "Install the fake driver" in failure.text


def test_a_fault_that_cannot_take_effect_fails_the_run(project):
    run = project.gpu("--gpu-case=cl-g?/r8/buffer/*", SOUND, "--gpu-fault=cl-swap-red-blue")
    assert run.code == 1
    assert "had no effect" in run.output


def test_a_run_that_only_skips_fails(project):
    project.misbehave({"*/*": "decline"})
    run = project.gpu(UNNAMED)
    assert run.code == 1
    assert run.output.count("Nothing was tested") == 1


def test_our_own_exception_while_opening_fails_even_an_unnamed_route(project):
    project.misbehave({"open": "bug"})
    run = project.gpu(UNNAMED, SOUND, "--gpu-level=smoke")
    assert run.code == 1
    assert "ZeroDivisionError: our own slip" in run.output


def test_another_renderer_stops_the_run_before_any_case(project):
    run = project.gpu(*SMOKE, "--gpu-expect-renderer=Voodoo [23]")
    assert run.code == 1
    assert run.output.count("does not match") == 1
    assert run.statuses == {}


def test_stopping_at_the_first_failure_and_running_the_last_failures(project):
    project.misbehave({"rgba8/*": "refuse"})
    stopped = project.gpu(only(R8, RGBA8, RGBA16F), "-x")
    assert (stopped.code, stopped.results.complete) == (1, False)
    assert "1 failed, 1 passed" in stopped.last_line

    project.misbehave({})
    again = project.gpu("--gpu-route=fake,twice", "--gpu-level=smoke", "--lf")
    assert (again.code, again.statuses) == (0, {RGBA8: "pass"})
