"""What the process that runs cases tells the one that records them. Under xdist they differ."""

from dataclasses import dataclass
from typing import Protocol

from pytest_gpuinterop.base.records import CaseRecord, Remark, RouteRecord, RunRecord, Step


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


Event = Collected | Opened | CaseRecord | Unreported | Rerun | Remark | Step


class Listener(Protocol):
    """Whatever takes events to the recorder."""

    def hear(self, event: Event) -> None: ...
