"""From a row of the format table to each API's name for it, and back. No driver is needed."""

from functools import cache

from pytest_gpuinterop.apis.registry import NAMING_API, PROBED, catalogue_of
from pytest_gpuinterop.capabilities.listing import Entry
from pytest_gpuinterop.formats import FORMATS, Format

PREFIXES = tuple(catalogue_of(api).format_prefix for api in PROBED)


@cache
def names_of(fmt: Format) -> dict[str, str]:
    """By API, and empty where there is no counterpart."""
    return {name: api.format_name(fmt) or "" for name, api in PROBED.items()}


def short_name(name: str) -> str:
    """A format's name without its API's prefixes: "RGBA/UNORM_INT8"."""
    for prefix in PREFIXES:
        name = "/".join(
            part[len(prefix) :] if part.upper().startswith(prefix) else part
            for part in name.split("/")
        )
    return name


def full_name(fmt: Format) -> str:
    """A row's name as the API that it is named after spells it: "GL_RGBA8", but "bgra8"."""
    return NAMING_API.format_name(fmt) or fmt.name


def entry_name(api: str, fmt: Format) -> str:
    """Where a listing keeps what it knows of `fmt`: an API may share what it has no name for."""
    return names_of(fmt)[api] or full_name(fmt)


@cache
def _by_entry_name(api: str) -> dict[str, list[Format]]:
    rows: dict[str, list[Format]] = {}
    for fmt in FORMATS.values():
        rows.setdefault(entry_name(api, fmt).upper(), []).append(fmt)
    return rows


def rows_behind(api: str, name: str) -> list[Format]:
    """The table's rows behind an API's format. A CUDA array format holds several."""
    return _by_entry_name(api).get(name.upper(), [])


def promises(api: str, entry: Entry, rows: list[Format] | None = None) -> list[str]:
    """Gives "minimum" if the API must have the format, and "sharing" if it must be shared."""
    rows = rows_behind(api, entry.name) if rows is None else rows
    shared = any(map(catalogue_of(api).must_share, rows))
    return [word for word, holds in (("minimum", entry.minimum), ("sharing", shared)) if holds]
