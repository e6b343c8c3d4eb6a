"""Whose fault a failure is: the same write and read are tried within each API alone."""

from collections.abc import Mapping
from dataclasses import replace

from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.suite.exchange import owning, plainest, rounds_of, write_and_read_alone


class Spoiled(Exception):
    """The error for work that is not being judged, and left the driver unusable or found it so."""


def control_apis(case: Case) -> list[str]:
    return list(dict.fromkeys(end.api.name for end in (case.writer, case.reader)))


def unshared(spec: Spec) -> Spec:
    return replace(spec, access=Access.READ_WRITE, peer_method="")


def _half_alone(route: BaseRoute, case: Case, end: End, seed: int) -> None:
    spec = unshared(case.spec)
    filler = plainest(end.api.writers, spec)
    reader = end.method if end is case.reader else plainest(end.api.readers, spec)
    rounds = [
        [each if end is case.writer else each._replace(method=filler) for each in writes]
        for writes, _ in rounds_of(case)
    ]
    with owning(end.side(route).create(spec)) as view:
        write_and_read_alone(view, seed, filler, rounds, reader)


def run_control(route: BaseRoute, case: Case, api_name: str, seed: int) -> bool | None:
    """Whether that API does its half of the case on an unshared object; None if it cannot try."""
    control = (case.scenario and case.scenario.control) or _half_alone
    try:
        for end in (case.writer, case.reader):
            if end.api.name == api_name and not end.method.only_shared:
                control(route, case, end, derive_seed(seed, case.id))
    except (Mismatch, Refused, Unsupported) as error:
        if is_sticky(error):
            raise Spoiled from error
        return None if isinstance(error, Unsupported) else False
    return True


def blame_of(controls: Mapping[str, bool | None]) -> str:
    failing = [name for name, passed in controls.items() if passed is False]
    if failing:
        return "both" if len(failing) > 1 else failing[0]
    return "sharing" if controls and all(controls.values()) else "unknown"
