"""Run a test's body in a process that loads the stand-in, so that this one loads no driver."""

import functools
import importlib
import multiprocessing
import os
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from unittest import mock

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS
from pytest_gpuinterop.routes.gl.cuda_gl import CUDAGLRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.verdict import run_case
from tests.drivers.stand_in import stand_in_environment


def _start(fault):
    variables = {**stand_in_environment(), "GPUINTEROP_FAULT": fault and f"route=cuda-gl {fault}"}
    worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with mock.patch.dict(os.environ, variables):
        worker.submit(int).result()  # The first job starts the process.
    return worker


_sound_worker = functools.cache(lambda: _start(""))


def _run_body(module, name, arguments):
    try:
        getattr(importlib.import_module(module), name).__wrapped__(**arguments)
    except BaseException:
        return traceback.format_exc()
    return None


def on_stand_in(test=None, *, alone=False, fault=""):
    """Tests share one process, unless they ask to be `alone`, or have a fault.

    A fault is given here or as the parameter `fault`, in the words of the emulator's fault.h.
    """
    if test is None:
        return functools.partial(on_stand_in, alone=alone, fault=fault)

    @functools.wraps(test)
    def run(**arguments):
        job = (_run_body, test.__module__, test.__name__, arguments)
        injected = arguments.get("fault", fault)
        if alone or injected:
            with _start(injected) as worker:
                failure = worker.submit(*job).result()
        else:
            failure = _sound_worker().submit(*job).result()
        assert failure is None, failure

    return run


# For test bodies.


@functools.cache
def route():
    return open_route(CUDAGLRoute, Opening("egl"))


def spec_of(fmt="rgba8", target="2d", **changes):
    plain = Spec.default(ALL_FORMATS[fmt], TARGETS[target])
    return Spec(**vars(plain) | changes)


def shared(*arguments, **changes):
    return closing(route().share(spec_of(*arguments, **changes)))


def verdict(case_id):
    return run_case(route(), find_case(CUDAGLRoute, f"cuda-gl/{case_id}"), 0)
