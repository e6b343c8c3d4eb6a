"""A listing as JSON and as CSV rows, and reading either back."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path

from pytest_gpuinterop.apis.catalogue import Claims
from pytest_gpuinterop.apis.registry import NAMING_API, PROBED
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.from_json import WrongType, record_from
from pytest_gpuinterop.capabilities.crossmap import promises, rows_behind
from pytest_gpuinterop.capabilities.listing import (
    ANSWERS,
    NO,
    VERSION,
    YES,
    Device,
    Entry,
    Listing,
    Sharing,
    claims_text,
    worst,
)

LARGEST_FILE = 16 * 2**20

_TYPE = "formats"
_NAMES = ("api", "vendor", "device", "version")
_FLAGS = ("software", "emulated", "sharing_emulated")
# fmt: off
_COLUMNS = (
    "number", *_NAMES, *_FLAGS, "uuid", "format", "gl", "promised", "claimed", "works_alone",
    "works_shared", "claims", "minimum", "sharing", "detail", "remark",
)
# fmt: on
_NEEDED = ("api", "device", "format", "claims")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False, "": False}


def _named_rows(api: str, entry: Entry) -> list[str]:
    """The column "gl", which has only the rows that are formats of that API."""
    return [fmt.name for fmt in rows_behind(api, entry.name) if NAMING_API.format_name(fmt)]


def listing_data(listing: Listing) -> dict[str, object]:
    data = asdict(listing)
    for device, saved in zip(listing.devices, data["devices"], strict=True):
        for entry, fields in zip(device.formats, saved["formats"], strict=True):
            fields["gl"] = _named_rows(device.api, entry)
            fields["promised"] = promises(device.api, entry)
    return {"type": _TYPE, "version": VERSION, **data}


def listing_rows(listing: Listing) -> Iterator[list[object]]:
    """A row a format. A device that has none, and an API that is absent, have one without."""
    yield list(_COLUMNS)
    for number, device in enumerate(listing.devices, 1):
        row = {name: getattr(device, name) for name in (*_NAMES, "uuid")} | {"number": number}
        row |= {flag: YES if getattr(device, flag) else NO for flag in _FLAGS}
        for cells in [_entry_cells(device.api, entry) for entry in device.formats] or [{}]:
            yield [(row | cells).get(column, "") for column in _COLUMNS]
    for absence in listing.absent:
        yield [{"api": absence.api, "detail": str(absence)}.get(column, "") for column in _COLUMNS]


def _entry_cells(api: str, entry: Entry) -> dict[str, str]:
    sharing: Claims = {}
    for each in entry.shared:
        sharing.setdefault(each.route, []).append(f"{each.format}={each.works}")
    faults = [each.detail for each in entry.shared if each.works != YES]
    return {
        "format": entry.name,
        "gl": " ".join(_named_rows(api, entry)),
        "promised": " ".join(promises(api, entry)) or NO,
        "claimed": YES if entry.claims else NO,
        "works_alone": entry.alone,
        "works_shared": worst(entry.shared),
        "claims": claims_text(entry.claims),
        "minimum": claims_text(entry.minimum),
        "sharing": claims_text(sharing),
        "remark": entry.remark,
        "detail": "; ".join(filter(None, dict.fromkeys([entry.detail, *faults]))),
    }


def read_listing(path: Path) -> Listing:
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > LARGEST_FILE:
        raise BadInput(f"{path} is over the limit of {LARGEST_FILE >> 20} MiB.")
    if "\0" in text:
        raise BadInput(f"{path} is not UTF-8 text (is it UTF-16?). Save it as UTF-8.")
    try:
        listing = _from_json(text) if text.lstrip().startswith(("{", "[")) else _from_csv(text)
        for device in listing.devices:
            _check(device)
    except (ValueError, csv.Error, RecursionError) as error:
        raise BadInput(f"{path} is not a listing from `gpuinterop formats`: {error}.") from None
    if not listing.devices:
        raise BadInput(f"{path} lists no device.")
    return listing


def _check(device: Device) -> None:
    _one_of(device.api, PROBED)
    for entry in device.formats:
        for answer in (entry.alone or YES, *(each.works for each in entry.shared)):
            _one_of(answer, ANSWERS)


def _one_of(word: str, words: Collection[str]) -> str:
    if word not in words:
        raise ValueError(f"{word[:40]!r} is not one of {', '.join(filter(None, words))}")
    return word


def _from_json(text: str) -> Listing:
    data, end = json.JSONDecoder().raw_decode(text.strip())
    kind = data.get("type") if isinstance(data, dict) else None
    if kind == "run":
        raise ValueError("it is a results file, which belongs after --results")
    if kind != _TYPE or end < len(text.strip()):
        raise ValueError(f'it is not one JSON object with "type": "{_TYPE}"')
    if data.get("version") != VERSION:
        version = json.dumps(data.get("version"))[:20]
        raise ValueError(f"it has version {version}, and this release reads version {VERSION}")
    try:
        listing = record_from(Listing, data)
    except WrongType as error:
        raise ValueError(f"an item of {error}" if error.in_list else str(error)) from None
    for absence in listing.absent:
        _one_of(absence.api, PROBED)
    return listing


def _column(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


def _table(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, wherever that is and whichever separator it has."""
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for cells in rows:
            header = [_column(cell) for cell in cells]
            if set(_NEEDED) <= set(header):
                for cells in rows:
                    texts = (cell.strip().removeprefix("'") for cell in cells)
                    row = dict(zip(header, texts, strict=False))
                    comment = cells and cells[0].startswith("#")
                    if any(row.values()) and not comment and [*map(_column, cells)] != header:
                        yield rows.line_num, row
                return
    raise ValueError(f"no line has the columns {', '.join(_NEEDED)}")


def _from_csv(text: str) -> Listing:
    devices: dict[tuple[str, ...], Device] = {}
    for line, cells in _table(text):
        row = dict.fromkeys(_COLUMNS, "") | cells
        try:
            api = _one_of(row["api"].lower(), PROBED)
            if not (row["device"] or row["format"]) and row["detail"]:
                continue  # An API that was absent.
            if not row["device"]:
                raise ValueError("the device is blank")
            if "number" in cells and not re.fullmatch("[0-9]+", row["number"]):
                raise ValueError(f"the device's number is {row['number'][:40]!r}")
            device = Device(api, row["vendor"], row["device"], row["version"])
            device.uuid = row["uuid"].lower()
            for flag in _FLAGS:
                setattr(device, flag, _TRUTH[_one_of(row[flag].lower(), _TRUTH)])
            device = devices.setdefault((row["number"], api, row["device"].lower()), device)
            if row["format"]:
                device.formats.append(_entry(row))
        except ValueError as error:
            raise ValueError(f"on line {line}, {error}") from None
    return Listing(list(devices.values()))


def _entry(row: dict[str, str]) -> Entry:
    claims = _claims(row["claims"])
    if row["claimed"] and _TRUTH.get(row["claimed"].lower()) != bool(claims):
        raise ValueError('the columns "claimed" and "claims" disagree')
    shared = [
        Sharing(route, pair.partition("=")[0], _one_of(pair.partition("=")[2], ANSWERS))
        for route, pairs in _claims(row["sharing"]).items()
        for pair in pairs
    ]
    if row["works_shared"].lower() not in ("", worst(shared)):
        raise ValueError('the columns "works_shared" and "sharing" disagree')
    alone = _one_of(row["works_alone"].lower(), ("", *ANSWERS))
    minimum = _claims(row["minimum"])
    return Entry(row["format"], claims, minimum, alone, row["detail"], row["remark"], shared)


def _claims(text: str) -> Claims:
    claims: Claims = {}
    for group in filter(str.strip, text.lower().split("|")):
        places, _, names = (part.split() for part in group.partition(":"))
        if not (places and names):
            raise ValueError(f"{group.strip()[:40]!r} does not read like '2d 3d: read-only'")
        claims |= dict.fromkeys(places, names)
    return claims
