"""A run's faults, in the order and under the names that every report gives them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pytest_gpuinterop.base.records import FAILING, CaseRecord, RunRecord, is_own_test
from pytest_gpuinterop.gate.differences import REGRESSIONS
from pytest_gpuinterop.reports.summary import excuse_of, noun_for, route_title
from pytest_gpuinterop.reports.text import counted
from pytest_gpuinterop.triage import grouped
from pytest_gpuinterop.triage.findings import Finding, findings_of
from pytest_gpuinterop.triage.symptoms import mildness, needs_no_sharing


@dataclass
class Fault(Finding):
    """A finding whose cases all have one standing with the gate, and one note."""

    name: str = ""  # Unique in its run: "vk-gl-zeros", then "vk-gl-zeros-2".

    @property
    def route(self) -> str:
        return self.example.route

    @property
    def routes(self) -> list[str]:
        return [*dict.fromkeys(case.route for case in self.cases)]

    @property
    def fails_run(self) -> bool:
        """False for known failures and listed flakes."""
        return self.example.fails_run

    @property
    def count(self) -> str:
        example, number = self.example, len(self.cases)
        if not self.fails_run:
            return counted(number, excuse_of(example))
        new = example.status in FAILING and any(case.gate in REGRESSIONS for case in self.cases)
        return counted(number, "new failure" if new else noun_for(self.route))

    @property
    def to_reproduce(self) -> str | None:
        """The id to give `gpuinterop repro`."""
        example = self.example
        is_the_drivers = example.cost or (example.status in FAILING and example.status != "error")
        return (
            example.shrunk or example.id if is_the_drivers and not is_own_test(example.id) else None
        )

    def heading(self, run: RunRecord) -> str:
        blame = f", blame {self.example.blame}" if self.example.blame else ""
        blame += " (it needs no sharing)" if needs_no_sharing(self.example) else ""
        return f"{self.count} on {route_title(run, *self.routes)}{blame}"

    def facts(self) -> Iterator[tuple[str, str]]:
        facts = {
            "affects": self.affected,
            "spares": self.spared,
            "also shows as": ", ".join(self.causes[1:]),
            "note": self.example.note,
        }
        return ((name, text) for name, text in facts.items() if text)


def count_of(faults: list[Fault]) -> str:
    """As in "5 faults, 2 of them with no sharing"."""
    alone = sum(needs_no_sharing(fault.example) for fault in faults)
    aside = f", {alone} of them with no sharing" if 0 < alone < len(faults) else ""
    return counted(len(faults), "fault") + aside


def _rank(fault: Fault) -> tuple[object, ...]:
    case = fault.example
    return not fault.fails_run, needs_no_sharing(case), mildness(case), -len(fault.cases), case.id


def faults_of(cases: Iterable[CaseRecord]) -> list[Fault]:
    """Every failure, known or not. Faults that fail the run come first, then the gravest."""
    passing, failing = [], []
    for case in cases:
        if case.status in FAILING or case.fails_run:
            failing.append(case)
        elif case.status == "pass":
            passing.append(case.id)
    failed = [case.id for case in failing if case.status in FAILING]
    faults = [
        Fault(**vars(finding))
        for alike in grouped(failing, lambda case: (excuse_of(case), case.note))
        for finding in findings_of(alike, passing, failed)
    ]
    faults.sort(key=_rank)
    taken: Counter[str] = Counter()
    for fault in faults:
        name = "-".join(re.findall(r"[a-z0-9]+", f"{fault.route} {fault.causes[0]}".lower()))
        taken[name] += 1
        fault.name = name if taken[name] == 1 else f"{name}-{taken[name]}"
    return faults
