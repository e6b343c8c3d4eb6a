"""Making sequences: pairs of operations, tours and walks, and shorter forms of one that fails."""

import random
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.routes.base import SequencedRoute
from pytest_gpuinterop.suite.sequences.operations import (
    MUTABLE_KIND,
    OBJECTS,
    USUAL_KIND,
    WRITES,
    Step,
    kinds_of,
    operations_of,
    usual_kind,
)
from pytest_gpuinterop.suite.sequences.plan import StepPlan

_PLAINER = {
    **{
        f"{side}-{way}": f"{side}-write"
        for side in ("home", "peer")
        for way in ("write-part", "slow-write")
    },
    **{f"{side}-slow-read": f"{side}-read" for side in ("home", "peer")},
    "share-read-only": "share",
    "share-at-once": "share",
    "orphan-view": "drop-view",
}

_BUFFER = "buffer"
_WALK_LENGTH = 60
_SHARE_WITH_NO_NEEDS = 0.8  # Of a walk's steps. What the others need often undoes much.
_SHARE_OF_OPERATIONS = 0.7  # In one walk. Without some, the others meet more often.
_USE = ("share", "acquire", "release", "home-write", "home-read", "peer-write", "peer-read")
_SLOW = {"open-context", "close-context", "open-peer", "close-peer"}
_LIFE = {"make", "share", "acquire", "unshare"}
_NEED_MUTABLE = {"respecify", "orphan"}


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


def _step(plan: StepPlan, operation: str, name: str = OBJECTS[0]) -> Step:
    return Step(operation, name if plan.operations[operation].on_object else "")


def _add_varied(plan: StepPlan, step: Step, dice: random.Random, extras: bool = False) -> None:
    """Add the step, and do it and the hand-over that it needs in any of their ways."""
    if step.operation.startswith("peer-") and not plan.is_legal(step):
        trial = plan.branch()
        trial.prepare(step)
        *before, acquire = trial.steps[len(plan.steps) :]
        for needed in before:
            plan.add(needed)
        _add_varied(plan, acquire, dice)
    plan.prepare(step)
    choices = [] if step.operation == "make" else plan.choices(step, extras)
    plan.add(step._replace(how=dice.choice(choices)) if choices else step)


def _add_checks(plan: StepPlan, name: str) -> None:
    """See that the object has its contents, and can still be passed both ways.

    The side that wrote last does not read first, since that could hide a missing wait.
    """
    writes = (step for step in reversed(plan.steps) if step.object == name)
    last = next((it.operation for it in writes if it.operation.partition("-")[2] in WRITES), "")
    near, far = ("peer", "home") if last.startswith("peer") else ("home", "peer")
    if plan.has(name, "earlier"):
        plan.add(Step("earlier-read", name))
    checks = [f"{far}-read", f"{far}-write-part", f"{near}-read", f"{near}-write", f"{far}-read"]
    sole_holder = not plan.has(name, "made") and (
        plan.has(name, "viewed") or plan.has(name, "handle")
    )
    guest = "home" if plan.route.owner == "peer" else "peer"
    for operation in [f"{guest}-read"] if sole_holder else checks:
        plan.add(Step(operation, name))


@cache
def _start(route: type[SequencedRoute], kind: str) -> StepPlan:
    """An object that has been to the peer and back."""
    name = OBJECTS[0]
    return StepPlan(
        route, [Step("make", name, kind), Step("peer-write", name), Step("release", name)]
    )


def _kind_for(route: type[SequencedRoute], operations: tuple[str, str]) -> str:
    needing = _NEED_MUTABLE | (
        {"earlier-read", "earlier-unshare"} if route.promises.orphans else set()
    )
    return MUTABLE_KIND if needing.intersection(operations) else usual_kind(route)


@cache
def _ready_for(
    route: type[SequencedRoute], first: str, second: str, kind: str = ""
) -> StepPlan | None:
    """A plan after which the two operations can follow each other, if there is one."""
    plan = _start(route, kind or _kind_for(route, (first, second))).branch()
    one, other = _step(plan, first), _step(plan, second)
    for _ in range(2):
        plan.prepare(one)
        after = plan.branch()
        after.add(one)
        if after.is_legal(other):
            return plan
        after.prepare(other)  # What the second still needs may be able to come before the first.
        for step in after.steps[len(plan.steps) + 1 :]:
            plan.add(step)
    return None


def pairs_of(route: type[SequencedRoute]) -> Iterator[tuple[str, ...]]:
    """Each two operations that may follow each other on one object.

    Making a context is slow, so that and destroying one meet only the steps of an object's life.
    Work in flight matters only to what comes after it. A driver may rename a busy buffer, so on a
    buffer too it meets each write.
    """
    names = operations_of(route)
    for pair in product(names, names):
        affordable = _SLOW.isdisjoint(pair) or not _LIFE.isdisjoint(pair)
        if affordable and "slow" not in pair[1] and _ready_for(route, *pair):
            yield pair
            if "slow" in pair[0] and "write" in pair[1] and _BUFFER in [*kinds_of(route)][1:]:
                yield *pair, _BUFFER


def pair(route: type[SequencedRoute], first: str, second: str, kind: str = "") -> list[Step] | None:
    known = {first, second} <= operations_of(route).keys() and kind in ("", *kinds_of(route))
    if not (ready := known and _ready_for(route, first, second, kind)):
        return None
    plan, dice = ready.branch(), random.Random(derive_seed(first, second))
    for operation in (first, second):
        if kind:
            plan.add(_step(plan, operation))
        else:
            _add_varied(plan, _step(plan, operation), dice)
    _add_checks(plan, OBJECTS[0])
    return plan.steps


def tour(route: type[SequencedRoute], kind: str) -> list[Step] | None:
    """Every operation on an object of one kind, with checks after each."""
    if kind not in kinds_of(route):
        return None
    plan, dice = _start(route, kind).branch(), random.Random(derive_seed(kind))
    for operation in operations_of(route).values():
        trial = plan.branch()
        _add_varied(trial, _step(plan, operation.name), dice)
        if operation.on_object and trial.kinds[OBJECTS[0]] == kind:
            plan = trial
            _add_checks(plan, OBJECTS[0])
    return plan.steps


def walk(route: type[SequencedRoute], number: int) -> list[Step]:
    """Operations at random, on several objects."""
    plan, dice = StepPlan(route), random.Random(number)
    chosen = [name for name in plan.operations if dice.random() < _SHARE_OF_OPERATIONS]
    kinds = dice.sample(list(kinds_of(route)), min(2, len(kinds_of(route))))
    for name in OBJECTS:
        plan.add(Step("make", name, dice.choice(kinds)))
    while len(plan.steps) < _WALK_LENGTH:
        name = dice.choice(OBJECTS)
        steps = [_step(plan, operation, name) for operation in (*chosen, *_USE)]
        if dice.random() < _SHARE_WITH_NO_NEEDS:
            steps = list(filter(plan.is_legal, steps)) or steps
        _add_varied(plan, dice.choice(steps), dice, extras=True)
    for name in OBJECTS:
        _add_checks(plan, name)
    return plan.steps
