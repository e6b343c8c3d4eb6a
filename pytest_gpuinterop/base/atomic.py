"""Reading a file, and writing one so that a reader finds the old text or the new, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    """Replace `path`, keeping its permissions and any link to it. Missing folders are made."""
    try:
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            _write(path, pieces, sync=False)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            _write(draft, pieces, sync=True)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def _write(path: Path, pieces: Iterable[str], *, sync: bool) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.writelines(pieces)
        if sync:
            file.flush()
            os.fsync(file.fileno())
