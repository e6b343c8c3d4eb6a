"""Cases about how a resource is used, where format cases are about what it holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import ALL_FORMATS, FORMATS, TARGETS
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute, has_mutable_storage, shares
from pytest_gpuinterop.suite.case import HOST_WAITS, Case, End, Scenario, first_method
from pytest_gpuinterop.suite.exchange import run_exchange
from pytest_gpuinterop.suite.scenarios import bindings, costs, leaks, lifetime, rounds
from pytest_gpuinterop.suite.scenarios.gauges import GAUGES
from pytest_gpuinterop.suite.variants import variants_of

_TARGETS = ("2d", "renderbuffer", "buffer")
_ROUNDS_SIZE = {"2d": (259, 131, 1), "buffer": (16411, 1, 1)}
_LARGE_IMAGE = (2053, 2051, 1)
_COST_FORMATS = ("r8", "rgba8", "rgba16f", "rgba32f", "nv12")  # The full level has all.
_STORAGE = ("mutable", "linear", "dedicated")


def _plain_specs(route: type[BaseRoute], peer: Api, targets: Iterable[str]) -> Iterator[Spec]:
    """For each of the targets that the route has, its most ordinary format."""
    for target in (TARGETS[name] for name in targets if name in route.targets):
        # A draw can write a buffer only in 32-bit components.
        formats = (FORMATS["r32ui" if target.is_buffer else "rgba8"], *FORMATS.values())
        for fmt in formats:
            if shares(route, peer, fmt, target):
                yield replace(Spec.default(fmt, target), peer=peer.prefix)
                break


def _directions(
    home: Api, peer: Api, spec: Spec, typed: bool = False
) -> Iterator[tuple[Spec, End, End]]:
    def preferred(methods: tuple[Method, ...]) -> Method | None:
        resource = (methods, spec.format, spec.target)
        return first_method(*resource, typed) or first_method(*resource)

    for source, destination, outward in ((home, peer, True), (peer, home, False)):
        writer, reader = preferred(source.writers), preferred(destination.readers)
        if typed:  # A copy from the host would wait for the work before it.
            writer = preferred(tuple(it for it in source.writers if it.draws)) or writer
        if writer and reader:
            used = replace(spec, peer_method=(reader if outward else writer).name)
            yield used, End(source, writer, outward), End(destination, reader, not outward)


def _case(
    route: type[BaseRoute], name: str, ends: tuple[Spec, End, End], scenario: Scenario
) -> Case:
    return Case(f"{route.name}/scenario/{name}", route.name, "scenario", name, *ends, scenario)


def _lives(route: type[SequencedRoute], peer: Api, spec: Spec) -> Iterator[Case]:
    promises = route.promises
    for used, writer, reader in _directions(route.home, peer, spec):
        owner_writes = writer.at_home == (route.owner == "home")
        rows = (
            (promises.packs, "one-allocation", lifetime.one_allocation, replace(used, offset=True)),
            (promises.outlives_owner and owner_writes, "owner-gone", lifetime.owner_gone, spec),
            (promises.cleans_up and not owner_writes, "guest-gone", lifetime.guest_gone, used),
            (promises.other_homes and owner_writes, "other-home", lifetime.other_home, used),
            (promises.homes_at_once and owner_writes, "two-threads", lifetime.two_threads, used),
        )
        for name, run, fit in (row[1:] for row in rows if row[0]):
            words = f"{name}.{spec.target.name}.{writer.api.prefix}-to-{reader.api.prefix}"
            yield _case(route, words, (fit, writer, reader), Scenario(run))


def _on_target(route: type[BaseRoute], peer: Api, spec: Spec) -> Iterator[Case]:
    target = spec.target.name

    def both_ways(name: str, spec: Spec, scenario: Scenario, typed: bool = False) -> Iterator[Case]:
        for ends in _directions(route.home, peer, spec, typed):
            direction = f"{ends[1].api.prefix}-to-{ends[2].api.prefix}"
            yield _case(route, f"{name}.{target}.{direction}", ends, scenario)

    for sync in route.syncs if target in _ROUNDS_SIZE else ():
        fit = replace(spec, **route.sync_needs.get(sync, {}))
        sized = replace(fit, size=_ROUNDS_SIZE[target])
        for case in both_ways(f"rounds.{sync}", sized, Scenario(rounds.run), True):
            yield case._replace(sync=sync)
        if sync != HOST_WAITS:
            for case in both_ways(f"overwritten.{sync}", fit, Scenario(rounds.overwritten), True):
                yield case._replace(sync=sync)
        if route.draws_immediately and target == "2d" and sync != HOST_WAITS:
            drawing = both_ways(
                f"immediate-mode.{sync}", fit, Scenario(rounds.immediate_mode), True
            )
            yield next(drawing)._replace(sync=sync)
        if peer.queues and sync == "implicit":
            second = Scenario(rounds.on_second_queue)
            for case in both_ways(f"second-queue.{sync}", sized, second, True):
                yield case._replace(sync=sync)
    for api, at_home, decoy in ((route.home, True, "decoy"), (peer, False, f"{peer.prefix}-decoy")):
        if api.stateful:
            yield from both_ways(decoy, spec, Scenario(partial(bindings.decoy, at_home)))
            state = Scenario(partial(bindings.unusual_state, at_home))
            yield from both_ways(f"{api.prefix}-state", spec, state)
    yield from both_ways("several-objects", spec, Scenario(lifetime.several_objects))
    if issubclass(route, SequencedRoute):
        yield from _lives(route, peer, spec)
    if target == "2d":
        yield from both_ways(
            "large-image", replace(spec, size=_LARGE_IMAGE), Scenario(run_exchange)
        )
    weighty = replace(spec, size=leaks.BUFFER_SIZE if spec.target.is_buffer else leaks.IMAGE_SIZE)
    one_way = {f"leak.{gauge}": (weighty, leaks.scenario(gauge)) for gauge in GAUGES}
    if route.outlives_home or route.tolerates_deletion:
        one_way[f"delete-{route.home.prefix}-first"] = spec, Scenario(lifetime.delete_home_first)
    for name, (sized, scenario) in one_way.items():
        for ends in list(_directions(route.home, peer, sized))[:1]:
            yield _case(route, f"{name}.{target}.{peer.prefix}", ends, scenario)


def _cost_cases(route: type[BaseRoute], peer: Api, level: str) -> Iterator[Case]:
    def both_ways(name: str, spec: Spec, scenario: Scenario, sync: str = "") -> list[Case]:
        fit = replace(spec, **route.sync_needs.get(sync, {}))
        return [
            _case(route, f"cost.{name}.{a.api.prefix}-to-{b.api.prefix}", (it, a, b), scenario)
            ._replace(sync=sync)
            for it, a, b in _directions(route.home, peer, fit, typed=scenario is costs.WAITS)
        ]  # fmt: skip

    for spec in _plain_specs(route, peer, _TARGETS):
        target = spec.target.name
        if target != "renderbuffer":
            yield from both_ways(f"sharing.{target}", spec, costs.SHARING)[:1]
            yield from both_ways(f"{costs.MANY}-objects.{target}", spec, costs.OF_MANY)[:1]
        kinds: dict[str, Any] = {"": {}} if target != "2d" else {}
        kinds |= {n: it.changes for n, it in variants_of(route, target).items() if n in _STORAGE}
        if target == "buffer" and has_mutable_storage(route):
            kinds["client"] = {"client_storage": True}
        for kind, changes in kinds.items():
            name = f"{target}.{kind}".rstrip(".")
            found = both_ways(name, replace(spec, **changes), costs.HAND_OVER)
            yield from found if level == "full" or name == "buffer" else found[:1]
        if target != next(it for it in _TARGETS if it in route.targets):
            continue
        for sync in route.syncs:
            yield from both_ways(f"sync.{sync}", spec, costs.HAND_OVER, sync)
            if sync != HOST_WAITS:
                yield from both_ways(f"waits.{sync}", spec, costs.WAITS, sync)
        for fmt in ALL_FORMATS.values() if target == "2d" else ():
            wanted = level == "full" or fmt.name in _COST_FORMATS
            if wanted and not fmt.is_compressed and shares(route, peer, fmt, spec.target):
                found = both_ways(f"2d.{fmt.name}", replace(spec, format=fmt), costs.HAND_OVER)
                yield from found if level == "full" or not route.lean else found[:1]


def _run_own(route: BaseRoute, case: Case, seed: int) -> None:
    route.run_scenario(case.target)


def cost_cases(route: type[BaseRoute], level: str) -> list[Case]:
    return [case for peer in route.peers for case in _cost_cases(route, peer, level)]


def scenario_cases(route: type[BaseRoute]) -> list[Case]:
    found = [
        case
        for peer in route.peers
        for spec in _plain_specs(route, peer, _TARGETS)
        for case in _on_target(route, peer, spec)
    ]
    for name in route.scenarios:  # These borrow a plain exchange for their controls.
        peer = route.peers[0]
        plain = next(_directions(route.home, peer, next(_plain_specs(route, peer, route.targets))))
        found.append(_case(route, name, plain, Scenario(_run_own)))
    return found
