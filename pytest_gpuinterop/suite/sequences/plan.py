"""Turning any list of steps into a legal one, and spelling it as a name or as sentences."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.routes.base import SequencedRoute
from pytest_gpuinterop.suite.sequences.operations import (
    MUTABLE_KIND,
    OBJECTS,
    REMEDIES,
    RUN_FACTS,
    Step,
    kinds_of,
    operations_of,
    usual_kind,
)

_Fact = tuple[str, str]  # Of an object, or of "" for the whole run.

MOST_STEPS = 400


@cache
def _parsed(facts: str, name: str) -> list[tuple[str, _Fact]]:
    """Each word, with the fact that it is about."""
    bare = ((word, word.lstrip("!~")) for word in facts.split())
    return [(word, ("" if fact in RUN_FACTS else name, fact)) for word, fact in bare]


@cache
def methods_for(api: Api, fmt: Format, target: Target, operation: str) -> dict[str, Method]:
    """By name, those that can do a read or a write step."""
    reading = operation.endswith("read")
    return {
        method.name: method
        for method in (api.readers if reading else api.writers)
        if method.reaches(fmt, target)
        and not (reading and (method.constant or method.on_request))
        and (method.queued or not operation.endswith("slow-read"))
        and (method.partial or not operation.endswith("part"))
    }


class StepPlan:
    """Legal steps so far, and the state of the model after them."""

    def __init__(self, route: type[SequencedRoute], steps: Iterable[Step] = ()) -> None:
        self.route, self.operations = route, operations_of(route)
        self.steps: list[Step] = []
        self.facts: set[_Fact] = set()
        self.kinds: dict[str, str] = {}  # The latest of each object. Making it anew repeats that.
        self.peers: dict[str, Api] = {}
        for step in steps:
            self.add(step)

    def branch(self) -> "StepPlan":
        other = copy(self)
        other.steps, other.facts = [*self.steps], {*self.facts}
        other.kinds, other.peers = {**self.kinds}, {**self.peers}
        return other

    def has(self, name: str, fact: str) -> bool:
        return (name, fact) in self.facts

    def is_legal(self, step: Step) -> bool:
        return self._lacking(step) is None

    def add(self, step: Step) -> None:
        self.prepare(step)
        self._take(step)

    def prepare(self, step: Step, unless: tuple[str, _Fact] | None = None) -> bool:
        """Add what the step needs. False if that has brought `unless` about on the way."""
        while not (unless and self._holds(*unless)):
            if not (lacking := self._lacking(step)):
                return True
            word, (name, _) = lacking
            operation = next(each for each in REMEDIES[word].split() if each in self.operations)
            remedy = Step(operation, name, MUTABLE_KIND if word == "mutable" else "")
            if self.prepare(remedy, lacking):
                self._take(remedy)
        return False

    def choices(self, step: Step, extras: bool = True) -> list[str]:
        """What the step's `how` may be now."""
        route, operation = self.route, step.operation
        if operation == "make":
            return list(kinds_of(route))
        if operation == "acquire":
            return [] if self.has("", "left") else list(route.syncs)
        if operation.startswith("share"):
            return [peer.prefix for peer in route.peers]
        side, _, _ = operation.partition("-")
        if side not in ("home", "peer"):
            return []
        api = route.home if side == "home" else self.peers[step.object]
        spec = kinds_of(route)[self.kinds[step.object]]
        methods = methods_for(api, spec.format, spec.target, operation)
        return [name for name, method in methods.items() if extras or not method.extra]

    def _holds(self, word: str, fact: _Fact) -> bool:
        return (fact in self.facts) != word.startswith("!")

    def _concerned(self, step: Step) -> Iterable[str]:
        if step.object:
            return (step.object,)
        if step.operation == "close-peer":
            return ["", *(name for name in OBJECTS if self.has(name, "in-second"))]
        return OBJECTS

    def _lacking(self, step: Step) -> tuple[str, _Fact] | None:
        needs = self.operations[step.operation].needs
        for name in self._concerned(step):
            for word, fact in _parsed(needs, name):
                if not self._holds(word, fact):
                    return word, fact
        return None

    def _take(self, step: Step) -> None:
        route, (operation, name, how) = self.route, step
        how = how if how and how in self.choices(step) else ""
        for each in self._concerned(step):
            for word, fact in _parsed(self.operations[operation].changes, each):
                ends = word.startswith("!") or (word.startswith("~") and fact in self.facts)
                (self.facts.discard if ends else self.facts.add)(fact)
        if operation == "make":
            how = self.kinds[name] = how or self.kinds.get(name, usual_kind(route))
            if kinds_of(route)[how].mutable:
                self.facts.add((name, "mutable"))
        if operation.startswith("share"):
            self.peers[name] = next(peer for peer in route.peers if how in ("", peer.prefix))
        enters_peer = (
            operation == "make" if route.owner == "peer" else operation.startswith("share")
        )
        if enters_peer and self.has("", "second-peer"):
            self.facts.add((name, "in-second"))
        self.steps.append(Step(operation, name, how))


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
