"""Sequences and leak cycles as cases. A name says how to make the steps, so any process can."""

import gc
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache, partial

from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Mismatch, Refused
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute
from pytest_gpuinterop.suite.case import HOST_WAITS, Case, End, Scenario
from pytest_gpuinterop.suite.contents import Contents, reworded
from pytest_gpuinterop.suite.exchange import owning, plainest
from pytest_gpuinterop.suite.scenarios import leaks
from pytest_gpuinterop.suite.scenarios.gauges import EVERY_GAUGE
from pytest_gpuinterop.suite.sequences import generation
from pytest_gpuinterop.suite.sequences.operations import Step, kinds_of, operations_of, usual_kind
from pytest_gpuinterop.suite.sequences.plan import read_steps, sentences, spelt
from pytest_gpuinterop.suite.sequences.run import SequenceRun, use

WALKS = 4  # At the default level.

_FIRST_WINDOW_OF_CONTEXTS = 4  # Making one can take a GPU a second.
_SHARED = "make_a share_a"
_ONE_USE = "make_a share_a acquire_a peer-read_a release_a unshare_a delete_a"


@lru_cache(maxsize=4)
def steps_of(route: type[BaseRoute], name: str) -> list[Step] | None:
    """None unless a scenario of this name is a sequence."""
    if not issubclass(route, SequencedRoute):
        return None
    match name.split("."):
        case ["sequence", "tour", kind]:
            return generation.tour(route, kind)
        case ["sequence", "walk", number] if re.fullmatch(r"0|[1-9][0-9]{0,19}", number):
            return generation.walk(route, int(number))
        case ["sequence", "steps", *words]:
            return read_steps(route, words)
        case ["sequence", first, second, *kind] if not kind[1:] and all(kind):
            return generation.pair(route, first, second, *kind)
    return None


def _run(route: BaseRoute, case: Case, seed: int) -> None:
    assert isinstance(route, SequencedRoute)
    steps = steps_of(type(route), case.target) or []
    with owning(SequenceRun(route, seed, case.sync if case.sync == HOST_WAITS else "")) as run:
        for number, step in enumerate(steps, 1):
            recording.note("taking", type(route), step)
            try:
                run.take(step)
            except (Mismatch, Refused) as error:
                (sentence,) = sentences(type(route), [step])
                raise reworded(
                    error, f"at step {number}, as {sentence}, {{}}"
                ) from error.__context__
        run.finish_reads()


def _alone(route: BaseRoute, case: Case, end: End, seed: int) -> None:
    """One side's writes and reads, on objects that it shares with nobody."""
    objects: dict[str, tuple[View, Contents]] = {}
    with ExitStack() as cleanup:
        for step in steps_of(type(route), case.target) or []:
            if step.operation == "make":
                spec = kinds_of(type(route))[step.how]
                view = cleanup.enter_context(owning(end.side(route).create(spec)))
                objects[step.object] = view, Contents(view, spec.level, seed)
                use(*objects[step.object], end.api, Step("write"))
            elif step.operation.startswith("home-" if end.at_home else "peer-"):
                use(*objects[step.object], end.api, step)
                use(*objects[step.object], end.api, Step("read"))


_SEQUENCE = Scenario(_run, _alone)


@lru_cache(maxsize=8)
def _borrowed(route: type[BaseRoute]) -> Case:
    """The plainest exchange, which names the APIs to try alone. Its sync is one to compare."""
    spec, home, peer = kinds_of(route)[usual_kind(route)], route.home, route.peers[0]
    ends = (
        End(home, plainest(home.writers, spec), True),
        End(peer, plainest(peer.readers, spec), False),
    )
    sync = next((each for each in route.syncs if each != HOST_WAITS), "")
    return Case("", route.name, "scenario", "", spec, *ends, _SEQUENCE, sync)


def sequence_case(route: type[BaseRoute], name: str) -> Case:
    return _borrowed(route)._replace(id=f"{route.name}/scenario/{name}", target=name)


def case_of_steps(route: type[BaseRoute], steps: list[Step]) -> Case:
    return sequence_case(route, f"sequence.steps.{spelt(steps)}")


def walk_case(route: type[BaseRoute], number: int) -> Case:
    return sequence_case(route, f"sequence.walk.{number}")


def sequence_cases(route: type[BaseRoute]) -> Iterator[Case]:
    """The default level's."""
    if issubclass(route, SequencedRoute):
        names = [*map(".".join, generation.pairs_of(route))]
        names += [f"tour.{kind}" for kind in kinds_of(route)]
        yield from (sequence_case(route, f"sequence.{name}") for name in names)
        yield from (walk_case(route, number) for number in range(WALKS))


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
            leaks.watch(route, EVERY_GAUGE, once, first)
        except Mismatch as error:
            suspected = [gauge for gauge in EVERY_GAUGE if gauge.cause is error.cause]
            hasty = suspected and first < leaks.FIRST_WINDOW
            if not hasty or leaks.outlasts_batches(route, case, once, suspected):
                raise


def _cycle_alone(cycle: str, route: BaseRoute, case: Case, end: End, seed: int) -> None:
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

    leaks.watch(route, EVERY_GAUGE, once, _first_window(cycle))


def cycle_cases(route: type[BaseRoute]) -> Iterator[Case]:
    for name, before, cycle in _cycles(route) if issubclass(route, SequencedRoute) else ():
        scenario = Scenario(partial(_repeat, before, cycle), partial(_cycle_alone, cycle), False)
        yield sequence_case(route, f"leak.{name}")._replace(scenario=scenario, sync="")
