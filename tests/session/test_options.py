"""Selection, ini keys and wrong options. None of these loads a driver."""

from pathlib import Path

import pytest

from pytest_gpuinterop.base.option_table import OPTIONS
from tests.session.ids import R8, RGBA8, SMOKE, only

PRECIOUS = '{"type":"run","precious'


def collected(project, *arguments):
    run = project.pytest("--gpu", "--collect-only", "-q", *arguments)
    assert run.code == 0, run.output
    assert project.steps == []
    lines = run.output.splitlines()
    return [line.removeprefix("gpuinterop::") for line in lines if "::" in line]


def parts(ids, index):
    return {case_id.split("/")[index] for case_id in ids}


def test_lists_take_commas_repeats_globs_and_any_letter_case(project):
    ids = collected(
        project, "--gpu-route", "FAKE", "--gpu-format=GL_R8, rgba*f", "--gpu-format", "rg8,"
    )
    assert (parts(ids, 0), parts(ids, 1)) == ({"fake"}, {"r8", "rg8", "rgba16f"})
    assert parts(collected(project, "--gpu-route=fake", "--gpu-target=?d"), 2) == {"2d", "3d"}
    assert parts(collected(project, "--gpu-case=fake/scenario/*"), 1) == {"scenario"}
    assert collected(project, only(R8, R8.upper(), f"gpuinterop::{RGBA8}")) == [R8, RGBA8]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\ngpu_route = fake\ngpu_format = r8, rg8\ngpu_timeout = 2.5"),
        (
            "pyproject.toml",
            '[tool.pytest.ini_options]\ngpu_route = "fake"\ngpu_format = ["r8", "rg8"]\ngpu_seed=3',
        ),
    ],
)
def test_the_command_line_overrides_the_ini_file(project, name, text):
    project.write(name, text)
    assert parts(collected(project), 1) == {"r8", "rg8"}
    assert parts(collected(project, "--gpu-format=rgba8"), 1) == {"rgba8"}


def test_stray_tests_in_the_folder_are_not_collected_and_nothing_is_written(project):
    project.write("test_stray.py", "raise SystemError")
    assert collected(project, only(R8), "--gpu-results=r.jsonl") == [R8]
    assert not (project.folder / "r.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--gpu-route=vkgl", "The nearest is vk-gl."),
        ("--gpu-format=rgba16-f", "The nearest is rgba16f."),
        ("--gpu-target=cub", "The nearest is cube."),
        (f"--gpu-case={R8[:-1]}", f"The nearest is {R8}."),
        ("--gpu-case=fake/rg8/*/1x1", "only at a higher --gpu-level"),
        ("--gpu-target=buffer", "no case matches"),
        ("--gpu-level=fast", "The choices are smoke, quick, default, full."),
        ("--gpu-window=glx", "The choices are auto, egl, glfw, udmabuf, dma-heap, gbm."),
        ("--gpu-fault=cl-swap", "The nearest is cl-"),
        ("--gpu-timeout=nan", "seconds above 0"),
        ("--gpu-seed=1.5", "whole number"),
        ("--gpu-shard=0/2", "I from 1 to N"),
        ("--gpu-expect-renderer=(", "not a regular expression"),
        ("--gpu-device=0,1", "add -n"),
        ("--gpu-baseline=", "--gpu-baseline is empty"),
        ("--gpu-baseline=none.txt", "Cannot read"),
        ("--gpu-save-baseline=conftest.py", "conftest.py:1:"),
        ("--gpu-html=.", "it is a folder"),
        ("--gpu-html=conftest.py/page.html", "cannot write"),
        ("--gpu-html=results.jsonl", "would be lost"),
        ("--gpu-resume", "not a results file"),
        ("--gpu-results=conftest.py", "holds a part of the project"),
        ("--junitxml=faults.json", "holds a JSON file"),
        ("missing_folder", "not found"),
    ],
)
def test_a_wrong_option_gets_one_message_and_loses_nothing(project, arguments, message):
    project.write("results.jsonl", PRECIOUS)
    run = project.gpu(*SMOKE, arguments)
    assert run.code == 4
    assert message in run.output
    assert "Traceback" not in run.output
    assert project.read("results.jsonl") == PRECIOUS
    assert project.steps == []


def test_a_file_after_a_space_must_not_hide_the_ini_file(project, tmp_path):
    project.write("pytest.ini", "[pytest]\ngpu_route = fake")
    outside = tmp_path / "skips.txt"
    outside.touch()
    run = project.pytest("--gpu", "--gpu-skips", str(outside))
    assert run.code == 4
    assert f"write --gpu-skips={outside}, with an equals sign" in run.output

    project.write("skips.txt", "")
    assert parts(collected(project, "--gpu-skips", "skips.txt"), 0) == {"fake"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [int]", "is not a subclass of Route"),
        ("return [FaultyRoute, SameName]", "two routes are named fake"),
        ("class Local(FaultyRoute): name = 'local'\n    return [Local]", "at the top level"),
    ],
)
def test_a_wrong_route_from_the_hook_is_a_usage_error(project, body, message):
    hook = f"class SameName(FaultyRoute): pass\ndef pytest_gpuinterop_routes():\n    {body}\n"
    project.write("conftest.py", project.read("conftest.py") + hook)
    run = project.gpu()
    assert run.code == 4
    assert message in run.output


def test_the_manual_has_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "options.md").read_text()
    for option in OPTIONS.values():
        assert f"`{option.flag}" in manual
        assert (f"`{option.ini_key}`" in manual) == bool(option.ini_type)
