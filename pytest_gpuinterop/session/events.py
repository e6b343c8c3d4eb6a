"""What the process that runs cases tells the one that records them. Under xdist they differ."""

from dataclasses import dataclass
from typing import Protocol

from pytest_gpuinterop.base.records import CaseRecord, Remark, RouteRecord


@dataclass
class Collected:
    """The selection of cases and own tests, and the machine that is about to run them."""

    ids: list[str]  # Of those in this shard.
    digest: str  # Of the ids in every shard,
    count: int  # and how many those are.
    platform: str
    environment: dict[str, str]
    own_tests: list[str]  # Before skips files and sharding.
    missing: list[str]  # Those that a baseline lists, and that pytest sought and did not find.
    vanished: list[str]  # The missing ones whose file was not skipped or broken as a whole.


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


Event = Collected | Opened | CaseRecord | Unreported | Rerun | Remark


class Listener(Protocol):
    """Whatever takes events to the recorder."""

    def hear(self, event: Event) -> None: ...
