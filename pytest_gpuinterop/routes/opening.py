"""Opening a route and recording how that went, for the suite, the fixtures and `doctor` alike."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace

from pytest_gpuinterop.apis.side import Driver, Opening, Side
from pytest_gpuinterop.apis.stand_ins import stand_ins
from pytest_gpuinterop.apis.windows import is_wine
from pytest_gpuinterop.base.causes import DRIVER_FAULTS, Cause
from pytest_gpuinterop.base.errors import InteropError, Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.base.records import RouteRecord
from pytest_gpuinterop.routes.base import BaseRoute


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
    described = [asdict(driver) for driver in drivers]
    return RouteRecord(True, setup, described, software, bool(emulated), stand_ins=stand_ins())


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
