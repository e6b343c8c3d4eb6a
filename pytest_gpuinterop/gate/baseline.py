"""A baseline: what each case is expected to show, on which drivers, as which release judged it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from pytest_gpuinterop.base.records import (
    LEVELS,
    Results,
    RouteRecord,
    RunRecord,
    Scope,
    is_own_route,
    route_of,
)
from pytest_gpuinterop.gate.baseline_file import (
    Expectation,
    Identity,
    Line,
    is_empty,
    read_baseline_lines,
)
from pytest_gpuinterop.gate.releases import (
    FIRST_RELEASE,
    case_came_after,
    in_order,
    is_listed,
    is_made_on_demand,
    level_in,
    route_came_after,
)


@dataclass
class Baseline:
    """The expected results: from one file, several that are layered, or an earlier run."""

    cases: dict[str, Expectation] = field(default_factory=dict)
    routes: dict[str, Identity] = field(default_factory=dict)
    releases: dict[str, str] = field(default_factory=dict)  # Ours, by route. A fails file has none.
    scopes: list[Scope] = field(default_factory=list)  # Whose every case got a line.
    lost_lines: bool = False  # Whether it has fewer than were saved.
    foreign: list[str] = field(default_factory=list)  # Names that do not look like case ids.
    is_fails_file: bool = True  # If so, it leaves out the cases that do not fail.

    @classmethod
    def of(cls, results: Results) -> "Baseline":
        run = results.run
        return cls(
            cases={
                case.id: Expectation.of(case) for case in results.cases if case.status != "error"
            },
            routes={name: Identity.of(route) for name, route in run.routes.items()},
            releases=dict.fromkeys(run.routes, run.tool),
            scopes=[run.scope] if run.scope else [],
            is_fails_file=False,
        )

    def add(self, lines: list[Line]) -> None:
        """Lay a file over what this has."""
        release = next((line.name for line in lines if line.kind == "title"), FIRST_RELEASE)
        cases = {line.name: line.held for line in lines if line.held}
        self.cases |= cases
        for line in lines:
            if line.identity:
                line.identity.drivers = [
                    it.description for it in lines if (it.kind, it.name) == ("driver", line.name)
                ]
                self.routes[line.name], self.releases[line.name] = line.identity, release
            elif line.scope:
                self.scopes.append(line.scope)
            elif line.kind == "foreign":
                self.foreign.append(line.name)
            self.lost_lines |= line.count > len(cases)
        recorded = any(line.kind in ("title", "route") for line in lines)
        recorded |= any(held.status == "pass" for held in cases.values())
        # An empty file may be all that is left of a baseline.
        self.is_fails_file &= not (recorded or is_empty(lines))

    def expected(self, case_id: str) -> str | None:
        held = self.cases.get(case_id)
        return held and held.status

    def held_routes(self, now: Mapping[str, RouteRecord] | None = None) -> set[str]:
        """The suite's routes that worked when this was written. `now` has a later run's."""
        working = {name for name, identity in self.routes.items() if identity.available}
        absent = set(self.routes) - working
        # A fails file layered over a baseline does not bring back a route that the machine lacks.
        working |= {
            route_of(case_id)
            for case_id, held in self.cases.items()
            if held.status == "pass"
            or (held.status != "unsupported" and route_of(case_id) not in absent)
        }
        working -= {name for name, it in (now or {}).items() if self.never_shared(name, it)}
        return {name for name in working if not is_own_route(name)}

    def release_for(self, route: str) -> str | None:
        """The release whose verdicts it holds, or that would have held the route."""
        return self.releases.get(route) or min(self.releases.values(), key=in_order, default=None)

    def is_above(self, case_id: str, level: str) -> bool:
        """Whether its line came from a run at a higher level than this."""
        saved_at = [scope.level for scope in self.scopes if scope.covers(case_id)]
        saved_at = saved_at or [level_in(self.release_for(route_of(case_id)), case_id)]
        return max(map(LEVELS.index, saved_at)) > LEVELS.index(level)

    def is_new_route(self, route: str, run: RunRecord) -> bool:
        release = self._earlier_release(route, run)
        if not release or route in self.routes or route in self.listed_routes:
            return False
        if is_listed(release):
            return route_came_after(release, route)
        return any(fnmatchcase(route, glob) for it in self.scopes for glob in it.routes or "*")

    def is_new_case(self, case_id: str, run: RunRecord) -> bool:
        """Whether it has no line because it did not exist, rather than because it was left out."""
        route = route_of(case_id)
        if case_id in self.cases or not (release := self._earlier_release(route, run)):
            return False
        if is_listed(release):
            return self.is_new_route(route, run) or case_came_after(release, case_id, run.level)
        # A whole id runs at any level, and a sequence's may be made up on the spot.
        if is_made_on_demand(case_id) or (run.scope and case_id in run.scope.cases):
            return False
        reaching = LEVELS[LEVELS.index(run.level) :] if run.level in LEVELS else ()
        return any(scope.level in reaching and scope.covers(case_id) for scope in self.scopes)

    def _earlier_release(self, route: str, run: RunRecord) -> str | None:
        """The route's release, if what has no line may have come after it."""
        release = self.release_for(route)
        if not release or self.lost_lines or is_own_route(route):
            return None
        return release if in_order(release) < in_order(run.tool) else None

    def never_shared(self, name: str, route: RouteRecord | None) -> bool:
        """Whether a route that now shares nothing did no better when this was written."""
        if self.is_fails_file or not (route and route.shares_nothing):
            return False
        if name in self.routes and not self.routes[name].available:
            return True
        tried = any(case_id.startswith(f"{name}/rgba8/2d/") for case_id in self.cases)
        return tried and not any(key[0] == name and key[1] != "scenario" for key in self._passed)

    def had_a_pass(self, route: str, format_name: str, target: str) -> bool:
        return (route, format_name, target) in self._passed

    @cached_property
    def listed_routes(self) -> set[str]:
        return set(map(route_of, self.cases))

    @cached_property
    def _passed(self) -> set[tuple[str, ...]]:
        passes = (case_id for case_id, held in self.cases.items() if held.status == "pass")
        return {tuple(case_id.split("/")[:3]) for case_id in passes}


def load_baseline(paths: Iterable[Path]) -> Baseline:
    """Read files in order. A later one overrides an earlier one's case or route."""
    baseline = Baseline()
    for path in paths:
        baseline.add(read_baseline_lines(path))
    return baseline
