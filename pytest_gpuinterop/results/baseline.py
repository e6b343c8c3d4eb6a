"""A baseline: what each case is expected to show, on which drivers, as which release judged it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_gpuinterop.base.records import (
    OWN_TESTS,
    CaseRecord,
    Results,
    RouteRecord,
    is_own_route,
    is_own_test,
    route_of,
)
from pytest_gpuinterop.results.baseline_file import Line, is_empty, read_baseline_lines
from pytest_gpuinterop.results.baseline_header import Identity
from pytest_gpuinterop.results.releases import (
    FIRST_RELEASE,
    case_came_after,
    in_order,
    route_came_after,
)


@dataclass
class Baseline:
    """The expected results: from one file, several that are layered, or an earlier run."""

    expected: dict[str, str] = field(default_factory=dict)  # A status, by case id.
    causes: dict[str, str] = field(default_factory=dict)  # Of wrong data, where it is known.
    notes: dict[str, str] = field(default_factory=dict)
    modifiers: dict[str, list[str]] = field(default_factory=dict)  # That a case passed with.
    layouts: dict[str, str] = field(default_factory=dict)
    routes: dict[str, Identity] = field(default_factory=dict)
    releases: dict[str, str] = field(default_factory=dict)  # Ours, by route. A fails file has none.
    foreign: list[str] = field(default_factory=list)  # Names that do not look like case ids.
    is_fails_file: bool = True  # If so, it leaves out the cases that do not fail.

    @classmethod
    def of(cls, results: Results) -> "Baseline":
        cases = [case for case in results.cases if case.status != "error"]
        routes = {name: Identity.of(route) for name, route in results.run.routes.items()}
        return cls(
            expected={case.id: case.status for case in cases},
            causes={c.id: c.cause for c in cases if c.cause and c.status == "mismatch"},
            notes={case.id: case.note for case in cases if case.note},
            modifiers={case.id: case.modifiers for case in cases if case.modifiers},
            layouts={case.id: case.layout for case in cases if case.layout},
            routes=routes,
            releases=dict.fromkeys(routes, results.run.tool),
            is_fails_file=False,
        )

    def add(self, lines: list[Line]) -> None:
        """Lay a file over what this has."""
        release = next((line.release for line in lines if line.release), FIRST_RELEASE)
        for line in lines:
            if line.identity:
                line.identity.drivers = [
                    each.note for each in lines if (each.kind, each.name) == ("driver", line.name)
                ]
                self.routes[line.name], self.releases[line.name] = line.identity, release
            elif line.kind == "case":
                self.expected[line.name] = line.status
                self.modifiers.pop(line.name, None)
                self.modifiers.update({line.name: [*line.modifiers]} if line.modifiers else {})
                texts = (line.cause, line.note, line.layout)
                for facts, text in zip((self.causes, self.notes, self.layouts), texts, strict=True):
                    facts.pop(line.name, None)
                    facts.update({line.name: text} if text else {})
            elif line.kind == "foreign":
                self.foreign.append(line.name)
        recorded = any(line.kind in ("title", "route") or line.status == "pass" for line in lines)
        # An empty file may be all that is left of a baseline.
        self.is_fails_file &= not (recorded or is_empty(lines))

    def held_routes(self, now: Mapping[str, RouteRecord] | None = None) -> set[str]:
        """The suite's routes that worked when this was written. `now` has a later run's."""
        working = {name for name, identity in self.routes.items() if identity.available}
        absent = set(self.routes) - working
        # A fails file layered over a baseline does not bring back a route that the machine lacks.
        working |= {
            route_of(case_id)
            for case_id, status in self.expected.items()
            if status == "pass" or (status != "unsupported" and route_of(case_id) not in absent)
        }
        working -= {name for name, it in (now or {}).items() if self.never_shared(name, it)}
        return {name for name in working if not is_own_route(name)}

    @property
    def holds_own_tests(self) -> bool:
        return OWN_TESTS in self._listed_routes

    def release_for(self, route: str) -> str | None:
        """The release whose verdicts it holds, or that would have held the route."""
        return self.releases.get(route) or min(self.releases.values(), key=in_order, default=None)

    def is_new_route(self, route: str) -> bool:
        release = self.release_for(route)
        if (
            not release
            or is_own_route(route)
            or route in self.routes
            or route in self._listed_routes
        ):
            return False
        return route_came_after(release, route)

    def is_new_case(self, case_id: str, level: str) -> bool:
        """Whether it has no line because it did not exist, rather than because it was left out."""
        route = route_of(case_id)
        release = self.release_for(route)
        if not release or case_id in self.expected or is_own_test(case_id):
            return False
        return self.is_new_route(route) or case_came_after(release, case_id, level)

    def lost_modifiers(self, case: CaseRecord) -> list[str]:
        return [name for name in self.modifiers.get(case.id, ()) if name not in case.modifiers]

    def other_layout(self, case: CaseRecord) -> str | None:
        """Its own for the case, if the driver has now chosen another."""
        layout = self.layouts.get(case.id)
        return layout if case.layout not in (None, layout) else None

    def never_shared(self, name: str, route: RouteRecord | None) -> bool:
        """Whether a route that now shares nothing did no better when this was written."""
        if self.is_fails_file or not (route and route.shares_nothing):
            return False
        if name in self.routes and not self.routes[name].available:
            return True
        tried = any(case_id.startswith(f"{name}/rgba8/2d/") for case_id in self.expected)
        return tried and not any(key[0] == name and key[1] != "scenario" for key in self._passed)

    def had_a_pass(self, route: str, format_name: str, target: str) -> bool:
        return (route, format_name, target) in self._passed

    @cached_property
    def _listed_routes(self) -> set[str]:
        return set(map(route_of, self.expected))

    @cached_property
    def _passed(self) -> set[tuple[str, ...]]:
        passes = (case_id for case_id, status in self.expected.items() if status == "pass")
        return {tuple(case_id.split("/")[:3]) for case_id in passes}


def load_baseline(paths: Iterable[Path]) -> Baseline:
    """Read files in order. A later one overrides an earlier one's case or route."""
    baseline = Baseline()
    for path in paths:
        baseline.add(read_baseline_lines(path))
    return baseline
