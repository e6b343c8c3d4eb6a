"""A route over external memory is a few declarations, and needs no OpenGL."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from pytest_gpuinterop.apis.external import BINARY
from pytest_gpuinterop.routes.external_memory import Semaphores
from tests.apis.vulkan.driving import VALIDATION, complaints
from tests.rigs.stacks import SWIFTSHADER
from tests.support import run_gpu

CASES = ("bgra8/*", "rgba8/2d/vk*.copy-to-vk*.copy/*", "scenario/rounds.*.2d.*", "scenario/del*")


@pytest.mark.parametrize(
    ("driver", "semaphores"),
    [(VALIDATION, "unsupported"), ({"VK_ICD_FILENAMES": SWIFTSHADER}, "pass")],
    ids=["lavapipe-validated", "swiftshader"],
)
def test_vulkan_shares_bgra8_with_itself(tmp_path, driver, semaphores):
    shutil.copy(Path(__file__).with_name("vulkan_twice.py"), tmp_path / "conftest.py")
    routes = ("home-exports", "peer-exports")
    ids = ",".join(f"{route}/{glob}" for route in routes for glob in CASES)
    run = run_gpu(tmp_path, f"--gpu-case={ids}", "-s", env=driver)
    assert run.code == 0, run.output
    assert complaints(run.output) == []
    for route in routes:
        assert [each["api"] for each in run.results.run.routes[route].drivers] == ["vulkan"] * 2
        for name in (
            "bgra8/2d/vk.copy-to-vk2.sample",
            "bgra8/2d/vk2.blit-to-vk.copy",
            "bgra8/2d/vk2.copy-to-vk.copy",
            "rgba8/2d/vk.copy-to-vk2.copy/linear",
            "scenario/delete-vk-first.2d.vk2",
        ):
            assert run.statuses[f"{route}/{name}"] == "pass"
        assert run.statuses[f"{route}/scenario/rounds.semaphore.2d.vk-to-vk2"] == semaphores


def test_the_host_waits_between_two_signals_of_one_semaphore():
    calls = Mock()
    calls.vk.semaphores = calls.gl.semaphores = [BINARY]
    calls.vk.export_semaphore.return_value = ("a semaphore", 3)
    semaphores = Semaphores(calls.vk, calls.gl)
    semaphores.share()
    calls.reset_mock()
    for giver, taker in ((calls.gl, calls.vk), (calls.vk, calls.gl), (calls.vk, calls.gl)):
        semaphores.hand_over(giver, [], taker, [], BINARY)
    assert [name for name, _, _ in calls.mock_calls] == [
        *("gl.release", "vk.acquire", "vk.release", "gl.acquire"),
        *("gl.side.finish", "vk.release", "gl.acquire"),
    ]
