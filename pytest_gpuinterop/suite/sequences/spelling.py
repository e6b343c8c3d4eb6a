"""Steps as a case's name, and as sentences."""

from collections.abc import Iterator, Sequence

from pytest_gpuinterop.routes.base import SequencedRoute
from pytest_gpuinterop.suite.sequences.operations import operations_of
from pytest_gpuinterop.suite.sequences.plan import StepPlan
from pytest_gpuinterop.suite.sequences.steps import OBJECTS, Step, kinds_of

MOST_STEPS = 400


def spelt(steps: Sequence[Step]) -> str:
    return ".".join(map(str, steps))


def read_steps(route: type[SequencedRoute], words: Sequence[str]) -> list[Step] | None:
    """The steps with all that they need, or None if one is misspelt or there are too many."""
    plan, operations = StepPlan(route), operations_of(route)
    for word in words if len(words) <= MOST_STEPS else ():
        step = Step(*word.split("_", 2))
        operation = operations.get(step.operation)
        if not operation or step.object not in (OBJECTS if operation.on_object else ("",)):
            return None
        plan.add(step)
        if str(step) != word or step.how not in ("", plan.steps[-1].how):
            return None
    return plan.steps or None


def sentences(route: type[SequencedRoute], steps: Sequence[Step]) -> Iterator[str]:
    home, peer = route.home.title, route.peers[0].title
    peer = "the other context" if peer == home else peer
    owner, guest = (peer, home) if route.owner == "peer" else (home, peer)
    names = {"home": home, "peer": peer, "owner": owner, "guest": guest}
    for operation, name, how in steps:
        if operation == "make":
            spec = kinds_of(route)[how]
            how = f"{'mutable ' if spec.mutable else ''}{spec.format} {spec.target}"
        wording = operations_of(route)[operation].sentence
        sentence = wording.format(it=name.upper(), handle=route.promises.handle, **names)
        yield f"{sentence} ({how})" if how else sentence
