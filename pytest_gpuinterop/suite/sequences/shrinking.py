"""Finding the fewest and plainest steps that still fail."""

from collections.abc import Callable, Iterator

from pytest_gpuinterop.routes.base import SequencedRoute
from pytest_gpuinterop.suite.sequences.plan import StepPlan
from pytest_gpuinterop.suite.sequences.steps import OBJECTS, USUAL_KIND, Step

_PLAINER = {
    **{
        f"{side}-{way}": f"{side}-write"
        for side in ("home", "peer")
        for way in ("write-part", "slow-write")
    },
    "share-read-only": "share",
}


def _size(steps: list[Step]) -> tuple[int, int]:
    unusual = (
        (step.how not in ("", USUAL_KIND))
        + (step.operation in _PLAINER)
        + (step.object > OBJECTS[0])
        for step in steps
    )
    return len(steps), sum(unusual)


def _smaller(steps: list[Step]) -> Iterator[list[Step]]:
    """The boldest cuts come first. A plan puts back whatever the remaining steps need."""
    for name in OBJECTS:
        yield [step for step in steps if step.object != name]
    length = len(steps)
    while length > 1:
        length = -(-length // 2)
        for start in reversed(range(0, len(steps), length if length > 2 else 1)):
            yield steps[:start] + steps[start + length :]
    for operation in dict.fromkeys(step.operation for step in steps):  # Such as two switches.
        yield [step for step in steps if step.operation != operation]
    order = dict(zip(dict.fromkeys(it.object for it in steps if it.object), OBJECTS, strict=False))
    yield [step._replace(object=order.get(step.object, "")) for step in steps]
    for place, step in enumerate(steps):
        plainer = step._replace(operation=_PLAINER.get(step.operation, step.operation))
        for other in (step._replace(how=""), plainer):
            yield [*steps[:place], other, *steps[place + 1 :]]


def shrunk(
    route: type[SequencedRoute], steps: list[Step], fails: Callable[[list[Step]], bool]
) -> list[Step]:
    """`fails` is asked only about legal sequences, and about each of them once."""
    tried: set[tuple[Step, ...]] = set()
    while True:
        for candidate in (StepPlan(route, each).steps for each in _smaller(steps)):
            if candidate and _size(candidate) < _size(steps) and tuple(candidate) not in tried:
                tried.add(tuple(candidate))
                if fails(candidate):
                    steps = candidate
                    break
        else:
            return steps
