"""Runs vk-gl cases in a process of their own, where variables can steer the drivers."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]

VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": os.pathsep.join(
        (
            "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
            "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
        )
    ),
}

_PRELUDE = """
import re
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop import Opening
from pytest_gpuinterop.routes.gl.vk_gl import VKGLRoute
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.verdict import run_case
"""
_RUN = """
try:
    route = open_route(VKGLRoute, Opening("egl"))
except Unavailable as error:
    print("unavailable", error.cause.kind, error)
else:
    for case in cases(VKGLRoute, "default"):
        if re.search({pattern!r}, case.id):
            print("case", run_case(route, case, 0).status, case.id, flush=True)
    route.close()
"""


def drive(pattern, set_up="", **environment):
    """The output of running the default cases that match, after the Python code `set_up`."""
    program = _PRELUDE + set_up + _RUN.format(pattern=pattern)
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def statuses(output):
    """Each case's status by id."""
    rows = (line.split() for line in output.splitlines() if line.startswith("case "))
    return {case_id: status for _, status, case_id in rows}


def complaints(output):
    return [line for line in output.splitlines() if "Validation " in line]
