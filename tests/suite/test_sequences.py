"""The model, the sequences that are made from it, and shrinking. No driver is needed."""

import re
from itertools import pairwise

import pytest

from pytest_gpuinterop.routes import BUILTIN_ROUTES, CLGLRoute, EGLImageRoute
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.sequences import generation
from pytest_gpuinterop.suite.sequences.cases import case_of_steps, sequence_cases, steps_of
from pytest_gpuinterop.suite.sequences.generation import shrunk
from pytest_gpuinterop.suite.sequences.operations import Step, kinds_of, operations_of
from pytest_gpuinterop.suite.sequences.plan import MOST_STEPS, StepPlan, sentences, spelt
from tests.suite.host_route import HostRoute

each_route = pytest.mark.parametrize("route", BUILTIN_ROUTES, ids=lambda route: route.name)


def steps_from(route, text):
    return steps_of(route, f"sequence.steps.{text}")


def legal_pairs(route):
    """Of operations on one object, found by visiting every state that they can reach."""
    names = [name for name, operation in operations_of(route).items() if operation.on_object]
    steps = [Step(name, "a") for name in names] + [Step("make", "a", k) for k in kinds_of(route)]
    seen, waiting, pairs = set(), [StepPlan(route)], set()
    while waiting:
        plan = waiting.pop()
        for step in filter(plan.is_legal, steps):
            after = plan.branch()
            after.add(step)
            pairs |= {(step.operation, it.operation) for it in filter(after.is_legal, steps)}
            if (state := frozenset(after.facts)) not in seen:
                seen.add(state)
                waiting.append(after)
    return pairs


@each_route
def test_the_default_level_has_every_operation_and_every_pair_on_one_object(route):
    made = [steps_of(route, case.target) for case in sequence_cases(route)]
    assert {step.operation for steps in made for step in steps} == operations_of(route).keys()
    covered = {
        (first.operation, second.operation)
        for steps in made
        for first, second in pairwise(steps)
        if first.object == second.object
    }
    wanted = {pair for pair in legal_pairs(route) if "slow" not in pair[1]}
    least = 68 if route.name in ("d3d11-gl", "d3d11-vk") else 70  # These two promise less.
    assert len(wanted) > (80 if route.home.stateful else least)
    assert wanted - covered == set()


@each_route
def test_a_walk_is_legal_and_its_id_replays_it(route):
    for number in range(30):
        steps, plan = generation.walk(route, number), StepPlan(route)
        for step in steps:
            assert plan.is_legal(step)
            plan.add(step)
        assert steps == generation.walk(route, number)
        assert steps_of(route, find_case(route, case_of_steps(route, steps).id).target) == steps
        assert len(set(sentences(route, steps))) > 10


def test_a_step_gets_what_it_needs():
    assert spelt(steps_from(CLGLRoute, "peer-write_b_map.delete_b")) == (
        "make_b_2d.share_b.acquire_b.peer-write_b_map.release_b.unshare_b.delete_b"
    )


def test_a_route_is_held_only_to_its_own_promises():
    assert spelt(steps_from(EGLImageRoute, "share_a.delete_a")) == "make_a_2d.share_a.delete_a"
    assert "unshare_a" in spelt(steps_from(CLGLRoute, "share_a.delete_a"))
    assert steps_from(CLGLRoute, "drop-view_a") is None
    assert list(sequence_cases(HostRoute)) == []


@pytest.mark.parametrize(
    "name",
    [
        "sequence.steps",
        "sequence.steps.",
        "sequence.steps.make",
        "sequence.steps.make_z",
        "sequence.steps.make_a_",
        "sequence.steps.make_a_sphere",
        "sequence.steps.switch-thread_a",
        "sequence.steps.peer-read_a_draw",
        "sequence.steps" + ".switch-thread" * (MOST_STEPS + 1),
        "sequence.walk.01",
        "sequence.tour.sphere",
        "sequence.make.make",
        "sequence.make.nothing",
    ],
    ids=lambda name: name[:40],
)
def test_a_misspelt_sequence_is_no_case(name):
    assert find_case(CLGLRoute, f"cl-gl/scenario/{name}") is None


def test_shrinking_keeps_only_the_steps_that_matter():
    def fails(steps):
        """An object is deleted, then loses its view, and then gets a new one."""
        for name in "abc":
            life = " ".join(step.operation for step in steps if step.object == name)
            if re.search("delete((?!make).)*drop-view((?!make).)*new-view", life):
                return True
        return False

    walks = (generation.walk(EGLImageRoute, number) for number in range(600))
    found = {spelt(shrunk(EGLImageRoute, steps, fails)) for steps in filter(fails, walks)}
    assert "make_a_2d.share_a.delete_a.drop-view_a.new-view_a" in found
    assert max(text.count(".") + 1 for text in found) <= 8
