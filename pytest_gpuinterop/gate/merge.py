"""Joining the shards of one run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import (
    CaseRecord,
    EndRecord,
    Results,
    RouteRecord,
)
from pytest_gpuinterop.gate.judge import judge
from pytest_gpuinterop.results.builds import builds_in
from pytest_gpuinterop.results.own_records import least_real

Shards = Sequence[tuple[str, Results]]  # Each with its file's name.

# Jobs may use different cards of one model, and different folders. The drivers' own answers tell.
_MAY_DIFFER = re.compile(r"DEVICE|DISPLAY|PRIME|=.*[/\\]")


def merge(shards: Shards) -> Results:
    """One run with one verdict. Raises `BadInput` unless the shards are exactly one whole run."""
    for name, shard in shards:
        if not shard.run.shard:
            raise BadInput(f"{name} is not a shard: its run had no --gpu-shard.")
        if not shard.complete:
            raise BadInput(f"{name} is cut off. Finish that shard with --gpu-resume, or rerun it.")
    _check_alike(shards)
    parts = _in_order(shards)
    cases = _all_cases(shards)
    run = replace(
        parts[0].run,
        started=min(part.run.started for part in parts),
        routes=_all_routes(parts),
        emulated=any(part.run.emulated for part in parts),
        shard=None,
        machine="+".join(sorted({part.run.machine for part in parts})),
        debt=replace(
            parts[0].run.debt,
            steps=_unique(step for part in parts for step in part.run.debt.steps),
            routes=_unique(name for part in parts for name in part.run.debt.routes),
        ),
    )
    if len(cases) != run.selected:
        raise BadInput(f"The shards hold {len(cases)} cases, but the run selected {run.selected}.")
    whole = Results(run, cases, _joined([part.end for part in parts if part.end]))
    for part in parts:
        whole.remarks += part.remarks
        whole.owed += part.owed
        whole.steps = part.steps | whole.steps
        whole.steps |= {name: word for name, word in part.steps.items() if word != "done"}
    whole.end = judge(whole)
    return whole


def _facts(shard: Results) -> dict[str, object]:
    run = shard.run
    variables = (f"{name}={value}" for name, value in sorted(run.environment.items()))
    facts: dict[str, object] = {
        "the number of shards": run.shard and run.shard[1],
        "the version of pytest-gpuinterop": run.tool,
        "the label": repr(run.label),
        "the level": run.level,
        "the seed": run.seed,
        "the selection of cases": f"{run.selected} cases, digest {run.selection[:12]}",
    }
    for name, build in builds_in(shard).items():
        facts |= {f"the drivers of {name} ({fact})": value for fact, value in build.items()}
    facts["the variables that steer drivers"] = [v for v in variables if not _MAY_DIFFER.search(v)]
    facts["the gate's files and options"] = shard.end and f"digest {shard.end.expectations}"
    return facts


def _check_alike(shards: Shards) -> None:
    seen: dict[str, tuple[str, object]] = {}
    for name, shard in shards:
        for fact, value in _facts(shard).items():
            first, first_value = seen.setdefault(fact, (name, value))
            if value != first_value:
                raise BadInput(
                    f"{first} and {name} are not shards of one run. They differ in {fact}: "
                    f"{first_value} against {value}."
                )


def _in_order(shards: Shards) -> list[Results]:
    by_number: dict[int, tuple[str, Results]] = {}
    total = 0
    for name, shard in shards:
        number, total = shard.run.shard or (0, 0)
        if number in by_number:
            raise BadInput(f"{by_number[number][0]} and {name} are both shard {number}/{total}.")
        by_number[number] = name, shard
    missing = (f"{each}/{total}" for each in range(1, total + 1) if each not in by_number)
    if first_few := list(islice(missing, 10)):
        raise BadInput(f"Missing {total - len(shards)} of {total} shards: {', '.join(first_few)}.")
    return [by_number[number][1] for number in sorted(by_number)]


def _all_routes(parts: list[Results]) -> dict[str, RouteRecord]:
    names = _unique(name for part in parts for name in part.run.routes)
    return {
        name: least_real(part.run.routes[name] for part in parts if name in part.run.routes)
        for name in names
    }


def _all_cases(shards: Shards) -> list[CaseRecord]:
    homes: dict[str, str] = {}
    for name, shard in shards:
        for case in shard.cases:
            if homes.setdefault(case.id, name) != name:
                raise BadInput(f"{homes[case.id]} and {name} overlap: both hold {case.id}.")
    return sorted((case for _, shard in shards for case in shard.cases), key=lambda case: case.id)


def _joined(ends: list[EndRecord]) -> EndRecord:
    """What the shards' gates found. Their verdicts do not count, since each saw only a part."""
    return replace(
        ends[0],
        passed=True,
        seconds=sum(end.seconds for end in ends),
        findings=[each for end in ends for each in end.findings],
        left_out=sorted(set.intersection(*(set(end.left_out) for end in ends))),
    )


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
