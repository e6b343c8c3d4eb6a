"""Running one case, and putting what came of it into words."""

import time
import traceback
from dataclasses import dataclass, field

from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.routes.route import Route
from pytest_gpuinterop.suite.blame import Spoiled, blame_of, control_apis, run_control
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.contents import WrongData
from pytest_gpuinterop.suite.exchange import run_exchange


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
    sticky: bool = False  # This process is of no more use, and blame must be found in another.


def _failure(error: Mismatch | Refused) -> Verdict:
    status, cause = "refused", Cause.REFUSED
    if isinstance(error, Mismatch):
        status, cause = "mismatch", error.cause
    verdict = Verdict(status, None, str(error), cause.value, cause.kind, sticky=is_sticky(error))
    if isinstance(error, WrongData):
        verdict.details, verdict.pictures = error.diagnosis.details, error.diagnosis.pictures
    return verdict


def _judge(route: Route, case: Case, seed: int) -> Verdict:
    run = case.scenario.run if case.scenario else run_exchange
    try:
        run(route, case, derive_seed(seed, case.id))
    except Unsupported as declined:
        if not is_sticky(declined):
            return Verdict("unsupported", diagnosis=str(declined))
        verdict = _failure(Refused(f"{declined}, and the driver is no longer usable"))
        verdict.sticky = True
    except (Mismatch, Refused) as error:
        verdict = _failure(error)
    else:
        return Verdict("pass")
    if not verdict.sticky:
        try:
            controls = {name: run_control(route, case, name, seed) for name in control_apis(case)}
            verdict.blame = blame_of(controls)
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
