"""One skipped test stands for an unavailable route, and each of its cases still has a record."""

from xml.etree import ElementTree

import pytest

from tests.cli.running import gpuinterop
from tests.session.ids import R8, RG8, RGBA8, SMOKE, SOUND, only
from tests.support import RESULTS, run_gpu

UNNAMED = ("--gpu-case=fak?/*", "--gpu-level=smoke")
BESIDE_A_SOUND_ONE = (*UNNAMED, SOUND)
BROKEN_TEARDOWN = """
import pytest

@pytest.fixture(scope="session")
def lab():
    yield
    raise OSError("the lab is on fire")

def test_own(lab): pass
"""


@pytest.fixture
def down(project):
    project.misbehave({"open": "unavailable"})
    return project


def listed(project, *options):
    output = project.pytest("--gpu", "--collect-only", "-q", *options).output
    return [line.partition("::")[2] for line in output.splitlines() if "::" in line]


@pytest.mark.parametrize("workers", [(), ("-n2",)], ids=["serial", "two-workers"])
def test_one_skip_and_every_record(down, workers):
    ids = listed(down, *BESIDE_A_SOUND_ONE)
    assert (len(ids) > 10, down.steps) == (True, [])
    run = run_gpu(down.folder, *BESIDE_A_SOUND_ONE, "--junitxml=j.xml", *workers)
    assert (run.code, "1 passed, 1 skipped in" in run.last_line) == (0, True), run.output
    assert "[100%]" in run.output
    assert (run.results.passed, sorted(run.cases)) == (True, sorted(ids))
    assert run.output.count("the fake driver is missing. Install the fake driver") == 1
    [skip] = ElementTree.parse(down.folder / "j.xml").iter("skipped")
    assert f"and {len(ids) - 2} more: fake is unavailable" in skip.get("message")


def test_each_whole_id_has_a_skip_of_its_own(down):
    run = down.gpu(only(R8, RG8, RGBA8), *UNNAMED)
    assert (run.code, "1 failed, 4 skipped" in run.last_line) == (1, True)
    assert "fake must be tested, but is unavailable" in run.output


def test_what_is_deselected_has_no_record(down):
    down.write("skips.txt", "/rgba16f/")
    narrowed = (*UNNAMED, "-k", "not r8", "-m", "gpu_interop", "--gpu-skips=skips.txt")
    run = down.gpu(*narrowed)
    assert [*run.cases] == listed(down, *narrowed)
    assert {case.format for case in run.results.cases} == {"rgba8", "rgba32ui"}
    assert (run.code, " 1 skipped" in run.last_line) == (1, True)
    closing = run.output.partition("= GPU interop =")[2]
    assert "fake: unavailable" in closing
    assert closing.count("Install the fake driver") == 1


def test_a_baseline_has_every_case_and_keeps_a_lost_route(down):
    gated = (*BESIDE_A_SOUND_ONE, "--gpu-baseline=b")
    assert down.gpu(*BESIDE_A_SOUND_ONE, "--gpu-save-baseline=b").code == 0
    down.misbehave({})
    assert down.gpu(*gated, "--gpu-save-baseline=b").cases[R8].gate == "now-supported"
    with_the_route = down.read("b")

    down.misbehave({"open": "unavailable"})
    lost = down.gpu(*gated, "--gpu-save-baseline=b", "--gpu-accept")
    assert (lost.code, down.read("b")) == (1, with_the_route)
    assert {case.gate for case in lost.results.cases if case.route == "fake"} == {"route-lost"}


def test_shards_merge_only_if_they_agree_on_what_is_available(down):
    def merged(second_faults):
        down.misbehave(second_faults)
        down.gpu(*BESIDE_A_SOUND_ONE, "--gpu-shard=2/2")
        return gpuinterop(down.folder, "merge", "first.jsonl", RESULTS).code

    down.gpu(*BESIDE_A_SOUND_ONE, "--gpu-shard=1/2", "--gpu-results=first.jsonl")
    assert (merged({"open": "unavailable"}), merged({})) == (0, 4)


def test_resuming_completes_the_routes_records(down):
    whole = down.gpu(*BESIDE_A_SOUND_ONE).statuses
    down.write(RESULTS, "".join(down.read(RESULTS).splitlines(keepends=True)[:5]))
    resumed = down.gpu(*BESIDE_A_SOUND_ONE, "--gpu-resume")
    assert (resumed.code, resumed.statuses) == (0, whole)


def test_its_cases_leave_pytests_list_of_failures(project):
    project.misbehave({"rgba8/*": "mismatch"})
    assert project.gpu(*SMOKE).code == 1
    project.misbehave({"open": "unavailable"})
    assert project.gpu(*BESIDE_A_SOUND_ONE).code == 0
    assert project.read(".pytest_cache/v/cache/lastfailed") == "{}"


def test_a_worker_that_ends_on_such_a_case_still_tears_down(down):
    down.write("test_own.py", BROKEN_TEARDOWN)
    run = run_gpu(down.folder, "test_own.py", *BESIDE_A_SOUND_ONE, "-n1")
    assert "2 passed, 1 skipped, 1 error" in run.last_line
    assert "the lab is on fire" in run.output
