"""Records to and from JSON Lines."""

import io
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import opened, write_atomically
from pytest_gpuinterop.base.libraries import Library
from pytest_gpuinterop.base.records import (
    SESSION,
    STATUSES,
    VERSION,
    CaseRecord,
    Debt,
    EndRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
    StepRecord,
)


@dataclass
class _Owed:
    """Some of the ids that a run owes. All of them would not fit a line."""

    ids: list[str]


@dataclass
class _EarlierEnd:
    """What a closing line from before 0.6.0 has in place of an account."""

    problems: list[str]
    notes: tuple[str, ...] = ()
    outdated: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    vanished: tuple[str, ...] = ()


Record = RunRecord | _Owed | StepRecord | CaseRecord | Remark | EndRecord

LONGEST_LINE = 16 * 2**20  # Characters.
_IDS_IN_A_LINE = 4000
_TYPES: dict[type, str] = {
    RunRecord: "run",
    _Owed: "owed",
    StepRecord: "step",
    CaseRecord: "case",
    Remark: "remark",
    EndRecord: "end",
}
_CLASSES = {word: kind for kind, word in _TYPES.items()}
_DRIVER_TEXT = ("api", "vendor", "device", "version")
_encode = json.JSONEncoder(separators=(",", ":")).encode


def to_data(record: Record) -> dict[str, Any]:
    """The record as plain data, with its "type"."""
    version = {"version": VERSION} if isinstance(record, RunRecord) else {}
    return {"type": _TYPES[type(record)], **version, **msgspec.to_builtins(record)}


def to_line(record: Record, **more: object) -> str:
    """One line of ASCII, with its newline."""
    return _encode(to_data(record) | more) + "\n"


def from_data(data: Any) -> Record | None:
    """The inverse of `to_data`, or None for an unknown type. Raises ValueError on wrong data."""
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise ValueError('it is not a record with a "type"')
    kind = _CLASSES.get(data["type"])
    return _checked(msgspec.convert(data, kind)) if kind else None


def _checked(record: Record) -> Record:
    routes: dict[str, RouteRecord] = {}
    if isinstance(record, CaseRecord):
        routes = record.ran_on or {}
        if record.status not in STATUSES:
            raise ValueError(f"{record.status[:40]!r} is not a status")
    elif isinstance(record, RunRecord):
        routes, shard = record.routes, record.shard
        if shard is not None and not (len(shard) == 2 and 0 < shard[0] <= shard[1]):
            raise ValueError('"shard" is not [I, N]')
    if not math.isfinite(getattr(record, "seconds", 0)):
        raise ValueError('"seconds" is not a number')
    for driver in (driver for route in routes.values() for driver in route.drivers):
        if not all(isinstance(driver.get(name), str) for name in _DRIVER_TEXT):
            raise ValueError(f"a driver lacks one of {', '.join(_DRIVER_TEXT)}")
        msgspec.convert(driver.get("libraries", ()), list[Library])
    return record


def to_lines(results: Results) -> Iterator[str]:
    """Remarks come early, so that a file that loses its tail keeps them."""
    yield to_line(results.run)
    for start in range(0, len(results.owed), _IDS_IN_A_LINE):
        yield to_line(_Owed(results.owed[start : start + _IDS_IN_A_LINE]))
    yield from map(to_line, results.remarks)
    yield from (to_line(StepRecord(*each)) for each in results.steps.items())
    yield from map(to_line, results.cases)
    if results.end and results.complete:
        yield to_line(
            results.end,
            problems=results.problems,
            notes=results.notes,
            outdated=[each.text for each in results.failings if each.kind == "outdated"],
            required=results.run.debt.routes,
            vanished=results.run.debt.vanished,
        )


def write_results(path: Path, results: Results) -> None:
    write_atomically(path, to_lines(results))


def read_results(path: Path, *, skim: bool = False) -> Results:
    """Read a whole or cut-off file. Of several records of one case, the last counts.

    To `skim` is several times as quick: a pass or a skip is then only its id and its status.
    """
    with opened(path) as file:
        return parse_results(path, file, _skim if skim else _from_line)


def _numbered_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1):
            if not line.isspace():
                yield number, line


def _from_line(line: str) -> Record | None:
    return from_data(json.loads(line))


def _skim(line: str) -> Record | None:
    end = line.find(',"blame":null')
    if end > 0 and '"rerun":null' in line and '"cost":{' not in line and line.endswith("}\n"):
        return _uneventful(line[:end]) or _from_line(line)
    return _from_line(line)


@lru_cache(maxsize=1 << 18)  # Night after night, most lines start alike.
def _uneventful(start: str) -> Record | None:
    return _from_line(start + "}") if start.endswith(('"pass"', '"unsupported"')) else None


def parse_results(
    path: Path, file: BinaryIO, parse: Callable[[str], Record | None] = _from_line
) -> Results:
    lines = _numbered_lines(file)
    results = Results(_read_first(path, *next(lines, (0, ""))))
    cases: dict[str, CaseRecord] = {}
    earlier_end = None
    for number, line in lines:
        try:
            record = parse(line)
            if isinstance(record, EndRecord) and not results.run.debt.steps:
                earlier_end = msgspec.convert(json.loads(line), _EarlierEnd)
        except (json.JSONDecodeError, RecursionError):
            if len(line) >= LONGEST_LINE:
                raise BadInput(f"{path}:{number}: the line is over the limit of 16 MiB.") from None
            if results.end is None and next(lines, None) is None:
                break  # The run was killed while it wrote this line.
            raise BadInput(f"{path}:{number}: the line is damaged: it is not JSON.") from None
        except ValueError as error:
            raise BadInput(f"{path}:{number}: the line is damaged: {error}.") from None
        match record:
            case CaseRecord():
                cases[record.id], results.end = record, None
            case _Owed():
                results.owed += record.ids
            case StepRecord():
                results.steps[record.name] = record.word
            case Remark():
                results.remarks.append(record)
            case EndRecord():
                results.end = record
            case RunRecord():
                advice = "Join shards with `gpuinterop merge`."
                raise BadInput(f"{path}:{number}: a second run starts here. {advice}")
    results.cases = list(cases.values())
    if results.end and results.end.cases not in (None, len(cases)):
        results.end = None
    if not results.run.debt.steps:
        _open_an_account(results, earlier_end)
    return results


def _open_an_account(results: Results, earlier: _EarlierEnd | None) -> None:
    """Give a file from before 0.6.0 the account that its closing line vouches for."""
    results.owed, end = [case.id for case in results.cases], results.end
    results.run.debt = debt = Debt([SESSION])
    if not (end and earlier):
        return
    debt.must_test, debt.vanished = not earlier.problems, [*earlier.vanished]
    debt.routes = [*earlier.required] if debt.must_test else []
    kinds = dict.fromkeys(earlier.problems, "recorded") | dict.fromkeys(
        earlier.outdated, "outdated"
    )
    end.findings = [Remark(text, text, kind=kind) for text, kind in kinds.items()]
    end.findings += [Remark.note(text, "recorded") for text in earlier.notes]
    results.remarks = []  # The closing line repeats them.
    explained = end.passed or kinds or any(case.fails_run for case in results.cases)
    results.steps = dict.fromkeys(end.other_failures, "failed")
    results.steps[SESSION] = "done" if explained or results.steps else "failed"


def _read_first(path: Path, number: int, line: str) -> RunRecord:
    if not line:
        raise BadInput(f"{path} is empty: the run ended before it recorded anything.")
    if "\0" in line:
        raise BadInput(f"{path} is not a results file: it is not UTF-8 text.")
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or data.get("type") != "run":
        raise BadInput(
            f'{path} is not a results file: line {number} is not a whole "run" record. '
            "`pytest --gpu --gpu-results=FILE` writes one, with one JSON record a line."
        )
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise BadInput(
            f"{path} is a results file of version {version}, and this release reads up to "
            f"version {VERSION}. Upgrade pytest-gpuinterop."
        )
    try:
        if version != VERSION:
            raise ValueError('"version" is missing or wrong')
        _checked(run := msgspec.convert(data, RunRecord))
    except ValueError as error:
        raise BadInput(f"{path}:{number}: the line is damaged: {error}.") from None
    return run
