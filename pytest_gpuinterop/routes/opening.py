"""Opening a route, finding whether it shares anything, and recording how that went.

The suite, the fixtures, reproducers and `doctor` all do so here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from itertools import product

from pytest_gpuinterop.apis.builds import open_gpus, with_libraries
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver, Opening, Side, stand_ins
from pytest_gpuinterop.apis.windows import is_wine
from pytest_gpuinterop.base.causes import DRIVER_FAULTS, Cause
from pytest_gpuinterop.base.errors import InteropError, Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS
from pytest_gpuinterop.routes.base import BaseRoute, shares
from pytest_gpuinterop.routes.refusals import PLAINEST


def _plainest_first(route: type[BaseRoute]) -> Iterator[Spec]:
    formats = dict.fromkeys([PLAINEST.format, *ALL_FORMATS.values()])
    for fmt, target, peer in product(formats, TARGETS.values(), route.peers):
        if shares(route, peer, fmt, target):
            yield replace(Spec.default(fmt, target), peer=peer.prefix)


def why_nothing_is_shared(route: BaseRoute) -> Unavailable | None:
    """None as soon as one object is. A refusal of something required is the driver's fault."""
    obstacles: list[tuple[Spec, Refused | Unsupported]] = []
    for spec in _plainest_first(type(route)):
        if not (obstacle := route.obstacle_to(spec)):
            return None
        obstacles.append((spec, obstacle))
    if not obstacles:
        return None
    spec, obstacle = max(obstacles, key=lambda each: isinstance(each[1], Refused))
    reason = f"it opens, and shares nothing: for {spec.format} {spec.target}, {obstacle}"
    if isinstance(obstacle, Refused):
        return Unavailable(reason, "Report this to the driver's vendor", Cause.REFUSED)
    return Unavailable(reason, route.remedy)


def setups_to_try(route_class: type[BaseRoute], chosen: str | None) -> tuple[str, ...]:
    """The route's own, unless one is chosen that means something to its home."""
    known = (*route_class.home.setups, *route_class.setups)
    return (chosen,) if chosen and chosen in known else route_class.setups


def try_setups(
    setups: Iterable[str], attempt: Callable[[str], RouteRecord]
) -> tuple[RouteRecord, dict[str, RouteRecord]]:
    """The record of the first set-up that opens, or of why none does. And those that failed."""
    failures: dict[str, RouteRecord] = {}
    for setup in setups:
        if (record := attempt(setup)).available:
            return record, failures
        failures[setup] = record
    return one_explanation(failures), failures


def open_route(route_class: type[BaseRoute], opening: Opening) -> BaseRoute:
    """Open a home, and the route beside it. Raises an `InteropError`."""
    home_side = route_class.open_home(opening)
    try:
        return open_beside(route_class, home_side)
    except Unavailable:
        home_side.close()
        raise


def open_beside(route_class: type[BaseRoute], home_side: Side) -> BaseRoute:
    """Open a route on a home that is open. Every refusal becomes `Unavailable`."""
    try:
        route = route_class(home_side)
    except (Mismatch, Refused, Unsupported) as error:
        raise _as_unavailable(error) from None
    route.emulated = route.emulated or is_wine()  # No Windows driver shares there.
    return route


def _as_unavailable(error: InteropError) -> Unavailable:
    if isinstance(error, Unavailable):
        return error
    cause = Cause.NO_CONTEXT if isinstance(error, Unsupported) else Cause.REFUSED
    return Unavailable(str(error), "Run `gpuinterop doctor` to see the drivers", cause)


def record_of_success(setup: str, drivers: list[Driver], emulated: bool) -> RouteRecord:
    software = any(driver.software for driver in drivers)
    described = [asdict(it if it.libraries else with_libraries(it)) for it in drivers]
    record = RouteRecord(True, setup, described, software, bool(emulated), stand_ins=stand_ins())
    return replace(record, gpus=open_gpus()) if record.uses_a_gpu else record


def record_of_failure(error: InteropError) -> RouteRecord:
    """What a driver's answer means if it comes while a route opens."""
    problem = _as_unavailable(error)
    return RouteRecord(False, reason=problem.reason, remedy=problem.remedy, kind=problem.cause.kind)


def one_explanation(failures: Mapping[str, RouteRecord]) -> RouteRecord:
    """The first set-up's reason, unless another met a fault of ours or of a driver."""
    main = max(failures.values(), key=lambda it: (it.kind == "error", it.kind in DRIVER_FAULTS))
    others = [
        f"With {setup} it failed too: {failure.reason}. {failure.remedy}"
        for setup, failure in failures.items()
        if failure.reason != main.reason
    ]
    return replace(main, remedy=". ".join([main.remedy, *others]))
