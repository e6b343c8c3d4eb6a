"""Records to and from JSON Lines."""

import io
import json
import re
import typing
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from pytest_gpuinterop.base.atomic import opened, write_atomically
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.from_json import record_from
from pytest_gpuinterop.base.records import (
    STATUSES,
    VERSION,
    CaseRecord,
    EndRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
)

Record = RunRecord | CaseRecord | Remark | EndRecord

LONGEST_LINE = 16 * 2**20  # Characters.
_START = b'{"type":"run"'
_TYPES = {CaseRecord: "case", Remark: "remark", EndRecord: "end"}
_UNEVENTFUL = re.compile(
    r'\{"type":"case","id":"([^"\\]*)","route":"([^"\\]*)","format":"([^"\\]*)",'
    r'"target":"([^"\\]*)","status":"(pass|unsupported)"'
)
_DRIVER_TEXT = ("api", "vendor", "device", "version")
_encode = json.JSONEncoder(separators=(",", ":")).encode


def to_data(record: Record) -> dict[str, Any]:
    """The record as plain data, with its "type"."""
    if isinstance(record, RunRecord):
        routes = {name: dict(vars(route)) for name, route in record.routes.items()}
        return {"type": "run", "version": VERSION, **vars(record), "routes": routes}
    if isinstance(record, CaseRecord) and record.ran_on:
        routes = {name: dict(vars(route)) for name, route in record.ran_on.items()}
        return {"type": "case", **vars(record), "ran_on": routes}
    return {"type": _TYPES[type(record)], **vars(record)}


def to_line(record: Record) -> str:
    """One line of ASCII, with its newline."""
    return _encode(to_data(record)) + "\n"


def from_data(data: Any) -> Record | None:
    """The inverse of `to_data`, or None for an unknown type. Raises ValueError on wrong data."""
    if not isinstance(data, dict) or not data.get("type"):
        raise ValueError('it is not a record with a "type"')
    if data["type"] == "case":
        case = record_from(CaseRecord, data)
        if case.status not in STATUSES:
            raise ValueError(f"{case.status[:40]!r} is not a status")
        for route in (case.ran_on or {}).values():
            _check_drivers(route)
        return case
    if data["type"] == "run":
        run = record_from(RunRecord, data)
        for route in run.routes.values():
            _check_drivers(route)
        if run.shard is not None and not (len(run.shard) == 2 and 0 < run.shard[0] <= run.shard[1]):
            raise ValueError('"shard" is not [I, N]')
        return run
    if data["type"] == "remark":
        return record_from(Remark, data)
    return record_from(EndRecord, data) if data["type"] == "end" else None


def _check_drivers(route: RouteRecord) -> None:
    for driver in route.drivers:
        if not all(isinstance(driver.get(name), str) for name in _DRIVER_TEXT):
            raise ValueError(f"a driver lacks one of {', '.join(_DRIVER_TEXT)}")


def to_lines(results: Results, line: Callable[[Record], str] = to_line) -> Iterator[str]:
    # Remarks come early, so that a file that loses its tail keeps them.
    records: list[Record | None] = [results.run, *results.remarks, *results.cases, results.end]
    return (line(record) for record in records if record)


def write_results(path: Path, results: Results) -> None:
    write_atomically(path, to_lines(results))


def read_results(path: Path) -> Results:
    """Read a whole or cut-off file. Of several records of one case, the last counts."""
    with opened(path) as file:
        return parse_results(path, file)


def skim_results(path: Path) -> Results:
    """Several times quicker: an uneventful case is a shared record of its id and status."""
    with opened(path) as file:
        return _read(path, _numbered_lines(file), _skim)


def parse_results(path: Path, file: BinaryIO) -> Results:
    return _read(path, _numbered_lines(file), _from_line)


def _from_line(line: str) -> Record | None:
    return from_data(json.loads(line))


def _skim(line: str) -> Record | None:
    end = line.find(',"blame":null')
    if end > 0 and '"rerun":null' in line and line.endswith("}\n"):
        return _uneventful(line[:end]) or _from_line(line)
    return _from_line(line)


@lru_cache(maxsize=1 << 18)  # Night after night, most lines start alike.
def _uneventful(start: str) -> CaseRecord | None:
    found = _UNEVENTFUL.fullmatch(start)
    return found and CaseRecord(found[1], found[2], found[3], found[4], found[5])


def is_results_file(path: Path) -> bool:
    """By its first bytes, as this package writes them."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_START)) == _START
    except OSError:
        pass
    return False


def _numbered_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1):
            if not line.isspace():
                yield number, line


def _read(
    path: Path, lines: Iterator[tuple[int, str]], parse: Callable[[str], Record | None]
) -> Results:
    run = _read_first(path, *next(lines, (0, "")))
    cases: dict[str, CaseRecord] = {}
    remarks, end = [], None
    for number, line in lines:
        try:
            record = parse(line)
        except (json.JSONDecodeError, RecursionError):
            if len(line) >= LONGEST_LINE:
                raise BadInput(f"{path}:{number}: the line is over the limit of 16 MiB.") from None
            if end is None and next(lines, None) is None:
                break  # The run was killed while it wrote this line.
            raise BadInput(f"{path}:{number}: the line is damaged: it is not JSON.") from None
        except ValueError as error:
            raise BadInput(f"{path}:{number}: the line is damaged: {error}.") from None
        if isinstance(record, CaseRecord):
            cases[record.id], end = record, None
        elif isinstance(record, EndRecord):
            end = record
        elif isinstance(record, Remark):
            remarks.append(record)
        elif record:
            raise BadInput(
                f"{path}:{number}: a second run starts here. Join shards with `gpuinterop merge`."
            )
    if end and end.cases not in (None, len(cases)):
        end = None
    return Results(run, list(cases.values()), end, remarks)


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
        return typing.cast(RunRecord, from_data(data))
    except ValueError as error:
        raise BadInput(f"{path}:{number}: the line is damaged: {error}.") from None
