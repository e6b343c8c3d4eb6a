"""The examples with a tensor, with Vulkan and with a video frame pass, and can fail."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.faults import fault_environment
from tests.rigs.stacks import DMA_BUF
from tests.support import run_gpu

EXAMPLES = Path(__file__).parents[1] / "examples"
ON_A_RIG = pytest.mark.slow_setup(DMA_BUF.name)


def emulated_on_the_rig(folder, fault):
    """The rig has no compiler, so what it would build is built here, under its names."""
    asked = DMA_BUF.python(folder, "-c", "import platform; print(*platform.libc_ver())")
    with (
        mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder)),
        mock.patch("platform.libc_ver", return_value=tuple(asked.output.split())),
    ):
        emulation_environment({}), fault_environment(fault)
    return replace(DMA_BUF, variables=DMA_BUF.variables | {"XDG_CACHE_HOME": str(folder)})


@pytest.fixture
def run(tmp_path):
    def run_example(name, fault="", change=None):
        shutil.copytree(EXAMPLES / name, tmp_path, dirs_exist_ok=True)
        if change:
            file, old, new = change
            source = (tmp_path / file).read_text()
            assert source.count(old) == 1
            (tmp_path / file).write_text(source.replace(old, new))
        options = ("--gpu-emulate", "--gpu-no-suite", *[f"--gpu-fault={fault}"] * bool(fault))
        start = emulated_on_the_rig(tmp_path, fault).run_gpu if name == "video_frame" else run_gpu
        done = start(tmp_path, *options)
        (case,) = done.results.cases
        return done, case

    return run_example


@pytest.mark.parametrize(
    "name", ["tensor_view", "vulkan_cuda", pytest.param("video_frame", marks=ON_A_RIG)]
)
def test_it_passes(run, name):
    done, case = run(name)
    assert (done.code, case.status) == (0, "pass"), done.output


@pytest.mark.parametrize(
    ("name", "fault", "diagnosis"),
    [
        ("tensor_view", "cuda-upside-down", "the rows are in reverse order"),
        ("vulkan_cuda", "vk-cuda-buffer-shifted", "r32ui: "),
        pytest.param("video_frame", "dmabuf-cpu-nv12-as-nv21", "rgba8: ", marks=ON_A_RIG),
    ],
)
def test_it_fails_on_a_faulty_driver(run, name, fault, diagnosis):
    done, case = run(name, fault)
    assert (done.code, case.status) == (1, "mismatch"), done.output
    assert diagnosis in case.diagnosis


UNMAP = "checked(driver.cuGraphicsUnmapResources(1, self.resource, stream))"


@pytest.mark.parametrize(
    ("name", "change", "misuse"),
    [
        (
            "tensor_view",
            ("tensor_view.py", UNMAP, "pass"),
            "missing-release: .*glBlitFramebuffer uses GL texture",
        ),
        (
            "vulkan_cuda",
            ("test_simulation.py", "    program.launch", "    pass\n        program.launch"),
            "missing-acquire: step uses a shared buffer",
        ),
        pytest.param(
            "video_frame",
            ("test_player.py", "    player.draw", "    pass\n        player.draw"),
            "missing-acquire: glDrawArrays uses GL texture",
            marks=ON_A_RIG,
        ),
    ],
)
def test_its_misuse_is_named(run, name, change, misuse):
    done, case = run(name, change=change)
    assert (done.code, case.status) == (1, "mismatch"), done.output
    assert re.search(misuse, case.diagnosis), done.output
