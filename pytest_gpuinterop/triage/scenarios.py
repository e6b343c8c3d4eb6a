"""What a scenario's id says of the objects, methods and operations in it.

No record has those, so they come from this release's matrix. An id that it lacks has none.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.names import MOST_NAMES, some_names
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.sequences.cases import steps_of
from pytest_gpuinterop.suite.sequences.operations import Step, kinds_of
from pytest_gpuinterop.suite.sequences.plan import methods_for
from pytest_gpuinterop.triage.rules import Trigger
from pytest_gpuinterop.triage.traits import Axis, Traits, object_traits

_ROUTES = {route.name: route for route in BUILTIN_ROUTES}
_RARE = 0.5  # Of the passing sequences. An operation that more of them have explains nothing.
_MOST_OPERATIONS = _MOST_KIN = 3


class _Contents(NamedTuple):
    """What a scenario has."""

    objects: set[Traits]  # From `FORMAT` to `VARIANT`.
    methods: set[str]
    operations: list[str]  # Of a sequence, in order.


def _of_object(spec: Spec) -> Traits:
    variant = "mutable" if spec.mutable else "offset" if spec.offset else ""
    return (spec.format.name, *object_traits(spec.target.name, variant))


def _methods(route: type[BaseRoute], steps: Sequence[Step]) -> Iterator[str]:
    specs: dict[str, Spec] = {}
    for operation, name, how in steps:
        if operation == "make":
            specs[name] = kinds_of(route)[how]
        side = operation.partition("-")[0]
        for api in {"home": (route.home,), "peer": route.peers}.get(side, ()):
            usable = methods_for(api, specs[name].format, specs[name].target, operation)
            chosen = [how] if how else list(usable)[: None if "slow" in operation else 1]
            yield from (f"{api.prefix}.{method}" for method in chosen)


@lru_cache(maxsize=1024)
def _contents(case_id: str) -> _Contents:
    route = _ROUTES.get(case_id.partition("/")[0])
    if not (route and (case := find_case(route, case_id))):
        return _Contents(set(), set(), [])
    if steps := steps_of(route, case.target):
        kinds = {step.how for step in steps if step.operation == "make"}
        objects = {_of_object(kinds_of(route)[kind]) for kind in kinds}
        operations = [step.operation for step in steps]
        return _Contents(objects, set(_methods(route, steps)), operations)
    return _Contents({_of_object(case.spec)}, {str(case.writer), str(case.reader)}, [])


def meets(case_id: str, trigger: Trigger) -> bool:
    """Whether the scenario has an object and methods such as the trigger names."""
    objects, methods, _ = _contents(case_id)
    of_object = {axis: traits for axis, traits in trigger.items() if axis < Axis.DIRECTION}
    return any(
        all(each[axis] in traits for axis, traits in of_object.items()) for each in objects
    ) and all(methods.intersection(it) for axis, it in trigger.items() if axis > Axis.DIRECTION)


def length(case_id: str) -> int:
    """How many steps a sequence has. Any other scenario is simpler, and has 0."""
    return len(_contents(case_id).operations)


def are_akin(one: str, other: str) -> bool:
    """Whether they have their kind, an object or a method in common. A sequence has many."""
    first, second = _contents(one), _contents(other)
    kinds = {case_id.split("/", 2)[2].partition(".")[0] for case_id in (one, other)}
    has_anything = any(each.operations or not each.objects for each in (first, second))
    in_common = first.objects & second.objects or first.methods & second.methods
    return has_anything or len(kinds) == 1 or bool(in_common)


def described(failing: Sequence[str], passing: Sequence[str]) -> tuple[str, str]:
    """What is affected and what is spared, for a fault that only scenarios show."""
    names = [case_id.split("/", 2)[2] for case_id in failing]
    if len(set(names)) > MOST_NAMES and all(map(length, failing)):
        others = [each for each in (_contents(it).operations for it in passing) if each]
        shares = {
            operation: sum(operation in each for each in others) / max(1, len(others))
            for operation in _contents(failing[0]).operations
            if all(operation in _contents(each).operations for each in failing)
        }
        if rare := [name for name, share in shares.items() if share < _RARE]:
            rare = sorted(rare, key=shares.__getitem__)[:_MOST_OPERATIONS]
            lacking = sum(not set(rare) <= set(each) for each in others)
            spared = f"{lacking:,} sequences without {'that' if len(rare) == 1 else 'those'}"
            return f"sequences with {' and '.join(rare)}", spared if lacking else ""
    kinds = {name.partition(".")[0] for name in names} - {"sequence"}
    passed = {each.split("/", 2)[2] for each in passing}.difference(names)
    kin = sorted(name for name in passed if name.partition(".")[0] in kinds)
    spared = f"{len(kin)} other scenarios of that kind" if len(kin) > _MOST_KIN else ", ".join(kin)
    if (count := len(set(names))) > MOST_NAMES:
        return f"{count} scenarios, such as {', '.join(names[:_MOST_KIN])}", spared
    return f"scenario {some_names(names)}", spared
