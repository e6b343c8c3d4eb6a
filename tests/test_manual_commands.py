"""The manual's commands work as they are printed, and the tutorial shows what they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_manual import README, ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted(set(ROOT.glob("docs/*.md")) - {TUTORIAL})]
# With these, a run needs hours, a GPU or other machines. So only its options are checked.
OUT_OF_REACH = re.compile(r"--(gpu-(explore|repeat|device|expect-renderer|kernel-log)|tx)=")
OWN_TEST = "def test_it(vk_gl_texture):\n    assert not vk_gl_texture().gl.read().any()\n"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands_of(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith(("pytest ", "gpuinterop "))]


def shell(folder, command):
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTEST_ADDOPTS": "",
        "COLUMNS": "120",
        "DISPLAY": "",
        "BUILD": "tonight",
        "BUILD_ID": "Mesa",
    }
    done = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def test_the_tutorial(tmp_path):
    (tmp_path / "pytest.ini").write_text(*blocks(TUTORIAL, "ini"))
    for step in "".join(blocks(TUTORIAL, "console")).split("$ ")[1:]:
        command, *shown = step.splitlines()
        _, output = shell(tmp_path, command)
        printed = [line.split() for line in output.splitlines()]
        assert [it for it in shown if it != "..." and it.split() not in [[], *printed]] == [], (
            output
        )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The tutorial's folder, with the files that other pages take for granted."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "pytest.ini").write_text(*blocks(TUTORIAL, "ini"))
    for name in ("ci", "nightly", "tests"):
        (folder / name).mkdir()
    (folder / "tests" / "test_it.py").write_text(OWN_TEST)
    (folder / "kernel.log").touch()
    shell(folder, "pytest --gpu --gpu-save-baseline=ci/baseline.txt --gpu-results=results.jsonl")
    for name in ("old.jsonl", "nightly/first.jsonl"):
        shutil.copy(folder / "results.jsonl", folder / name)
    return folder


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: page.name)
def test_every_command_runs(page, project, tmp_path):
    folder = shutil.copytree(project, tmp_path / "project")
    for command in commands_of(page):
        own_selection = re.search("--gpu-(case|format)=", command)
        extra = " -o gpu_route= -o gpu_format= -o gpu_target=" if own_selection else ""
        if OUT_OF_REACH.search(command):
            extra += " --collect-only"
        code, output = shell(folder, command.partition(" #")[0] + extra)
        assert code in (0, 1), f"{command}\n{output}"
        assert not re.search("Traceback|RUN FAILED", output), f"{command}\n{output}"


def test_the_manual_can_be_read_in_an_hour():
    assert sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md")) <= 24_000
