"""Running one case, and putting what came of it into words."""

import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_gpuinterop.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.routes.route import Route
from pytest_gpuinterop.suite.blame import Spoiled, blame_of, control_apis, run_control
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.contents import WrongData
from pytest_gpuinterop.suite.exchange import run_exchange

INTERMITTENT = "this is intermittent: the same case passed when it was run again"

_HOST_WAITS = "finish"
_REPEATS = 3
_SECONDS_FOR_REPEATS = 1.0  # So that they do not turn a slow failure into a timeout.


@dataclass
class Verdict:
    status: str
    blame: str | None = None
    diagnosis: str | None = None
    cause: str | None = None
    kind: str | None = None
    details: list[str] = field(default_factory=list)
    pictures: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    death_after_others: str | None = None
    led_by: list[str] = field(default_factory=list)
    sticky: bool = False  # This process is of no more use, and blame must be found in another.


def _failure(error: Mismatch | Refused) -> Verdict:
    status, cause = "refused", Cause.REFUSED
    if isinstance(error, Mismatch):
        status, cause = "mismatch", error.cause
    verdict = Verdict(status, None, str(error), cause.value, cause.kind, sticky=is_sticky(error))
    if isinstance(error, WrongData):
        verdict.details, verdict.pictures = error.diagnosis.details, error.diagnosis.pictures
    return verdict


def _attempt(route: Route, case: Case, seed: int) -> Verdict:
    run = case.scenario.run if case.scenario else run_exchange
    try:
        run(route, case, derive_seed(seed, case.id))
    except Unsupported as declined:
        if not is_sticky(declined):
            return Verdict("unsupported", diagnosis=str(declined))
        verdict = _failure(Refused(f"{declined}, and the driver is no longer usable"))
        verdict.sticky = True
        return verdict
    except (Mismatch, Refused) as error:
        return _failure(error)
    except Spoiled:
        return Verdict("pass", sticky=True)
    return Verdict("pass")


def _passes(route: Route, case: Case, seed: int, deadline: float) -> Iterator[bool]:
    """Whether each of a few more runs passes. There is always one, and more until `deadline`."""
    for _ in range(_REPEATS):
        again = _attempt(route, case, seed)
        if again.sticky:
            raise Spoiled
        yield again.status == "pass"
        if time.monotonic() > deadline:
            return


def _investigate(route: Route, case: Case, seed: int, verdict: Verdict, deadline: float) -> None:
    """Find whether a failure repeats, and whose it is. Raises `Spoiled`."""
    repeatable = case.scenario is None or case.scenario.repeatable
    if repeatable and time.monotonic() < deadline and any(_passes(route, case, seed, deadline)):
        verdict.diagnosis = f"{verdict.diagnosis}; {INTERMITTENT}"
    blame = blame_of({name: run_control(route, case, name, seed) for name in control_apis(case)})
    has_control = _HOST_WAITS in route.syncs and (case.sync or route.usual_sync) != _HOST_WAITS
    if repeatable and has_control and blame in ("sharing", "unknown"):
        waiting = case._replace(sync=_HOST_WAITS)
        blame = SYNCHRONISATION if all(_passes(route, waiting, seed, deadline)) else blame
    verdict.blame = blame


def _judge(route: Route, case: Case, seed: int) -> Verdict:
    deadline = time.monotonic() + _SECONDS_FOR_REPEATS
    verdict = _attempt(route, case, seed)
    if verdict.status in ("refused", "mismatch") and not verdict.sticky:
        try:
            _investigate(route, case, seed, verdict, deadline)
        except Spoiled:
            verdict.sticky = True
    return verdict


def run_case(route: Route, case: Case, seed: int) -> Verdict:
    start = time.perf_counter()
    try:
        verdict = _judge(route, case, seed)
    except Exception as error:
        verdict = Verdict(
            "error",
            diagnosis=f"a fault in pytest-gpuinterop, not in the driver: {error!r}",
            details=traceback.format_exc().splitlines(),
            sticky=is_sticky(error),
        )
    verdict.seconds = round(time.perf_counter() - start, 6)
    return verdict
