"""`gpuinterop formats` in each output form."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from pytest_gpuinterop.apis.registry import NAMING_API, PROBED, api_title
from pytest_gpuinterop.base.names import some_names
from pytest_gpuinterop.capabilities.choice import Choice
from pytest_gpuinterop.capabilities.crossmap import (
    PREFIXES,
    entry_name,
    names_of,
    promises,
    rows_behind,
    short_name,
)
from pytest_gpuinterop.capabilities.listing import (
    DECLINED,
    NO,
    PARTLY,
    UNVERIFIED,
    VERSION,
    YES,
    Device,
    Entry,
    Listing,
    Sharing,
    claims_text,
    lacking,
    places_by_capabilities,
    worst,
)
from pytest_gpuinterop.capabilities.regressions import LossReport
from pytest_gpuinterop.capabilities.saved import listing_data, listing_rows
from pytest_gpuinterop.formats import FORMATS, Format
from pytest_gpuinterop.reports.outline import OUTLINES, Outline
from pytest_gpuinterop.reports.page import render_page
from pytest_gpuinterop.reports.text import counted, csv_text

STAGES = ("Promised", "Claimed", "Works alone", "Works shared")
SIGNS = {YES: "✓", NO: "✗", PARTLY: "~", UNVERIFIED: "?", DECLINED: "·", "": "·"}
LEGEND = (
    "✓ yes   ✗ fails, or is required and missing   ~ partly   ? could not be tested   · no. "
    "Promised: M in the API's minimum, S for sharing with GL."
)

FORMS = ("terminal", "json", "csv", "markdown", "html")
_ABBREVIATIONS = {"Promised": "Pr", "Claimed": "Cl", "Works alone": "Al", "Works shared": "Sh"}
_VENDOR_WIDTH = 16
_LEFT_OUT = f"The prefixes {', '.join(PREFIXES[:-1])} and {PREFIXES[-1]} are left out."


class Table(NamedTuple):
    """Rows of text under a header."""

    header: list[str]
    rows: list[list[str]]


class Mark(NamedTuple):
    """One cell of the matrix: a sign, the answer that it stands for, and the reason."""

    sign: str
    answer: str = ""
    detail: str = ""


@dataclass
class ListingView:
    """A listing and its comparison, with a method for each table or list that is shown."""

    listing: Listing
    choice: Choice = field(default_factory=Choice)
    comparison: LossReport | None = None

    def __post_init__(self) -> None:
        entries = [entry for device in self.listing.devices for entry in device.formats]
        tested = (True, True, any(e.alone for e in entries), any(e.shared for e in entries))
        self._shown = [index for index, present in enumerate(tested) if present]
        self.stages = self._staged(STAGES)

    def _staged(self, four: Iterable[str]) -> list[str]:
        return [cell for index, cell in enumerate(four) if index in self._shown]

    @property
    def labelled(self) -> list[tuple[str, Device]]:
        """Each device with a short label: its API, and a number if that has several."""
        totals, seen = Counter(device.api for device in self.listing.devices), Counter[str]()
        labels = []
        for device in self.listing.devices:
            seen[device.api] += 1
            number = f" #{seen[device.api]}" if totals[device.api] > 1 else ""
            labels.append((f"{api_title(device.api)}{number}", device))
        return labels

    def summary(self) -> Table:
        rows = []
        for label, device in self.labelled:
            entries = device.formats
            counts = (
                str(sum(bool(promises(device.api, entry)) for entry in entries)),
                str(sum(bool(entry.claims) for entry in entries)),
                _tally(entry.alone for entry in entries),
                _tally(each.works for entry in entries for each in entry.shared),
            )
            rows.append([label, device.marked_name, *self._staged(counts)])
        return Table(["API", "Device", *self.stages], rows)

    def facts(self, device: Device) -> list[str]:
        """What the matrix cannot show of a device."""
        own = [e for e in device.formats if e.claims and not rows_behind(device.api, e.name)]
        families = Counter(re.split("[/_]", short_name(entry.name))[0] for entry in own)
        named = [f"{name} ({n})" if n > 1 else name for name, n in families.items()]
        others = (
            [f"{len(own)} with no row in the format table: {some_names(named)}."] if own else []
        )
        return [f"{device.version} ({device.vendor}).", *device.notes, *others]

    def matrix(self) -> list[tuple[str, list[list[Mark]]]]:
        """For each format of which any device says something, each device's marks."""
        indexes = [(d.api, {e.name.upper(): e for e in d.formats}) for d in self.listing.devices]
        rows = []
        for fmt in filter(self.choice.has_row, FORMATS.values()):
            cells = [self._marks(api, fmt, entries) for api, entries in indexes]
            if any(mark.sign != SIGNS[""] for cell in cells for mark in cell):
                rows.append((fmt.name, cells))
        return rows

    def _marks(self, api: str, fmt: Format, entries: dict[str, Entry]) -> list[Mark]:
        entry = entries.get(entry_name(api, fmt).upper(), Entry(""))
        promised = promises(api, entry, [fmt])
        missing = lacking(entry.minimum, entry.claims)
        claimed = (PARTLY if entry.claims else NO) if missing else YES if entry.claims else ""
        claim = f"lacks {claims_text(missing)}" if missing else claims_text(entry.claims)
        shared = [it for each in entries.values() for it in each.shared if it.format == fmt.name]
        letters = "".join(word[0].upper() for word in promised) or SIGNS[""]
        marks = [
            Mark(letters, detail=" and ".join(promised)),
            Mark(SIGNS[claimed], claimed, f"{entry.name} {claim}".strip()),
            Mark(SIGNS[entry.alone], entry.alone, entry.detail),
            Mark(SIGNS[worst(shared)], worst(shared), "; ".join(s.detail for s in shared)),
        ]
        return [marks[index] for index in self._shown]

    def details(self, device: Device) -> tuple[Table, dict[str, list[str]]]:
        """A row a format, and each distinct list of claims once, under a label."""
        labels: dict[str, str] = {}
        lists, rows = {}, []
        own_names = PROBED[device.api] is not NAMING_API  # Or the second column repeats the first.
        for entry in device.formats:
            claimed = NO
            if entry.claims:
                label = labels.setdefault(claims_text(entry.claims), f"list {len(labels) + 1}")
                groups = places_by_capabilities(entry.claims).items()
                lists[label] = [f"{', '.join(at)}: {', '.join(names)}" for names, at in groups]
                claimed = label
            promised = ", ".join(promises(device.api, entry)) or NO
            cells = self._staged((promised, claimed, entry.alone, _shared_text(entry.shared)))
            known_as = " ".join(fmt.name for fmt in rows_behind(device.api, entry.name))
            rows.append([entry.name, *([known_as] if own_names else []), *cells])
        header = ["Format", *(["Known as"] if own_names else []), *self.stages]
        return Table(header, rows), lists

    def findings(self) -> list[tuple[str, list[str]]]:
        """By device: everything that is not as promised or claimed, or that was not verified."""
        found = [(device.title, _findings(device)) for device in self.listing.devices]
        return [(title, lines) for title, lines in found if lines]

    def losses(self) -> list[tuple[str, list[str]]]:
        grouped: dict[str, dict[str, list[str]]] = {}
        for loss in self.comparison.losses if self.comparison else ():
            grouped.setdefault(loss.device, {}).setdefault(loss.what, []).append(loss.format)
        return [
            (title, [_lost_line(what, names) for what, names in groups.items()])
            for title, groups in grouped.items()
        ]

    def verdict(self) -> str:
        comparison = self.comparison
        if comparison is None:
            return ""
        formats = {(loss.device, loss.format) for loss in comparison.losses if loss.format}
        devices = sum(not loss.format for loss in comparison.losses)
        lost = [counted(len(formats), "format")] if formats else []
        lost += [f"{devices} of the devices or routes"] if devices else []
        if lost:
            return f"Lost against {comparison.against}: {' and '.join(lost)}."
        if not comparison.compared:
            return f"Nothing could be compared with {comparison.against}."
        compared = counted(comparison.compared, "format")
        return f"Nothing was lost against {comparison.against}: {compared} compared."


def cross_map(choice: Choice) -> Table:
    """Each chosen row's name in the table, and then in each chosen API."""
    apis = [name for name, api in PROBED.items() if api is NAMING_API or choice.has_api(name)]
    rows = filter(choice.has_row, FORMATS.values())
    return Table(["format", *apis], [[f.name, *(names_of(f)[api] for api in apis)] for f in rows])


def _tally(answers: Iterable[str]) -> str:
    counts = Counter(filter(None, answers))
    others = [f"{counts[a]} {SIGNS[a]}" for a in (NO, PARTLY, UNVERIFIED) if counts[a]]
    return ", ".join([f"{counts[YES]} {SIGNS[YES]}", *others]) if counts else ""


def _lost_line(what: str, names: list[str]) -> str:
    return f"{', '.join(map(short_name, names))} — {what}" if any(names) else what


def _shared_text(shared: list[Sharing]) -> str:
    answers = dict.fromkeys(each.works for each in shared)
    if len(answers) < 2:
        return worst(shared)
    telling = [it for it in ("format", "route") if len({getattr(s, it) for s in shared}) > 1]
    names = [(s.works, " on ".join(getattr(s, it) for it in telling)) for s in shared]
    return ", ".join(f"{a} ({', '.join(n for works, n in names if works == a)})" for a in answers)


def _findings(device: Device) -> list[str]:
    """Formats with the same fault share a line, which says whose figures it has."""
    groups: dict[tuple[str, str], dict[str, str]] = {}

    def add(heading: str, name: str, detail: str, kind: str = "") -> None:
        kind = kind or re.sub(r"\(.*", "", detail)
        groups.setdefault((heading, kind), {}).setdefault(name, detail)

    for entry in device.formats:
        name = short_name(entry.name)
        if missing := lacking(entry.minimum, entry.claims):
            add("✗ required but not claimed", name, claims_text(missing))
        if entry.remark:
            add(f"{SIGNS[YES]} works, with a remark", name, entry.remark)
        if entry.alone in (NO, UNVERIFIED):
            detail = entry.detail.replace(name, "this format")
            words = {NO: "fails alone", UNVERIFIED: "not verified"}
            add(f"{SIGNS[entry.alone]} {words[entry.alone]}", name, detail)
        for each in entry.shared:
            if (fmt := FORMATS.get(each.format)) and entry.name.upper() != entry_name(
                device.api, fmt
            ).upper():
                add(f"{SIGNS[YES]} has another layout on {each.route}", each.format, entry.name)
            if each.cost:
                add(f"{SIGNS[YES]} on {each.route}", each.format, each.cost)
            if each.works in (NO, PARTLY):
                words = {NO: "fails", PARTLY: "partly works"}
                heading = f"{SIGNS[each.works]} {words[each.works]} on {each.route}"
                cause = re.sub(r"\(.*|\d", "", each.detail.partition(": ")[2])
                add(heading, each.format, each.detail, cause)
    lines = []
    for (heading, _), details in groups.items():
        first, detail = next(iter(details.items()))
        names = some_names(details) if heading[0] == "?" else ", ".join(details)
        whose = f"in {first}, " if len(set(details.values())) > 1 else ""
        lines.append(f"{heading}: {names} — {whose}{detail}")
    return sorted(lines, key=lambda line: "✗~?✓".index(line[0]))


def listing_text(view: ListingView, form: str, details: bool) -> str:
    """Only the terminal goes without the table of each device, unless `details` asks for it."""
    if form == "json":
        data = listing_data(view.listing)
        if view.comparison:
            data["comparison"] = asdict(view.comparison) | {"passed": view.comparison.passed}
        return json.dumps(data, indent=1) + "\n"
    if form == "csv":
        return csv_text(listing_rows(view.listing))
    if form == "html":
        return render_page("formats.html", style="formats.css", view=view, legend=LEGEND)
    out = OUTLINES[form]()
    if form == "markdown":
        parts = [_summary, _comparison, _add_findings, _matrix, _details]
    else:  # A terminal shows the end, so the conclusions come last.
        tables = [_details] if details else [] if view.comparison else [_matrix, _hint]
        parts = [*tables, _summary, _add_findings, _comparison]
    for part in parts:
        part(out, view)
    return str(out)


def comparison_text(view: ListingView) -> str:
    out = Outline()
    _comparison(out, view)
    return str(out)


def _summary(out: Outline, view: ListingView) -> None:
    out.heading("Devices, and how many formats each has")
    if view.listing.devices:
        out.table(*view.summary())
    for label, device in view.labelled:
        out.items(f"{label}: {device.marked_name}", view.facts(device))
    if view.listing.absent:
        out.items("Not listed:", map(str, view.listing.absent))
    out.items("", view.listing.notes)


def _matrix(out: Outline, view: ListingView) -> None:
    rows = view.matrix()
    if not rows:
        return
    short = [_ABBREVIATIONS[stage] for stage in view.stages]
    labels, devices = zip(*view.labelled, strict=True)
    depth = max(len(device.marks) for device in devices)
    marks = [["", *((*d.marks, "", "")[line] for d in devices)] for line in range(depth)]
    out.heading("Formats")
    out.grid(
        [
            ["", *labels],
            ["", *(d.vendor[:_VENDOR_WIDTH] for d in devices)],
            *marks,
            ["Format", *[" ".join(short)] * len(labels)],
        ],
        [[name, *(" ".join(m.sign.ljust(2) for m in c) for c in cells)] for name, cells in rows],
    )
    keys = ", ".join(f"{a} {stage.lower()}" for a, stage in zip(short, view.stages, strict=True))
    out.items("", [f"{keys}.", LEGEND])


def _hint(out: Outline, view: ListingView) -> None:
    if view.listing.devices:
        out.items("--details gives each API's own names and capabilities.")


def _details(out: Outline, view: ListingView) -> None:
    for device in view.listing.devices:
        table, lists = view.details(device)
        if table.rows:
            out.heading(device.title)
            out.grid([table.header], table.rows)
        for label, lines in lists.items():
            out.items(f"{label.capitalize()}:", lines)


def _add_findings(out: Outline, view: ListingView) -> None:
    if findings := view.findings():
        out.heading("Findings")
        for title, lines in findings:
            out.items(title, lines)


def _comparison(out: Outline, view: ListingView) -> None:
    if view.comparison:
        out.heading(f"Against {view.comparison.against}")
        out.items("", view.comparison.notes)
        for title, lines in view.losses():
            out.items(title, lines)
        out.items(view.verdict())


def map_text(table: Table, form: str) -> str:
    if form == "json":
        rows = [dict(zip(table.header, (n or None for n in r), strict=True)) for r in table.rows]
        return json.dumps({"type": "map", "version": VERSION, "formats": rows}, indent=1) + "\n"
    if form == "csv":
        # The row's own name comes last, so that programs find each API's column where it was.
        return csv_text([*row[1:], row[0]] for row in (table.header, *table.rows))
    header = ["Format", *map(api_title, table.header[1:])]
    if form == "html":
        return render_page("format_map.html", style="formats.css", table=Table(header, table.rows))
    out = OUTLINES[form]()
    if form == "terminal":
        out.grid([header], [[short_name(name) or "·" for name in row] for row in table.rows])
        out.items(_LEFT_OUT)
    else:
        out.table(header, table.rows)
    return str(out)
