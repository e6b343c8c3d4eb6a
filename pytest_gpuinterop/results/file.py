"""Records to and from JSON Lines."""

import io
import json
import re
import sys
import types
import typing
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.records import (
    STATUSES,
    VERSION,
    CaseRecord,
    EndRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
)
from pytest_gpuinterop.results.atomic import opened, write_atomically

Record = RunRecord | CaseRecord | Remark | EndRecord
_R = TypeVar("_R", RunRecord, RouteRecord, CaseRecord, Remark, EndRecord)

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
    return {"type": _TYPES[type(record)], **vars(record)}


def to_line(record: Record) -> str:
    """One line of ASCII, with its newline."""
    return _encode(to_data(record)) + "\n"


def from_data(data: Any) -> Record | None:
    """The inverse of `to_data`, or None for an unknown type. Raises ValueError on wrong data."""
    if not isinstance(data, dict) or not data.get("type"):
        raise ValueError('it is not a record with a "type"')
    if data["type"] == "case":
        case = _build(CaseRecord, data)
        if case.status not in STATUSES:
            raise ValueError(f"{case.status[:40]!r} is not a status")
        return case
    if data["type"] == "run":
        run = _build(RunRecord, data)
        run.routes = {name: route_from_data(route) for name, route in data["routes"].items()}
        if run.shard is not None and not (len(run.shard) == 2 and 0 < run.shard[0] <= run.shard[1]):
            raise ValueError('"shard" is not [I, N]')
        return run
    if data["type"] == "remark":
        return _build(Remark, data)
    return _build(EndRecord, data) if data["type"] == "end" else None


def route_from_data(data: dict[str, Any]) -> RouteRecord:
    route = _build(RouteRecord, data)
    for driver in route.drivers:
        if not all(isinstance(driver.get(name), str) for name in _DRIVER_TEXT):
            raise ValueError(f"a driver lacks one of {', '.join(_DRIVER_TEXT)}")
    return route


def to_lines(results: Results) -> Iterator[str]:
    # Remarks come early, so that a file that loses its tail keeps them.
    records: list[Record | None] = [results.run, *results.remarks, *results.cases, results.end]
    return (to_line(record) for record in records if record)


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
        return typing.cast(RunRecord, from_data({"routes": {}, **data}))
    except ValueError as error:
        raise BadInput(f"{path}:{number}: the line is damaged: {error}.") from None


def _build(record_type: type[_R], data: dict[str, Any]) -> _R:
    known = {}
    for name, required, fits in _SCHEMAS[record_type]:
        if name in data:
            known[name] = data[name]
            if not fits(data[name]):
                raise ValueError(f'"{name}" has the wrong type')
        elif required:
            raise ValueError(f'"{name}" is missing')
    return record_type(**known)


def _schema(record_type: Any) -> list[tuple[str, bool, Callable[[Any], bool]]]:
    return [
        (each.name, each.default is each.default_factory is MISSING, _checker(each.type))
        for each in fields(record_type)
    ]


def _checker(annotation: Any) -> Callable[[Any], bool]:
    """A quick test of JSON data against one of the annotations that records use."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        present = _checker(arguments[0])
        return lambda value: value is None or present(value)
    if origin is list:
        item = _checker(arguments[0])
        return lambda value: type(value) is list and all(map(item, value))
    if origin is dict:
        entry = _checker(arguments[1])
        return lambda value: type(value) is dict and all(map(entry, value.values()))
    if annotation is float:
        return lambda value: type(value) in (int, float) and abs(value) <= sys.float_info.max
    if annotation is Any:
        return lambda value: True
    plain = dict if annotation is RouteRecord else annotation
    return lambda value: isinstance(value, plain)


_SCHEMAS = {each: _schema(each) for each in (RunRecord, RouteRecord, *_TYPES)}
