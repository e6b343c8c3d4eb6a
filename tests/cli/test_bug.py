"""`gpuinterop bug`: the folder that goes to a driver's developers."""

import getpass
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from pytest_gpuinterop.base.privacy import anonymous
from pytest_gpuinterop.emulator.faults import fault_environment
from tests.cli.running import gpuinterop
from tests.results.samples import HOSTILE, A, B, case, judged
from tests.support import run_pytest


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def failing(case_id=A, **fields):
    return judged({B: "pass", case_id: case(case_id, "mismatch", cause="zeros", **fields)})


def test_the_command_that_a_run_prints_writes_all_that_a_report_needs(tmp_path, monkeypatch):
    fault = "vk-blit-flipped"
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(Path.home() / ".cache" / "shaders"))
    cases = "--gpu-case=vk-gl/rgba8/2d-mip0/gl.*-to-vk.copy"
    run = run_pytest(tmp_path, "--gpu", f"--gpu-fault={fault}", cases)
    [name] = re.findall(r"gpuinterop bug (.+)", run.output)
    assert gpuinterop(tmp_path, "bug", name).code == 0

    folder = tmp_path / name
    texts = {it: (folder / it).read_text() for it in ("report.md", "repro.c", "doctor.txt")}
    pictures = re.findall(r"!\[\w+\]\((.*?)\)", texts["report.md"])
    assert {path.name for path in folder.iterdir()} == {*texts, *pictures}
    assert [(folder / it).read_bytes()[1:4] for it in pictures] == [b"PNG"] * 3
    for words in ("in reverse order", "Affects: ", "Clause: ", "llvmpipe", "emulated", "gl.blit"):
        assert words in texts["report.md"]
    for text in texts.values():
        assert str(Path.home()) not in text
        assert not re.search(rf"\b{getpass.getuser()}\b", text)

    [steps] = re.findall(r"(?m)^cc .*", texts["report.md"])
    assert subprocess.run(steps, shell=True, cwd=folder).returncode == 0
    for variable, value in fault_environment(fault).items():
        monkeypatch.setenv(variable, value)
    assert subprocess.run("./repro", cwd=folder).returncode == 1


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("/home/ada/mesa/lib.so in /scratch/ada/x", "~/mesa/lib.so in /scratch/USER/x"),
        ("kim@rig-7.lab:/nfs/rig-7/icd, rig-7:0", "USER@MACHINE:/nfs/MACHINE/icd, MACHINE:0"),
        ("kim 22.3.6 in /opt/gl/libEGL_kim.so.0", "kim 22.3.6 in /opt/gl/libEGL_kim.so.0"),
        ("vk-kim/r8/kim/2d, /usr/local/kim/lib", "vk-kim/r8/kim/2d, /usr/local/kim/lib"),
        ("A=https://bo:s@c/r3t@cache.example/x", "A=https://***@cache.example/x"),
        ("A=https://t0ken@cache.example B=bo:pw@db", "A=https://***@cache.example B=***@db"),
        ("A=https://cache.example/?a=1&api_key=abc", "A=https://cache.example/?a=1&api_key=***"),
        ("Xid (PCI:0000:01:00): 31, at 0x7f:0", "Xid (PCI:0000:01:00): 31, at 0x7f:0"),
        ("/Users/ada/x:/home/bo/y", "~/x:~/y"),
        (r"C:\Users\Ada L\icd.json", r"~\icd.json"),
        (
            "/srv/ci/builds, /srv/cider, /tmp/pytest-of-kim",
            "~/builds, /srv/cider, /tmp/pytest-of-USER",
        ),
        ("skimmed", "skimmed"),
    ],
)
def test_homes_and_names_are_taken_out(monkeypatch, text, cleaned):
    monkeypatch.setenv("HOME", "/srv/ci")
    monkeypatch.setenv("LOGNAME", "kim")
    assert anonymous(text, "rig-7.lab") == cleaned


def test_a_drivers_text_stays_text_and_a_program_that_has_not_failed_says_so(tmp_path):
    results = failing(diagnosis=HOSTILE, details=["```", "# a title"], pictures={"actual": "?"})
    ran = gpuinterop(tmp_path, "bug", A, results, "--folder=out")
    report = (tmp_path / "out" / "report.md").read_text()
    assert "````\n```\n# a title\n````" in report
    assert not re.search(r"(?<!\\)<img|\x1b|\u202e", report)
    assert "it has not been seen to fail" in ran.out
    assert "it has not been seen to fail" in report


def test_a_plugins_route_gets_a_report_with_no_program(tmp_path):
    ran = gpuinterop(tmp_path, "bug", "mine-zeros", failing("mine/r8/2d/a.copy-to-b.copy"))
    assert "There is no reproducer in C" in ran.out
    assert {it.name for it in (tmp_path / "mine-zeros").iterdir()} == {"report.md", "doctor.txt"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["vk-gl-zeros"], "pytest's cache here has no run"),
        (["vk-gl-zero", failing()], "It has vk-gl-zeros."),
        ([B, failing()], "no driver fault called"),
        (["vk-gl-zeros", judged({A: "pass"})], "It has none."),
        (["vk-gl-zeros", failing(), "--folder=mine"], "is not an empty folder"),
    ],
)
def test_a_wrong_request_is_refused_and_costs_no_file(tmp_path, arguments, words):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "report.md").write_text("My own")
    ran = gpuinterop(tmp_path, "bug", *arguments)
    assert (ran.code, words in ran.err) == (4, True), ran.err
    assert [path.read_text() for path in tmp_path.rglob("*.md")] == ["My own"]


@pytest.mark.parametrize(
    "options",
    [("-o", "cache_dir=some where"), ("-p", "no:cacheprovider", "--gpu-results=r.jsonl")],
)
def test_the_printed_command_names_the_results_if_they_are_not_where_it_looks(tmp_path, options):
    case_option = "--gpu-case=vk-gl/rgba8/2d-mip0/gl.blit-to-vk.copy"
    run = run_pytest(tmp_path, "--gpu", "--gpu-fault=vk-blit-flipped", case_option, *options)
    [words] = re.findall(r"gpuinterop (bug .+)", run.output)
    assert gpuinterop(tmp_path, *shlex.split(words)).code == 0


def test_the_hints_in_order_report_the_whole_fault_and_keep_the_runs_files(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\ngpu_results = r.jsonl\ngpu_html = r.html")
    secret = {"MESA_CACHE_URL": "https://bo:hunter2@cache.example"}
    cases = "--gpu-case=vk-gl/rgba8/2d-mip0/gl.blit-to-*"
    options = ("--gpu-fault=vk-blit-flipped", "--gpu-machine=rig-7", "--gpu-level=full")
    run = run_pytest(tmp_path, "--gpu", *options, cases, env=secret)
    files = {path: path.read_text() for path in tmp_path.glob("r.*")}
    [again] = re.findall(r"Run a case again: +pytest (.+)", run.output)
    [(name, count)] = re.findall(r"(?m)^(vk-gl-\S+): (\d+) cases", run.output)
    assert run_pytest(tmp_path, *shlex.split(again), env=secret).last_line.count(" 1 failed") == 1

    assert gpuinterop(tmp_path, "bug", name).code == 0
    report = (tmp_path / name / "report.md").read_text()
    assert (f"## {count} failing cases" in report, "swrast" in report) == (True, True)
    assert {path: path.read_text() for path in tmp_path.glob("r.*")} == files
    assert '"resultsFile":"r.jsonl"' in files[tmp_path / "r.html"]
    assert ["rig-7" in it for it in (files[tmp_path / "r.jsonl"], report)] == [True, False]
    for text in (report, files[tmp_path / "r.jsonl"]):
        assert ("cache.example" in text, "hunter2" in text) == (True, False)
