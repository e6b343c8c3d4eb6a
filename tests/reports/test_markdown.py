from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.reports.run import markdown_report
from pytest_gpuinterop.reports.text import csv_text, markdown_table
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, case, judged, many, route, unavailable

MARKDOWN = MarkdownIt().enable("table")
RUNS = {
    "Emulated:": judged({A: "pass"}, routes={"vk-gl": route(emulated=True)}),
    "Software:": judged({A: "pass"}, routes={"vk-gl": route(software=["opengl"])}),
    "Cut off:": replace(judged({A: "pass"}), end=None),
    "only shard 1 of 2": judged({A: "pass"}, shard=[1, 2]),
    "must be tested": judged({A: "unsupported"}, Gate(named=["vk-gl"]), {"vk-gl": unavailable()}),
}


@pytest.mark.parametrize("output", ["terminal", "html", "markdown", "results-csv", "failures-csv"])
@pytest.mark.parametrize("caveat", RUNS)
def test_every_format_carries_every_caveat(tmp_path, output, caveat):
    ran = gpuinterop(tmp_path, "report", RUNS[caveat], f"--output={output}")
    assert caveat in (MARKDOWN.render(ran.out) if output == "markdown" else ran.out)
    assert ("Passed" in ran.out) == (RUNS[caveat].passed and "csv" not in output)


def test_faults_come_first_with_a_command_to_paste():
    failures = {name: case(name, "mismatch", cause="zeros", blame="sharing") for name in (A, B)}
    text = markdown_report(judged(failures, again=["--gpu-device=Acme X1"]))
    assert "2 cases on vk-gl, blame sharing" in text.partition("| route |")[0]
    assert f"`pytest --gpu '--gpu-device=Acme X1' --gpu-case {B}`" in text


def test_the_command_keeps_the_window_system():
    text = markdown_report(judged({A: "crash"}, routes={"vk-gl": route(window="glfw")}))
    assert f"`pytest --gpu --gpu-window=glfw --gpu-case {A}`" in text


def test_a_summary_stays_small_however_much_fails():
    failures = {
        name: case(name, "crash", cause=name, diagnosis="x" * 9999) for name in many(999, "")
    }
    text = markdown_report(judged(failures))
    assert len(text) < 65_000
    assert "969 more faults" in text


def test_a_drivers_text_stays_text(tmp_path):
    failure = case(A, "crash", diagnosis=HOSTILE)
    results = judged({A: failure}, routes={"vk-gl": route(HOSTILE)}, again=[HOSTILE])
    page = MARKDOWN.render(markdown_report(results))
    assert "onerror" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<em>", "<!--"))
    assert gpuinterop(tmp_path, "report", results).out.replace("\n", "").isprintable()


def test_a_table_cell_stays_one_cell_and_no_formula():
    assert MARKDOWN.render(markdown_table(["a"], [[HOSTILE]])).count("1+1</td>") == 1
    assert csv_text([["=1+1", "a,b", -1]]) == '\'=1+1,"a,b",-1\n'
