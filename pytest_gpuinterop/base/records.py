"""The records of a results file. Every report and the gate are made from these alone."""

from dataclasses import dataclass, field
from typing import Any

VERSION = 1

STATUSES = ("pass", "unsupported", "refused", "mismatch", "crash", "timeout", "error")
FAILING = frozenset(STATUSES[2:])
TESTED = frozenset(STATUSES) - {"unsupported", "error"}  # These say something about sharing.

# The user's own tests are on routes named after this and what they use, as in "own-tests:cl-gl".
OWN_TESTS = "own-tests"


def is_own_test(case_id: str) -> bool:
    """Whether this is pytest's node id of a user's test, and not the id of a generated case."""
    return "::" in case_id


def is_own_route(name: str) -> bool:
    return name.partition(":")[0] == OWN_TESTS


@dataclass
class RouteRecord:
    """What answered on one route, or why nothing did."""

    available: bool
    window: str = ""  # The set-up that its home was opened in, if that has several.
    drivers: list[dict[str, Any]] = field(default_factory=list)  # `Driver` fields, home first.
    software: bool = False
    emulated: bool = False
    reason: str = ""
    remedy: str = ""
    kind: str = ""  # Of an unavailable route: a cause's kind, or "error" for a fault of ours.
    stand_ins: list[str] = field(default_factory=list)  # A clause for each that is around it.
    lacks: dict[str, str] = field(default_factory=dict)  # By variant, why its cases cannot run.
    shares_nothing: bool = False  # It is unavailable although it opens.

    @property
    def vendor(self) -> str:
        return " + ".join(dict.fromkeys(driver["vendor"] for driver in self.drivers))


@dataclass
class RunRecord:
    """The first line."""

    started: str  # ISO 8601, in UTC.
    tool: str  # This package's version.
    platform: str
    level: str
    seed: int
    routes: dict[str, RouteRecord] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)  # Variables that steer drivers.
    emulated: bool = False  # Whether any route is.
    again: list[str] = field(default_factory=list)  # Options that running a case again needs.
    selection: str = ""  # A digest of the selected ids, before sharding.
    selected: int = 0  # How many those are.
    shard: list[int] | None = None  # [I, N], counted from 1.
    label: str = ""  # The user's name for the run.


@dataclass
class Remark:
    """Something that happened outside any case. Of several with one topic, the first counts."""

    topic: str
    text: str
    fails_run: bool = True


@dataclass
class CaseRecord:
    """One case's result, or that of a user's own test, whose `id` is its node id.

    A scenario has the format "scenario" and its name as the target.
    """

    id: str
    route: str
    format: str
    target: str
    status: str
    blame: str | None = None  # "sharing", "synchronisation", an `Api.name`, "both" or "unknown".
    diagnosis: str | None = None  # One sentence: what happened, or why it is unsupported.
    seconds: float = 0.0
    emulated: bool = False
    cause: str | None = None  # A `Cause`.
    kind: str | None = None  # That cause's kind of fault.
    details: list[str] = field(default_factory=list)  # First wrong texels, last call, stderr.
    pictures: dict[str, str] = field(default_factory=dict)  # Base64 PNG by name.
    outcome: str = ""  # For pytest: "passed", "skipped", "failed", "xfailed", "xpassed", "error".
    gate: str | None = None  # The gate's word, such as "new-failure"; None if all is as expected.
    expected: str | None = None  # The status that the baseline lists.
    expected_cause: str | None = None  # The cause that it lists.
    note: str | None = None  # Its note on the case, such as a link to a bug.
    correction: str | None = None  # Why this release judges the case otherwise.
    rerun: str | None = None  # The status of a second run in a fresh child, if there was one.
    death_after_others: str | None = None  # How the child died here, if it did not do so alone.
    led_by: list[str] = field(default_factory=list)  # Cases after which it died again.
    sticky: bool = False  # It left its process of no more use, so the next case got a new one.
    ran_on: dict[str, RouteRecord] | None = None  # What an own test opened, or could not open.
    xfail: bool = False  # The own test says itself that it may fail.
    second_cause: str | None = None  # Where it takes two faults to explain the data.
    shrunk: str | None = None  # The id of the shortest sequence that fails as this one does.
    modifiers: list[str] = field(default_factory=list)  # Those that passed, if it tries each.
    lost_modifiers: list[str] = field(default_factory=list)  # The baseline's that did not.
    layout: str | None = None  # What the driver chose, where its specification leaves that open.
    expected_layout: str | None = None  # The baseline's, if that is another.

    @classmethod
    def named(cls, case_id: str, status: str, **fields: Any) -> "CaseRecord":
        """A record of a case of which only the id is known."""
        if is_own_test(case_id):
            return cls(case_id, OWN_TESTS, "", "", status, **fields)
        route, format_name, rest = case_id.split("/", 2)
        target = rest if format_name == "scenario" else rest.partition("/")[0]
        return cls(case_id, route, format_name, target, status, **fields)

    @property
    def fails_run(self) -> bool:
        return self.outcome in ("failed", "error") if self.outcome else self.status in FAILING


@dataclass
class EndRecord:
    """The closing line, written only when every selected case has a record."""

    seconds: float
    passed: bool  # The run's verdict.
    problems: list[str] = field(default_factory=list)  # Failures of the run, not of one case.
    notes: list[str] = field(default_factory=list)
    cases: int | None = None  # How many came before, so that lost lines show.
    required: list[str] = field(default_factory=list)  # Routes that had to test something.
    expectations: str = ""  # A digest of what the gate held the run to.
    outdated: list[str] = field(default_factory=list)  # The problems that are the baseline's.
    other_failures: list[str] = field(default_factory=list)  # Node ids that have no failed record.
    vanished: list[str] = field(default_factory=list)  # Listed own tests that exist no more.
    baseline: dict[str, list[str]] | None = None  # If there was one: its drivers, by route.
    left_out: list[str] = field(default_factory=list)  # Routes that it holds and that did not run.


@dataclass
class Results:
    """A whole results file."""

    run: RunRecord
    cases: list[CaseRecord]
    end: EndRecord | None = None
    remarks: list[Remark] = field(default_factory=list)  # For resuming. `end` has their texts too.

    @property
    def complete(self) -> bool:
        return self.end is not None

    @property
    def passed(self) -> bool:
        return self.end is not None and self.end.passed

    @property
    def sound(self) -> bool:
        """Whether it is whole, and has no problem but that its baseline is out of date."""
        return self.end is not None and set(self.end.problems) <= set(self.end.outdated)

    @property
    def problems(self) -> list[str]:
        return self.end.problems if self.end else []

    @property
    def notes(self) -> list[str]:
        return self.end.notes if self.end else []


def route_of(case_id: str) -> str:
    return OWN_TESTS if is_own_test(case_id) else case_id.partition("/")[0]
