"""Running one case, and putting what came of it into words."""

import math
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from pytest_gpuinterop.base.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.errors import Crashed, Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.blame import Spoiled, blame_of, control_apis, run_control
from pytest_gpuinterop.suite.case import HOST_WAITS, Case, limited_to
from pytest_gpuinterop.suite.contents import WrongData, with_cards
from pytest_gpuinterop.suite.exchange import run_with_modifiers
from pytest_gpuinterop.suite.other_readers import asking_other_readers
from pytest_gpuinterop.suite.precedents import Precedents, Verdict

INTERMITTENT = "this is intermittent: the same case passed when it was run again"
BY_PRECEDENT = "the blame is that of cases like it; run it alone for controls and pictures"

_REPEATS = 3
_SECONDS_FOR_REPEATS = 1.0  # So that they do not turn a slow failure into a timeout.


class _Outcome(NamedTuple):
    """How one run of a case ended, before anything is diagnosed."""

    error: Mismatch | Refused | Unsupported | None = None
    sticky: bool = False  # This process is of no more use, and blame must be found in another.
    modifiers: Sequence[str] = ()  # Those that passed, of a case that tries each.
    cost: Cost | None = None


@contextmanager
def _noticing_loss(route: BaseRoute) -> Iterator[None]:
    """A context that has ended explains whatever the case made of it, and spoils the next."""
    try:
        yield
    except Exception as error:
        if not is_sticky(error):
            route.home_side.check_alive()
        raise
    route.home_side.check_alive()


def _attempt(route: BaseRoute, case: Case, seed: int) -> _Outcome:
    passed: list[str] = []
    run = case.scenario.run if case.scenario else partial(run_with_modifiers, passed=passed)
    try:
        with _noticing_loss(route):
            cost = run(route, case, derive_seed(seed, case.id))
    except (Mismatch, Refused, Unsupported) as error:
        sticky = is_sticky(error)
        if sticky and isinstance(error, Unsupported):
            return _Outcome(Refused(f"{error}, and the driver is no longer usable"), sticky)
        return _Outcome(error, sticky, passed)
    except Spoiled:
        return _Outcome(sticky=True)
    return _Outcome(modifiers=passed, cost=cost)


def verdict_on(error: Mismatch | Refused) -> tuple[str, str, str]:
    """The status, the cause and its kind."""
    status, cause = "refused", Cause.REFUSED
    if isinstance(error, Mismatch):
        status, cause = "mismatch", error.cause
    elif isinstance(error, Crashed):
        status, cause = "crash", Cause.CRASH
    return status, cause.value, cause.kind


def _record_of(route: BaseRoute, case: Case, outcome: _Outcome) -> CaseRecord:
    error = outcome.error
    record = CaseRecord(case.id, case.route, case.format, case.target, "pass")
    record.layout = None if isinstance(error, Unsupported) else route.layout_of(case.spec)
    record.sticky, record.modifiers = outcome.sticky, [*outcome.modifiers]
    if outcome.cost:
        record.cost, record.diagnosis = outcome.cost, str(outcome.cost)
    elif isinstance(error, Unsupported):
        record.status, record.diagnosis = "unsupported", str(error)
    elif error:
        record.diagnosis, (record.status, record.cause, record.kind) = str(error), verdict_on(error)
    if isinstance(error, WrongData):
        record.details = [*error.diagnosis.details]
        record.second_cause = error.diagnosis.second_cause and error.diagnosis.second_cause.value
    return record


def run_once(route: BaseRoute, case: Case, seed: int) -> tuple[CaseRecord, Exception | None]:
    """With no repeats and no controls. It gives what was raised too."""
    outcome = _attempt(route, case, seed)
    return _record_of(route, case, outcome), outcome.error


def _again(route: BaseRoute, case: Case, seed: int) -> Exception | None:
    outcome = _attempt(route, case, seed)
    if outcome.sticky:
        raise Spoiled
    return outcome.error


def _passes(route: BaseRoute, case: Case, seed: int, deadline: float) -> Iterator[bool]:
    """Whether each of a few more runs passes. There is always one, and more until `deadline`."""
    for _ in range(_REPEATS):
        yield _again(route, case, seed) is None
        if time.monotonic() > deadline:
            return


def _investigate(
    route: BaseRoute, case: Case, seed: int, record: CaseRecord, deadline: float
) -> Verdict:
    """Find whether a failure repeats, and whose it is. Raises `Spoiled`."""
    repeatable = is_steady = case.scenario is None or case.scenario.repeatable
    if repeatable and time.monotonic() < deadline and any(_passes(route, case, seed, deadline)):
        record.diagnosis, is_steady = f"{record.diagnosis}; {INTERMITTENT}", False
    blame = blame_of({name: run_control(route, case, name, seed) for name in control_apis(case)})
    has_control = HOST_WAITS in route.syncs and (case.sync or route.usual_sync) != HOST_WAITS
    if repeatable and has_control and blame in ("sharing", "unknown"):
        waiting = case._replace(sync=HOST_WAITS)
        blame = SYNCHRONISATION if all(_passes(route, waiting, seed, deadline)) else blame
    record.blame, is_steady = blame, is_steady and blame != SYNCHRONISATION
    return Verdict(blame, is_steady, is_steady and _ask_other_readers(route, case, seed, record))


def _ask_other_readers(route: BaseRoute, case: Case, seed: int, record: CaseRecord) -> bool:
    if record.status != "mismatch":
        return False
    with asking_other_readers() as right_readers:
        error = _again(route, case, seed)
    if right_readers and isinstance(error, WrongData):
        record.diagnosis, record.cause = str(error), error.cause.value
        record.kind = error.cause.kind
    return bool(right_readers)


def _draw(route: BaseRoute, case: Case, seed: int, wrong: WrongData, again: bool) -> dict[str, str]:
    with with_cards():
        error = _again(route, case, seed) if again else None
    return (isinstance(error, WrongData) and error.card_pictures()) or wrong.diagnosis.draw()


def _judge(route: BaseRoute, case: Case, seed: int, precedents: Precedents) -> CaseRecord:
    deadline = time.monotonic() + _SECONDS_FOR_REPEATS
    outcome = _attempt(route, case, seed)
    record = _record_of(route, case, outcome)
    if record.status not in ("refused", "mismatch") or record.sticky:
        return record
    cause = record.cause  # Before other readers have had their say.
    try:
        if verdict := precedents.verdict_on(case, cause):
            record.blame = verdict.blame
            record.details.append(BY_PRECEDENT)
            if verdict.is_the_readers or cause in (Cause.LOST_WRITE, Cause.STALE):
                _ask_other_readers(route, case, seed, record)
            return record
        precedents.add(case, cause, _investigate(route, case, seed, record, deadline))
        if isinstance(outcome.error, WrongData):
            repeatable = case.scenario is None or case.scenario.repeatable
            again = repeatable and time.monotonic() < deadline
            record.pictures = _draw(route, case, seed, outcome.error, again)
    except Spoiled:
        record.sticky = True
    return record


def run_case(
    route: BaseRoute,
    case: Case,
    seed: int,
    timeout: float = math.inf,
    precedents: Precedents | None = None,
) -> CaseRecord:
    """The case's record, less what the gate adds. A long scenario keeps within `timeout`."""
    start = time.perf_counter()
    try:
        with limited_to(timeout):
            record = _judge(route, case, seed, precedents or Precedents())
    except Exception as error:
        record = CaseRecord.named(
            case.id,
            "error",
            diagnosis=f"a fault in pytest-gpuinterop, not in the driver: {error!r}",
            details=traceback.format_exc().splitlines(),
            sticky=is_sticky(error),
        )
    record.seconds = round(time.perf_counter() - start, 6)
    return record
