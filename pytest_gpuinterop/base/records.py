"""The records of a results file. Every report and the gate are made from these alone."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from pytest_gpuinterop.base.cost import Cost

LEVELS = ("smoke", "quick", "default", "full")  # Each has the cases of those before it.


VERSION = 1

STATUSES = ("pass", "unsupported", "refused", "mismatch", "crash", "timeout", "error")
FAILING = frozenset(STATUSES[2:])
TESTED = frozenset(STATUSES) - {"unsupported", "error"}  # These say something about sharing.
_GREEN = ("passed", "skipped", "xfailed", "xpassed")  # Any other outcome fails the run.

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
    # By PCI address, each one that it has open, with its kernel driver. Two cards may take turns.
    gpus: dict[str, str] = field(default_factory=dict, compare=False)

    @property
    def kernel_driver(self) -> str:
        return "; ".join(sorted(set(self.gpus.values())))

    @property
    def uses_a_gpu(self) -> bool:
        return not all(driver.get("software") for driver in self.drivers)

    @property
    def vendor(self) -> str:
        return " + ".join(dict.fromkeys(driver["vendor"] for driver in self.drivers))

    @property
    def marks(self) -> list[str]:
        """The words that must stand beside any result that is not from a GPU's own driver."""
        marks = {"emulated": self.emulated, "software": self.software, "stand-in": self.stand_ins}
        return [word for word, applies in marks.items() if applies]


@dataclass
class Scope:
    """The cases that our own options select, as globs. An empty list selects all."""

    level: str = "default"
    routes: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)

    def covers(self, case_id: str) -> bool:
        """Whether it selects the case, at whatever level that is."""
        lists = (self.routes, self.formats, self.targets, self.cases)
        return all(
            not globs or any(fnmatchcase(name, glob) for glob in globs)
            for name, globs in zip((*parts_of(case_id), case_id), lists, strict=True)
        )


@dataclass
class Debt:
    """What a run owes besides the records of `Results.owed`. It is known before any case runs."""

    steps: list[str] = field(default_factory=list)  # Such as "vk-gl/teardown".
    routes: list[str] = field(default_factory=list)  # Those that must test something.
    whole: int = 0  # How many records it would owe, had the user not narrowed it.
    must_test: bool = True  # False if the user asked only for tests without a GPU.
    must_meet_baseline: bool = False  # Whether it must test something that has a line.
    stale: list[str] = field(default_factory=list)  # Listed names for which nothing was found.
    vanished: list[str] = field(default_factory=list)  # Those own tests that surely exist no more.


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
    scope: Scope | None = None  # Unless pytest's options narrowed it further, or no suite ran.
    gpus: list[str] = field(default_factory=list)  # The machine's device files.
    debt: Debt = field(default_factory=Debt)
    machine: str = ""  # The user's name for it, or its host name.

    @property
    def title(self) -> str:
        """As in "build 12 on rig-a", or as much of that as is known."""
        return " on ".join(filter(None, (self.label, self.machine)))

    def for_case(self, case: "CaseRecord") -> "RunRecord":
        """With the seed of the run that the case's record tells of."""
        if case.seed is None:
            return self
        others = (word for word in self.again if not word.startswith("--gpu-seed="))
        return replace(self, again=[*others, f"--gpu-seed={case.seed}"])


SESSION = "pytest"  # The step that every run owes: that pytest comes to an orderly end.
StepWord = Literal["begun", "done", "failed", "stopped"]


@dataclass
class StepRecord:
    """A word on something that is no case: opening a route, a worker, a test without a GPU."""

    name: str
    word: StepWord = "done"


@dataclass
class Remark:
    """A problem of the run as a whole, or a note. Of several with one topic, the first counts.

    docs/results-file.md has the kinds. Code goes by `kind` and `routes`, and never by `text`.
    """

    topic: str
    text: str
    fails_run: bool = True
    kind: str = "fault"
    routes: list[str] = field(default_factory=list)  # Those whose absence the text explains.

    @classmethod
    def note(cls, text: str, kind: str = "note") -> "Remark":
        return cls(text, text, False, kind)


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
    subtests: int = 0  # How many of an own test's subtests passed.
    kernel_log: list[str] = field(default_factory=list)  # On a GPU's trouble while it ran.
    cost: Cost | None = None  # What a scenario on cost has measured.
    expected_cost: str | None = None  # The baseline's in words, if that is another.
    runs: int = 1  # More with --gpu-repeat. The other fields then tell of the one that went worst.
    failures: int = 0  # How many of those failed.
    seed: int | None = None  # That run's, unless it is the usual one.

    @classmethod
    def named(cls, case_id: str, status: str, **fields: Any) -> "CaseRecord":
        """A record of a case of which only the id is known."""
        return cls(case_id, *parts_of(case_id), status, **fields)

    def after_retry(self, retry: "CaseRecord") -> "CaseRecord":
        """A plugin's retry undoes no failure."""
        return replace(self, rerun=retry.status)

    @property
    def fails_run(self) -> bool:
        return self.outcome not in _GREEN if self.outcome else self.status in FAILING


@dataclass
class EndRecord:
    """A run's verdict. It is the file's closing line, if the run is whole."""

    seconds: float = 0.0
    passed: bool = False
    whole: bool = True  # Whether all that the run owed has its word.
    findings: list[Remark] = field(default_factory=list)
    cases: int | None = None  # How many came before, so that lost lines show.
    other_failures: list[str] = field(default_factory=list)  # The steps that failed.
    expectations: str = ""  # A digest of what the gate held the run to.
    baseline: dict[str, list[str]] | None = None  # If there was one: its drivers, by route.
    left_out: list[str] = field(default_factory=list)  # Routes that it holds and that did not run.


@dataclass
class Results:
    """A run's account: what it owed, the word on each item, and the verdict."""

    run: RunRecord
    cases: list[CaseRecord] = field(default_factory=list)
    end: EndRecord | None = None
    remarks: list[Remark] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)  # The ids that must have a record.
    steps: dict[str, StepWord] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return self.end is not None and self.end.whole

    @property
    def passed(self) -> bool:
        return self.end is not None and self.end.whole and self.end.passed

    @property
    def failings(self) -> list[Remark]:
        """Why the run failed as a whole."""
        return [each for each in self.end.findings if each.fails_run] if self.end else []

    @property
    def problems(self) -> list[str]:
        """The same, for people to read."""
        return [each.text for each in self.failings]

    @property
    def notes(self) -> list[str]:
        return [each.text for each in self.end.findings if not each.fails_run] if self.end else []

    @property
    def flaws(self) -> list[Remark]:
        """The failings that saving a baseline would not mend."""
        return [each for each in self.failings if each.kind != "outdated"]

    @property
    def sound(self) -> bool:
        return self.complete and not self.flaws


def route_of(case_id: str) -> str:
    return OWN_TESTS if is_own_test(case_id) else case_id.partition("/")[0]


def parts_of(case_id: str) -> tuple[str, str, str]:
    """The route, format and target that an id names."""
    if is_own_test(case_id):
        return OWN_TESTS, "", ""
    route, format_name, rest = case_id.split("/", 2)
    return route, format_name, rest if format_name == "scenario" else rest.partition("/")[0]
