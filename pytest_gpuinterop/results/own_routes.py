"""The routes of the user's own tests. Each test has one, made of all that it opened."""

import re
from collections.abc import Iterable, Iterator

from pytest_gpuinterop.base.records import OWN_TESTS, CaseRecord, RouteRecord

# The version of a context, which depends on what the test asked for, and not on the driver.
_CONTEXT_VERSION = re.compile(r"^[\d.]+ (\(\w+ Profile\) )?")


def own_route_name(used: Iterable[str]) -> str:
    names = sorted({re.sub(r"[^\w.-]", "-", name.lower()) for name in used})
    return f"{OWN_TESTS}:{'+'.join(names)}" if names else OWN_TESTS


def opened_by(test: CaseRecord) -> dict[str, RouteRecord]:
    return {name: route for name, route in (test.ran_on or {}).items() if route.available}


def own_route(test: CaseRecord) -> RouteRecord | None:
    """All that a test opened, as one record. None if it opened nothing."""
    parts = [route for _, route in sorted(opened_by(test).items())]
    if not parts:
        return None
    drivers = {repr(driver): driver for part in parts for driver in part.drivers}
    return RouteRecord(
        available=True,
        window=parts[0].window,
        drivers=list(drivers.values()),
        software=any(part.software for part in parts),
        emulated=any(part.emulated for part in parts),
        stand_ins=list(dict.fromkeys(each for part in parts for each in part.stand_ins)),
    )


def least_real(routes: Iterable[RouteRecord]) -> RouteRecord:
    """The one that stands for several tests' routes. It hides no mark, whatever their order."""
    return max(routes, key=lambda it: (it.emulated, it.software, bool(it.stand_ins), repr(it)))


def drivers_of(tests: Iterable[CaseRecord]) -> Iterator[tuple[str, str]]:
    """Each route with its set-up, and words for its drivers that no test's marker changes."""
    for test in tests:
        for name, route in opened_by(test).items():
            words = [
                f"{each['vendor']} {each['device']} {_CONTEXT_VERSION.sub('', each['version'])}"
                for each in route.drivers
            ]
            place = f"your own tests on {' '.join(filter(None, (name, route.window)))}"
            yield place, ", ".join([*words, "emulated"] if route.emulated else words)
