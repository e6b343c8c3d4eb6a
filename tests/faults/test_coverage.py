"""The default level uses each item of a route's specifications, or a reason says why not."""

import pytest

from pytest_gpuinterop.routes import BUILTIN_ROUTES
from tests.coverage.page import objections
from tests.coverage.traces import judged_calls
from tests.rigs.stacks import ANGLE, ZINK_SWIFTSHADER

# Mesa's own drivers for CPUs have no semaphores.
WITH_SEMAPHORES = {"vk-gl": ZINK_SWIFTSHADER, "vk-vk": ZINK_SWIFTSHADER, "vk-gles": ANGLE}


@pytest.mark.slow_setup("faults")
@pytest.mark.parametrize("route", [it.name for it in BUILTIN_ROUTES if it.platform != "win32"])
def test_no_item_is_unexplained(route, sound_run, tmp_path):
    calls = (sound_run(route) / "calls").read_text()
    if rig := WITH_SEMAPHORES.get(route):
        cases = f"--gpu-case={route}/*/in-*,{route}/scenario/rounds.semaphore.*"
        run = rig.run_gpu(tmp_path, cases, "--gpu-trace=trace")
        calls += judged_calls(tmp_path / "trace", run.results)
    found = objections(route, calls)
    assert not found, "\n".join(found)
