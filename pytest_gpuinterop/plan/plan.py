"""What passes between a run's processes: its plan goes out, and events come back."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Protocol

import pytest

from pytest_gpuinterop.base.records import CaseRecord, Remark, RouteRecord, RunRecord, StepRecord
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.plan.arguments import Narrowing
from pytest_gpuinterop.plan.settings import Settings
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.opening import setups_to_try
from pytest_gpuinterop.runner.route_process import RouteProcess
from pytest_gpuinterop.version import VERSION


@dataclass
class Collected:
    """What the run owes, and the machine that is about to run it."""

    owed: list[str]  # The ids in this shard.
    run: RunRecord
    own_tests: list[str]  # Before skips files and sharding.


@dataclass
class Opened:
    """The answer that a route gave when it was opened."""

    name: str
    route: RouteRecord


@dataclass
class Rerun:
    """The statuses of a second run of some cases, by id."""

    statuses: dict[str, str]


@dataclass
class Unreported:
    """The records of an unavailable route's cases, for which one skipped test stands."""

    records: list[CaseRecord]


RunEvent = Collected | Opened | CaseRecord | Unreported | Rerun | Remark | StepRecord


class EventSink(Protocol):
    """Whatever takes events to the recorder."""

    def hear(self, event: RunEvent) -> None: ...


@dataclass
class Plan:
    """All that a process needs to take part in a run."""

    settings: Settings
    gate: Gate  # `gate.named` has the routes that the user named.
    narrowing: Narrowing
    suite: bool  # Whether the generated suite runs, besides any tests of the user's.
    # False if paths were given, and nothing asks that the tests in them be recorded or gated.
    gated: bool = True
    listed_tests: set[str] = field(default_factory=set)  # Own ones, in any of the run's baselines.
    earlier: dict[str, CaseRecord] = field(default_factory=dict)  # Of a resumed run.
    must_test: bool = True  # These two are as in `Debt`.
    must_meet_baseline: bool = False
    unread_lines: int = 0  # Of baselines that hold only the suite, when that does not run.
    failures_first: bool = False  # Whether --lf is to run every case all the same.
    last_failed: set[str] = field(default_factory=set)  # The cases in pytest's cache of those.
    notes: list[str] = field(default_factory=list)  # On how options and files were taken.

    def setups(self, route: type[BaseRoute]) -> tuple[str, ...]:
        """The ways to open a route, in the order to try them."""
        return setups_to_try(route, self.settings.window or self.gate.window(route.name))

    def process_for(self, route: type[BaseRoute], environment: Mapping[str, str]) -> RouteProcess:
        return RouteProcess(
            route,
            setups=self.setups(route),
            device=self.settings.device,
            environment=environment,
            timeout=self.settings.timeout,
            capture=self.settings.capture,
        )

    def new_run(self) -> RunRecord:
        """The part of the results file that is known before anything is collected."""
        settings = self.settings
        return RunRecord(
            started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            tool=VERSION,
            platform="",
            level=settings.level,
            seed=settings.seed,
            again=settings.as_flags(),
            label=settings.label,
            machine=settings.machine,
            shard=list(settings.shard) if settings.shard else None,
        )

    def for_worker(self, index: int) -> bytes:
        """With that worker's device, and no paths: it may be on another machine."""
        devices = self.settings.devices
        settings = replace(
            self.settings,
            devices=(devices[index % len(devices)],) if devices else (),
            results=None,
            html=None,
            save_baseline=None,
            baselines=(),
            flakes=(),
            skips=(),
        )
        return pickle.dumps(replace(self, settings=settings))


# For fixtures too. Both are in `config.stash` from `pytest_configure` on, and only with --gpu.
PLAN = pytest.StashKey[Plan]()
ROUTES = pytest.StashKey[dict[str, type[BaseRoute]]]()
