"""`gpuinterop repro`, up to the file that it writes."""

import os
import subprocess
from unittest import mock

import pytest

from pytest_gpuinterop.cli.main import main
from tests.drivers.stand_in import stand_in_environment

CASE = "vk-gl/rgba8/2d/gl.upload-to-vk.copy"
NAME = "vk-gl_rgba8_2d_gl.upload-to-vk.copy.c"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_one_file_is_written_and_its_compile_line_is_printed(folder, capsys):
    assert main(["repro", CASE]) == 0
    assert [path.name for path in folder.iterdir()] == [NAME]
    compile_line = capsys.readouterr().out.splitlines()[1].strip()
    assert compile_line.startswith("cc ")
    assert f" * Build: {compile_line}\n" in (folder / NAME).read_text()


@pytest.mark.parametrize("name", ["new folder/it's $HOME; true.c", "-x.c"])
def test_the_printed_commands_work_for_an_awkward_name(name, capsys):
    assert main(["repro", CASE, f"--file={name}"]) == 0
    commands = capsys.readouterr().out.partition("\n")[2]
    done = subprocess.run(["sh", "-e"], input=commands, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "PASS" in done.stdout


@pytest.mark.parametrize("pasted", [f" {CASE.upper()}\r", f"gpu::{CASE}", f"{CASE},Fail,mismatch"])
def test_an_id_is_taken_as_it_is_pasted(folder, pasted):
    assert main(["repro", pasted]) == 0
    assert (folder / NAME).exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["vk-gl/rgba9/2d/gl.upload-to-vk.copy"], "The nearest is vk-gl/rgba"),
        (["vk-gl/rgba8/2d/gl.uplod-to-vk.copy"], f"The nearest is {CASE}."),
        (["rgba8"], "A case id looks like"),
        (["vk-gl/rgb8/2d/gl.upload-to-vk.copy"], "the case is unsupported here"),
        (
            ["cuda-gl/scenario/decoy.buffer.gl-to-cuda", "--device=no such GPU"],
            "cuda-gl is unavailable here",
        ),
        ([CASE, "egl-image/rgba8/2d/gl.upload-to-gles.sample"], "of one route"),
        ([CASE, "--fault=vk-fast-claer"], "The nearest is vk-fast-clear"),
        ([CASE, "--file=notes.txt"], "ends in .c"),
        ([CASE, "--file=/dev/null/x.c"], "Cannot write"),
    ],
)
def test_what_has_no_reproducer_is_refused_in_one_line(folder, capsys, arguments, words):
    assert main(["repro", *arguments]) == 4
    [line] = capsys.readouterr().err.splitlines()
    assert words in line
    assert not list(folder.iterdir())


def test_only_a_reproducer_is_written_over(folder, capsys):
    assert main(["repro", CASE]) == main(["repro", CASE]) == 0
    mine = folder / "driver.c"
    mine.write_text("int work;\n")
    assert main(["repro", CASE, "--file=driver.c"]) == 4
    assert "is not a reproducer" in capsys.readouterr().err
    assert mine.read_text() == "int work;\n"


def test_a_case_of_pycuda_gets_the_program_of_the_same_case_without_it(folder, capsys):
    plain = "cuda-gl/r8/2d/gl.upload-to-cuda.copy"
    with mock.patch.dict(os.environ, stand_in_environment()):
        assert main(["repro", f"{plain}/pycuda", "--file=bug.c"]) == 0
    assert "C cannot call pycuda" in capsys.readouterr().err
    assert f"Case:     {plain}\n" in (folder / "bug.c").read_text()


def test_where_no_driver_shares_it_is_recorded_on_the_emulator(capsys):
    assert main(["repro", "cl-gl/r8/2d/gl.upload-to-cl.copy"]) == 0
    assert capsys.readouterr().err.startswith("Recorded on this machine (emulated).")
