"""Leak checks for every kind of handle: a few steps that end where they began, over and over."""

import gc
from collections.abc import Iterator
from functools import partial

from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute
from pytest_gpuinterop.suite.case import Case, End, Scenario
from pytest_gpuinterop.suite.contents import Contents
from pytest_gpuinterop.suite.exchange import owning
from pytest_gpuinterop.suite.scenarios import leaks
from pytest_gpuinterop.suite.sequences.cases import sequence_case
from pytest_gpuinterop.suite.sequences.operations import operations_of
from pytest_gpuinterop.suite.sequences.run import SequenceRun, use
from pytest_gpuinterop.suite.sequences.spelling import read_steps
from pytest_gpuinterop.suite.sequences.steps import Step

_FIRST_WINDOW_OF_CONTEXTS = 4  # Making one can take a GPU a second.
_SHARED = "make_a share_a"
_ONE_USE = "make_a share_a acquire_a peer-read_a release_a unshare_a delete_a"


def _cycles(route: type[SequencedRoute]) -> Iterator[tuple[str, str, str]]:
    """For each kind of handle, its name, the steps before the first cycle, and those of a cycle."""
    operations = operations_of(route)
    yield "peer-contexts", "", f"open-peer {_ONE_USE} close-peer"
    second = "open-context switch-context {} switch-context close-context"
    if "open-context" in operations:
        yield "home-contexts", "", second.format(_ONE_USE if route.promises.in_any_context else "")
    yield "handles", _SHARED, "acquire_a release_a unshare_a share_a"
    for sync in route.syncs:
        yield f"hand-overs.{sync}", _SHARED, f"acquire_a_{sync} peer-read_a release_a"
    if "new-view" in operations:
        yield "views", _SHARED, "drop-view_a new-view_a acquire_a release_a"
    if "switch-queue" in operations:
        yield "queues", _SHARED, "switch-queue acquire_a release_a switch-queue"


def _first_window(cycle: str) -> int:
    return _FIRST_WINDOW_OF_CONTEXTS if cycle.startswith("open-") else leaks.FIRST_WINDOW


def _repeat(before: str, cycle: str, route: BaseRoute, case: Case, seed: int) -> None:
    assert isinstance(route, SequencedRoute)
    start = read_steps(type(route), before.split()) or []
    steps = (read_steps(type(route), f"{before} {cycle}".split()) or [])[len(start) :]

    def take(some: list[Step]) -> None:
        for step in some:
            run.take(step)
        route.side().make_current()
        if "close-peer" in cycle:
            gc.collect()  # A side's Python objects may be too old for the gauge to collect.

    with owning(SequenceRun(route, seed)) as run:
        take(start)
        once, first = partial(take, steps), _first_window(cycle)
        try:
            leaks.watch(route, leaks.EVERY_GAUGE, once, first)
        except Mismatch as error:
            suspected = [gauge for gauge in leaks.EVERY_GAUGE if gauge.cause is error.cause]
            hasty = suspected and first < leaks.FIRST_WINDOW
            if not hasty or leaks.outlasts_batches(route, case, once, suspected):
                raise


def _alone(cycle: str, route: BaseRoute, case: Case, end: End, seed: int) -> None:
    """That side's own contexts and queues come and go as often, and it uses unshared objects."""
    assert isinstance(route, SequencedRoute)

    def use_alone(on: BaseRoute) -> None:
        with owning(end.side(on).create(case.spec)) as view:
            contents = Contents(view, 0, seed)
            for operation in ("write", "read"):
                use(view, contents, end.api, Step(operation))

    def once() -> None:
        if "open-peer" in cycle and not end.at_home:
            with owning(route.another()) as other:
                use_alone(other)
            gc.collect()
            return
        own = "-context" if end.at_home else "-queue"
        steps = [Step(word) for word in cycle.split() if word.endswith(own)]
        with owning(SequenceRun(route, seed)) as run:
            for step in steps[: len(steps) // 2]:
                run.take(step)
            use_alone(route)

    leaks.watch(route, leaks.EVERY_GAUGE, once, _first_window(cycle))


def cycle_cases(route: type[BaseRoute]) -> Iterator[Case]:
    for name, before, cycle in _cycles(route) if issubclass(route, SequencedRoute) else ():
        scenario = Scenario(partial(_repeat, before, cycle), partial(_alone, cycle), False)
        yield sequence_case(route, f"leak.{name}")._replace(scenario=scenario, sync="")
