"""Sequences as cases. A case's name says how to make its steps, so any process can."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache

from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Mismatch, Refused
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute
from pytest_gpuinterop.suite.case import HOST_WAITS, Case, End, Scenario
from pytest_gpuinterop.suite.contents import Contents, reworded
from pytest_gpuinterop.suite.exchange import owning, plainest
from pytest_gpuinterop.suite.sequences import generation
from pytest_gpuinterop.suite.sequences.run import SequenceRun, use
from pytest_gpuinterop.suite.sequences.spelling import read_steps, sentences, spelt
from pytest_gpuinterop.suite.sequences.steps import USUAL_KIND, Step, kinds_of

WALKS = 4  # At the default level.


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
        case ["sequence", first, second]:
            return generation.pair(route, first, second)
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
    spec, home, peer = kinds_of(route)[USUAL_KIND], route.home, route.peers[0]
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
        names = [f"{first}.{second}" for first, second in generation.pairs_of(route)]
        names += [f"tour.{kind}" for kind in kinds_of(route)]
        yield from (sequence_case(route, f"sequence.{name}") for name in names)
        yield from (walk_case(route, number) for number in range(WALKS))
