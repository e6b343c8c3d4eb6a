"""What the process that runs cases tells the one that records them. Under xdist they differ."""

from dataclasses import dataclass
from typing import Protocol

from pytest_gpuinterop.records import CaseRecord, Remark, RouteRecord


@dataclass
class Collected:
    ids: list[str]  # Of the cases in this shard.
    digest: str  # Of the ids in every shard,
    count: int  # and how many those are.
    platform: str
    environment: dict[str, str]


@dataclass
class Opened:
    name: str
    route: RouteRecord


@dataclass
class Rerun:
    statuses: dict[str, str]


Event = Collected | Opened | CaseRecord | Rerun | Remark


class Listener(Protocol):
    def hear(self, event: Event) -> None: ...
