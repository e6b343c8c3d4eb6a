"""Each format's name in every API. No driver is needed."""

from functools import cache

from pytest_gpuinterop.capabilities.listing import Entry
from pytest_gpuinterop.formats import ALL_FORMATS, Format


def opencl_name(order: str, data_type: str) -> str:
    """A vendor's own number, which arrives in hex, gets no prefix."""
    return "/".join(part if part.startswith("0x") else f"CL_{part}" for part in (order, data_type))


def cuda_name(array_format: str, channels: int) -> str:
    return f"CU_AD_FORMAT_{array_format}/{channels}"


@cache
def names_of(fmt: Format) -> dict[str, str]:
    """By API, and empty where there is no counterpart."""
    return {
        "opengl": fmt.gl or "",
        "opencl": opencl_name(*fmt.cl) if fmt.cl else "",
        "cuda": cuda_name(*fmt.cuda) if fmt.cuda else "",
        "vulkan": f"VK_FORMAT_{fmt.vk}" if fmt.vk else "",
        "d3d11": f"DXGI_FORMAT_{fmt.dxgi}" if fmt.dxgi else "",
    }


def entry_name(api: str, fmt: Format) -> str:
    """Where a listing keeps what it knows of `fmt`: an API may share what it has no name for."""
    return names_of(fmt)[api] or fmt.gl or fmt.name


@cache
def _by_entry_name(api: str) -> dict[str, list[Format]]:
    rows: dict[str, list[Format]] = {}
    for fmt in ALL_FORMATS.values():
        rows.setdefault(entry_name(api, fmt).upper(), []).append(fmt)
    return rows


def gl_formats(api: str, name: str) -> list[Format]:
    """The sized GL formats behind an API's format. A CUDA array format holds several."""
    return [fmt for fmt in _by_entry_name(api).get(name.upper(), []) if fmt.gl and not fmt.legacy]


def must_share(api: str, fmt: Format) -> bool:
    """Whether a driver that shares with GL at all must share this format."""
    return {"opencl": fmt.cl_required, "cuda": fmt.cuda_required}.get(api, False)


def promises(api: str, entry: Entry, rows: list[Format] | None = None) -> list[str]:
    """Gives "minimum" if the API must have the format, and "sharing" if it must be shared."""
    rows = gl_formats(api, entry.name) if rows is None else rows
    shared = any(must_share(api, fmt) for fmt in rows)
    return [word for word, holds in (("minimum", entry.minimum), ("sharing", shared)) if holds]
