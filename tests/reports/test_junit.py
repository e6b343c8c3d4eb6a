"""`gpuinterop report --output=junit`."""

from dataclasses import replace
from xml.etree import ElementTree

from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.gate.merge import merge
from pytest_gpuinterop.gate.rules import Gate
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, C, case, judged, route

OWN = "tests/test_blur.py::test_alpha[r8]"


def junit(folder, results):
    assert gpuinterop(folder, "report", results, f"--file={folder / 'out.xml'}").code == 0
    return ElementTree.parse(folder / "out.xml").getroot()


def outcomes(root):
    tests = root.iter("testcase")
    return {it.get("name"): (it.get("classname"), it[-1].tag if len(it) else "") for it in tests}


def test_a_merged_run_has_a_class_for_each_route_and_format(tmp_path):
    parts = ({A: "pass", B: "crash"}, {C: "error", OWN: CaseRecord.named(OWN, "unsupported")})
    shards = [judged(part, shard=[n, 2]) for n, part in enumerate(parts, 1)]
    for shard in shards:
        shard.run.selected = 4
    root = junit(tmp_path, merge([(str(n), shard) for n, shard in enumerate(shards)]))
    found = outcomes(root)
    assert [found[name] for name in (A, B, C, OWN)] == [
        ("gpuinterop.vk-gl.rgba8", "properties"),
        ("gpuinterop.vk-gl.r8", "failure"),
        ("gpuinterop.cl-gl.rgba8", "error"),
        ("gpuinterop.own-tests.tests.test_blur", "skipped"),
    ]
    assert [root.get(name) for name in ("tests", "errors", "skipped")] == ["5", "1", "1"]


def test_it_is_red_exactly_when_the_run_is(tmp_path):
    known = judged({A: "pass", B: "crash"}, Gate(saving=True))
    runs = (known, replace(known, end=None), judged({A: "unsupported"}))
    assert [junit(tmp_path, each).get("failures") for each in runs] == ["0", "1", "1"]


def test_emulation_shows_and_a_drivers_text_stays_text(tmp_path):
    failure = case(A, "mismatch", diagnosis=HOSTILE, details=[HOSTILE], emulated=True)
    routes = {"vk-gl": route(HOSTILE, emulated=True)}
    root = junit(tmp_path, judged({A: failure}, routes=routes, machine=HOSTILE))
    assert root[1].get("name") == "vk-gl (emulated)"
    assert all("<img src=x" in text for text in (root[1].get("hostname"), root[1][0][-1].text))
    assert "driver: emulated" in root[1][0][-1].text
