"""What runs inside a route's child: it holds the one open route between calls."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base import trace
from pytest_gpuinterop.base.child_main import Locator
from pytest_gpuinterop.base.errors import InteropError
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.opening import (
    open_route,
    record_of_failure,
    record_of_success,
    why_nothing_is_shared,
)
from pytest_gpuinterop.runner.kernel_log import USUAL_PATH, VARIABLE, KernelLog
from pytest_gpuinterop.suite.blame import Spoiled, run_control
from pytest_gpuinterop.suite.case import Case, limited_to
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.precedents import Precedents
from pytest_gpuinterop.suite.verdict import run_case

_IN_ID = ("id", "route", "format", "target")

_route: BaseRoute
_spoiled = False
_precedents = Precedents()
_trouble: Callable[[], list[str]] = list  # What the kernel has said of our GPUs since last asked.


def _allow_many_files() -> None:
    """Or a driver that leaks a descriptor in each case would fail every case after the 1,024th."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def open_on(route: Locator, setup: str, device: str) -> RouteRecord:
    global _route, _trouble
    _allow_many_files()
    trace.heading(f"opening {route.name} {setup}")
    try:
        _route = open_route(route.load(), Opening(setup, device))
        drivers = _route.drivers()
    except InteropError as error:
        return record_of_failure(error)
    gc.freeze()  # The bindings' many objects need not be searched again and again.
    record = record_of_success(setup or _route.home_side.setup, drivers, _route.emulated)
    with suppress(OSError):  # The parent has said so.
        if record.uses_a_gpu:
            log = KernelLog(os.environ.get(VARIABLE, USUAL_PATH))
            _trouble = partial(log.news, record.gpus)
    return replace(record, lacks=_route.lacks())


def open_home(route: Locator, setup: str, device: str) -> RouteRecord:
    try:
        side = route.load().open_home(Opening(setup, device))
    except InteropError as error:
        return record_of_failure(error)
    return record_of_success(setup, [side.driver], emulated=False)


def try_sharing() -> RouteRecord | None:
    """A record that says so, if the open route shares nothing at all."""
    trace.heading("sharing a first object")
    problem = why_nothing_is_shared(_route)
    return replace(record_of_failure(problem), shares_nothing=True) if problem else None


def run(case_id: str, seed: int, timeout: float) -> dict[str, Any]:
    """The fields of the case's record that its id and the defaults do not give."""
    global _spoiled
    if _spoiled:  # It was sent ahead. The parent will send it again, to a fresh child.
        return {}
    trace.heading(case_id)
    record = run_case(_route, _case(case_id), seed, timeout, _precedents)
    # It stops here after a GPU's trouble, so that the parent knows whose that was.
    _spoiled = record.sticky = record.sticky or bool(_trouble())
    return {name: value for name, value in vars(record).items() if value and name not in _IN_ID}


def control(case_id: str, api_name: str, seed: int, timeout: float) -> bool | None:
    trace.heading(f"{case_id}, in {api_name} alone")
    try:
        with limited_to(timeout):
            return run_control(_route, _case(case_id), api_name, seed)
    except Spoiled:
        return False  # The parent replaces this process after any failed control.


def close() -> None:
    trace.heading("closing")
    _route.close()
    _route.home_side.close()


def route_and_case(case_id: str) -> tuple[BaseRoute, Case]:
    return _route, _case(case_id)


def _case(case_id: str) -> Case:
    case = find_case(type(_route), case_id)
    if case is None:
        raise LookupError(f"the route has no case {case_id} in the child process")
    return case
