"""The folders in which drivers compile. A full or read-only one makes sound drivers fail."""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from pytest_gpuinterop.base.records import Remark

LEAST_FREE_BYTES = 4 << 20


def cache_folder() -> Path:
    """The user's, or a temporary one for a user with no home."""
    return _usual_cache(os.environ) or Path(_spare_folder())


def _usual_cache(environment: Mapping[str, str]) -> Path | None:
    folder = Path(environment.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return folder if folder.is_absolute() else None


def spare_caches(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that give drivers a temporary cache, in place of a read-only one or none."""
    if sys.platform != "linux":
        return {}
    if not (general := _usual_cache(environment)):
        return {"XDG_CACHE_HOME": _spare_folder()}
    # PoCL cannot work without its cache. Another user may have made parts of it, as in an image.
    pocl = Path(environment.get("POCL_CACHE_DIR") or general / "pocl")
    found = {"XDG_CACHE_HOME": _is_writable(general, 0), "POCL_CACHE_DIR": _is_writable(pocl, 2)}
    return {name: _spare_folder() for name, is_writable in found.items() if not is_writable}


@cache
def _is_writable(folder: Path, depth: int) -> bool:
    """Whether it can be made, or it and the folders in it down to `depth` can be written."""
    if not os.path.lexists(folder) and folder != folder.parent:
        return _is_writable(folder.parent, 0)
    if not (os.path.isdir(folder) and os.access(folder, os.R_OK | os.W_OK | os.X_OK)):
        return False
    inner = [it.path for it in os.scandir(folder) if it.is_dir()] if depth else []
    return all(_is_writable(Path(each), depth - 1) for each in inner)


@cache
def _spare_folder() -> str:
    folder = tempfile.mkdtemp(prefix="gpuinterop-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def remarks_on_full_disks() -> Iterator[Remark]:
    for folder in (cache_folder(), Path(tempfile.gettempdir())):
        if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            yield Remark(
                "full disk",
                f"The disk of {folder} is full. Drivers compile there, so this run's crashes and "
                "refusals may not be their fault. Free some space, and run again.",
            )
