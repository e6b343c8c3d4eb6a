"""An API from outside the package gets fixtures with handles, `doctor` and reproducers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import run_pytest

CASE = "toy/r8ui/buffer/toy.copy-to-toy2.copy"
HEADER = """
int toyCreate(int size);
void toyWrite(int toy, int offset, const void *data, int size);
void toyRead(int toy, int offset, void *data, int size);
"""
LIBRARY = """
#include <stdlib.h>
#include <string.h>
static char *toys[256];
static int count;
int toyCreate(int size) { return toys[++count] = calloc(size, 1), count; }
void toyWrite(int toy, int offset, const void *data, int size) {
    memcpy(toys[toy] + offset, data, getenv("TOY_FAULT") ? 0 : size);
}
void toyRead(int toy, int offset, void *data, int size) { memcpy(data, toys[toy] + offset, size); }
"""
OWN_TEST = """
def test_handles(interop_route):
    toy = interop_route("toy")
    assert (toy.ball, toy.home.ball) == ("the peer's", "the home's")
    buffer = toy.buffer(size=5)
    buffer.home.write(data := buffer.pattern())
    with buffer.acquired():
        assert (buffer.peer.read() == data).all()
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables with which the plugin and its library are found."""
    site = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("toy_plugin.py"), site)
    (site / "toy-1.dist-info").mkdir()
    (site / "toy-1.dist-info/METADATA").write_text("Name: toy\nVersion: 1\n")
    (site / "toy-1.dist-info/entry_points.txt").write_text("[pytest11]\ntoy = toy_plugin\n")
    (site / "toy.h").write_text(HEADER)
    (site / "toy.c").write_text(LIBRARY)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "libtoy.so", "toy.c"], cwd=site, check=True)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "TOY_FOLDER": str(site)}


@pytest.fixture
def gpuinterop(tmp_path, installed):
    def run(*words, **variables):
        command = [sys.executable, "-m", "pytest_gpuinterop", *words]
        environment = os.environ | installed | variables
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_the_fixtures_have_its_handles(tmp_path, installed):
    (tmp_path / "test_own.py").write_text(OWN_TEST)
    run = run_pytest(tmp_path, "--gpu", "test_own.py", env=installed)
    assert (run.code, "1 passed" in run.last_line) == (0, True), run.output


def test_doctor_has_its_route_its_binding_and_its_variables(gpuinterop, installed):
    report = json.loads(gpuinterop("doctor", "--output=json").stdout)
    assert [it["outcome"]["available"] for it in report["routes"] if it["route"] == "toy"] == [True]
    assert {it["name"]: it["version"] for it in report["bindings"]}["pluggy"]
    assert report["environment"]["TOY_FOLDER"] == installed["TOY_FOLDER"]


def test_its_reproducer_fails_only_on_a_faulty_driver(gpuinterop, tmp_path):
    written = gpuinterop("repro", CASE, "--file=bug.c")
    assert written.returncode == 0, written.stderr
    subprocess.run(written.stdout.splitlines()[1], shell=True, cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "bug").returncode == 0
    assert subprocess.run(tmp_path / "bug", env={"TOY_FAULT": "1"}).returncode == 1


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (CASE, "how to write rattle in C"),
        (CASE.replace("toy/", "silent/"), "Mime declares no `dialects`"),
    ],
)
def test_no_program_is_written_without_some_of_its_calls(gpuinterop, tmp_path, case, words):
    refused = gpuinterop("repro", case, TOY_UNDECLARED="1")
    assert (refused.returncode, words in refused.stderr) == (4, True), refused.stderr
    assert not list(tmp_path.iterdir())
