"""A full disk under the drivers' caches, which makes sound drivers crash or refuse to compile."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from pytest_gpuinterop.base.records import Remark

LEAST_FREE_BYTES = 4 << 20


def remarks_on_full_disks() -> Iterator[Remark]:
    for folder in (user_cache_path(), Path(tempfile.gettempdir())):
        if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            yield Remark(
                "full disk",
                f"The disk of {folder} is full. Drivers compile there, so this run's crashes and "
                "refusals may not be their fault. Free some space, and run again.",
            )
