"""A listing as JSON and as CSV rows, reading either back, and those that ship with the package."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import msgspec

from pytest_gpuinterop.apis.probe import Claims, Reference
from pytest_gpuinterop.apis.registry import NAMING_API, PROBED, catalogue_of
from pytest_gpuinterop.base.cost import COPYING
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import one_of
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

OWN_MINIMUM = "minimum"  # Each device is held to the specification that it says it implements.


def _as_device(api: str, reference: Reference) -> Device:
    entries = [Entry(name, claims) for name, claims in reference.formats.items()]
    return Device(api, reference.vendor, reference.device, reference.version, formats=entries)


REFERENCES = {
    name: _as_device(api, reference)
    for api in PROBED
    for name, reference in catalogue_of(api).references.items()
}


LARGEST_FILE = 16 * 2**20

_TYPE = "formats"
_NAMES = ("api", "vendor", "device", "version")
_FLAGS = ("software", "emulated", "sharing_emulated")
# fmt: off
_COLUMNS = (
    "number", *_NAMES, *_FLAGS, "uuid", "format", "gl", "promised", "claimed", "works_alone",
    "works_shared", "claims", "minimum", "sharing", "detail", "remark", "cost",
)
# fmt: on
_NEEDED = ("api", "device", "format", "claims")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}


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
    costs: Claims = {}
    for each in entry.shared:
        sharing.setdefault(each.route, []).append(f"{each.format}={each.works}")
        if each.cost:
            costs.setdefault(each.route, []).append(f"{each.format}={each.cost}")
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
        "cost": claims_text(costs),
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
    except (BadInput, ValueError, csv.Error, msgspec.ValidationError, RecursionError) as error:
        why = str(error).removesuffix(".")
        raise BadInput(f"{path} is not a listing from `gpuinterop formats`: {why}.") from None
    if not listing.devices:
        raise BadInput(f"{path} lists no device.")
    return listing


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
    listing = msgspec.convert(data, Listing)
    for api in (*(it.api for it in listing.devices), *(it.api for it in listing.absent)):
        one_of("api", api, PROBED)
    for entry in (entry for device in listing.devices for entry in device.formats):
        for answer in (entry.alone or YES, *(each.works for each in entry.shared)):
            one_of(entry.name, answer, ANSWERS)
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
            api = one_of("api", row["api"].lower(), PROBED)
            if not (row["device"] or row["format"]) and row["detail"]:
                continue  # An API that was absent.
            if not row["device"]:
                raise ValueError("the device is blank")
            if "number" in cells and not re.fullmatch("[0-9]+", row["number"]):
                raise ValueError(f"the device's number is {row['number'][:40]!r}")
            device = Device(api, row["vendor"], row["device"], row["version"])
            device.uuid = row["uuid"].lower()
            for flag in _FLAGS:
                setattr(device, flag, _TRUTH[one_of(flag, row[flag].lower() or NO, _TRUTH)])
            device = devices.setdefault((row["number"], api, row["device"].lower()), device)
            if row["format"]:
                device.formats.append(_entry(row))
        except (BadInput, ValueError) as error:
            raise ValueError(f"on line {line}, {error}") from None
    return Listing(list(devices.values()))


def _entry(row: dict[str, str]) -> Entry:
    claims = _claims(row["claims"])
    if row["claimed"] and _TRUTH.get(row["claimed"].lower()) != bool(claims):
        raise ValueError('the columns "claimed" and "claims" disagree')
    shared = [
        Sharing(route, pair.partition("=")[0], one_of("sharing", pair.partition("=")[2], ANSWERS))
        for route, pairs in _claims(row["sharing"]).items()
        for pair in pairs
    ]
    costs = _claims(row["cost"])
    for it in shared:
        it.cost = next((w for w in COPYING if f"{it.format}={w}" in costs.get(it.route, ())), "")
    if row["works_shared"].lower() not in ("", worst(shared)):
        raise ValueError('the columns "works_shared" and "sharing" disagree')
    alone = row["works_alone"] and one_of("works_alone", row["works_alone"].lower(), ANSWERS)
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
