"""What runs inside a route's child: it holds the one open route between calls."""

import gc
import sys
from dataclasses import asdict
from typing import Any

from pytest_gpuinterop.apis.stand_ins import stand_ins
from pytest_gpuinterop.errors import InteropError
from pytest_gpuinterop.isolation.reference import resolve
from pytest_gpuinterop.routes.opening import as_unavailable, open_route
from pytest_gpuinterop.routes.route import Route
from pytest_gpuinterop.suite.blame import Spoiled, run_control
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.verdict import run_case

_route: Route
_spoiled = False


def load(route_reference: list[str]) -> None:
    """Do the imports, which touch no driver and so are not timed as the driver's work."""
    resolve(*route_reference)


def _allow_many_files() -> None:
    """Or a driver that leaks a descriptor in each case would fail every case after the 1,024th."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def open_on(route_reference: list[str], window: str, device: str) -> dict[str, Any]:
    """Open the route, and give the fields of a `RouteIdentity`."""
    global _route
    _allow_many_files()
    try:
        _route = open_route(resolve(*route_reference), window, device)
        drivers = _route.drivers()
    except InteropError as error:
        problem = as_unavailable(error)
        why = {"reason": problem.reason, "remedy": problem.remedy, "kind": problem.cause.kind}
        return {"available": False, **why}
    gc.freeze()  # The bindings' many objects need not be searched again and again.
    return {
        "available": True,
        "window": window,
        "drivers": [asdict(driver) for driver in drivers],
        "software": any(driver.software for driver in drivers),
        "emulated": bool(_route.emulated),
        "stand_ins": stand_ins(),
    }


def run(case_id: str, seed: int) -> dict[str, Any]:
    global _spoiled
    if _spoiled:  # It was sent ahead. The parent will send it again, to a fresh child.
        return {}
    verdict = run_case(_route, _case(case_id), seed)
    _spoiled = verdict.sticky
    return {name: value for name, value in vars(verdict).items() if value}  # The rest is default.


def control(case_id: str, api_name: str, seed: int) -> bool | None:
    try:
        return run_control(_route, _case(case_id), api_name, seed)
    except Spoiled:
        return False  # The parent replaces this process after any failed control.


def close() -> None:
    _route.close()
    _route.gl.close()


def _case(case_id: str) -> Case:
    case = find_case(type(_route), case_id)
    if case is None:
        raise LookupError(f"the route has no case {case_id} in the child process")
    return case
