"""`gpuinterop formats` in each output form."""

import json
from dataclasses import asdict

from pytest_gpuinterop.apis.registry import api_title
from pytest_gpuinterop.capabilities.crossmap import PREFIXES, short_name
from pytest_gpuinterop.capabilities.listing import VERSION
from pytest_gpuinterop.capabilities.saved import listing_data, listing_rows
from pytest_gpuinterop.reports.listing_view import LEGEND, ListingView, Table
from pytest_gpuinterop.reports.outline import OUTLINES, Outline
from pytest_gpuinterop.reports.page import render_page
from pytest_gpuinterop.reports.text import csv_text

FORMS = ("terminal", "json", "csv", "markdown", "html")

_ABBREVIATIONS = {"Promised": "Pr", "Claimed": "Cl", "Works alone": "Al", "Works shared": "Sh"}
_VENDOR_WIDTH = 16
_LEFT_OUT = f"The prefixes {', '.join(PREFIXES[:-1])} and {PREFIXES[-1]} are left out."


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
        parts = [_summary, _comparison, _findings, _matrix, _details]
    else:  # A terminal shows the end, so the conclusions come last.
        tables = [_details] if details else [] if view.comparison else [_matrix, _hint]
        parts = [*tables, _summary, _findings, _comparison]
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


def _findings(out: Outline, view: ListingView) -> None:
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
